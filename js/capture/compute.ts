// Follows compute passes. WebGPU has timestamps only at the two ends of a pass, so the detailed mode ends the
// app's pass after each dispatch, and sends its later calls to a new pass with the same state.

import type { Kernel } from './catalog.js';
import { planSnapshot, variantOf, type Workgroups, type SetGroup } from './dispatches.js';
import { endPart, preparePart, type EncoderState, type PassPart } from './encoders.js';
import type { Observer } from './hooks.js';
import { bytesOf } from './resources.js';
import type { Session } from './session.js';

/** This is far above any device's `maxBindGroups`. */
const MOST_GROUPS = 32;

/** `setImmediates` is newer than TypeScript's declarations. */
interface Pass extends GPUComputePassEncoder {
  setImmediates(offset: number, data: AllowSharedBufferSource, from?: number, size?: number): void;
}

interface OpenPass {
  encoding: EncoderState;
  /** `held` is the pass object that the app has, and `current` is the one that now takes its calls. */
  held: Pass;
  current: Pass;
  part: PassPart;
  ended: boolean;
  pipeline?: GPUComputePipeline;
  kernel?: Kernel;
  groups: (SetGroup | undefined)[];
  debugGroups: string[];
  /** The immediate data, as offsets and bytes, in the order in which it was set. */
  immediates: Map<string, [number, Uint8Array]>;
}

/** Turns dynamic offsets into an array, because an iterable might be readable only once. */
function listOffsets(_: Pass, args: unknown[]): void {
  const offsets = args[2] as Iterable<number> | undefined;
  if (offsets && !Array.isArray(offsets) && !ArrayBuffer.isView(offsets)) args[2] = [...offsets];
}

export function watchComputePasses(
  session: Session,
  encodings: WeakMap<GPUCommandEncoder, EncoderState>,
): void {
  const { hooks, catalog, timeline } = session;
  const type = GPUComputePassEncoder as unknown as { prototype: Pass };
  const passes = new WeakMap<GPUComputePassEncoder, OpenPass>();
  const target = (pass: Pass) => passes.get(pass)?.current ?? pass;

  // A split pass gets this prototype, so that it goes on working if the capture stops while it is open.
  const forwarding = Object.create(type.prototype) as object;
  for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(type.prototype))) {
    if (typeof value !== 'function' || name === 'constructor') continue;
    const forward = function (this: Pass, ...args: unknown[]): unknown {
      return Reflect.apply(Reflect.get(type.prototype, name) as () => unknown, target(this), args);
    };
    Object.defineProperty(forwarding, name, { value: forward, writable: true, configurable: true });
  }

  function split(open: OpenPass): void {
    const [startMs, { encoding, part: last }] = [timeline.now(), open];
    open.debugGroups.forEach(() => open.current.popDebugGroup());
    open.current.end();
    endPart(encoding, last);
    const [part, descriptor] = preparePart(encoding, false, { label: last.label });
    const pass = encoding.encoder.beginComputePass(descriptor) as Pass;
    if (open.current === open.held) Object.setPrototypeOf(open.held, forwarding);
    passes.set(pass, Object.assign(open, { current: pass, part }));
    part.previous = last.end;
    encoding.parts.push(part);
    open.debugGroups.forEach((label) => pass.pushDebugGroup(label));
    if (open.pipeline) pass.setPipeline(open.pipeline);
    open.groups.forEach((set, index) => set && pass.setBindGroup(index, set.group, set.offsets));
    open.immediates.forEach(([offset, bytes]) => pass.setImmediates(offset, bytes));
    session.splitting.hostMs += timeline.now() - startMs;
  }

  function splitIfUsed(pass: Pass): void {
    const open = session.detailed ? passes.get(pass) : undefined;
    // A pass with the app's own timestamps is not split, because they must still span the whole pass.
    if (open && !open.ended && open.part.counts.size > 0 && open.part.slot && !open.part.appTimestamps)
      split(open);
  }

  function count(open: OpenPass, grid: Workgroups): void {
    const { part, groups, encoding } = open;
    const variant = variantOf(catalog, open.kernel ?? catalog.kernel(undefined), groups, grid);
    part.counts.set(variant, (part.counts.get(variant) ?? 0) + 1);
    if (!variant.record || variant.reader === true || variant.reader === encoding.parts) return;
    const snapshot = planSnapshot(session, variant, groups, grid);
    variant.reader = snapshot ? encoding.parts : true;
    if (snapshot) part.snapshots.push(snapshot);
  }

  function follow<K extends Exclude<keyof Pass, 'label'>>(
    name: K,
    after: (open: OpenPass, args: Parameters<Pass[K]>) => void,
    before?: (pass: Pass, args: unknown[]) => void,
  ): void {
    const observer: Observer<Pass, (...args: unknown[]) => void, void> = {
      target,
      before,
      after(pass, args) {
        const open = passes.get(pass);
        if (open && !open.ended) after(open, args as Parameters<Pass[K]>);
      },
    };
    hooks.watch(type, name as never, observer as never);
  }

  hooks.watch(GPUCommandEncoder, 'beginComputePass', {
    before(encoder, args) {
      const encoding = encodings.get(encoder);
      if (!encoding) return;
      const [part, descriptor] = preparePart(encoding, false, args[0]);
      args[0] = descriptor;
      return { encoding, part };
    },
    after(_, __, pass, begun) {
      if (!begun) return;
      const [{ encoding, part }, held] = [begun, pass as Pass];
      encoding.parts.push(part);
      passes.set(pass, {
        encoding,
        part,
        held,
        current: held,
        ended: false,
        groups: [],
        debugGroups: [],
        immediates: new Map(),
      });
    },
  });
  follow('setPipeline', (open, [pipeline]) => {
    open.pipeline = pipeline;
    open.kernel = catalog.kernel(session.pipelines.get(pipeline));
  });
  follow(
    'setBindGroup',
    (open, args) => {
      const [index, group, given = [], start, length] = args as unknown as [
        number,
        GPUBindGroup?,
        number[]?,
        number?,
        number?,
      ];
      const offsets = [...(start === undefined ? given : given.slice(start, start + Number(length)))];
      if (index < MOST_GROUPS)
        open.groups[index] = group ? { group, facts: session.groups.get(group), offsets } : undefined;
    },
    listOffsets,
  );
  follow(
    'dispatchWorkgroups',
    (open, [x, y = 1, z = 1]) => count(open, [x >>> 0, y >>> 0, z >>> 0]),
    splitIfUsed,
  );
  follow(
    'dispatchWorkgroupsIndirect',
    (open, [buffer, offset]) => count(open, { buffer, offset: Number(offset) }),
    splitIfUsed,
  );
  follow('end', (open) => {
    open.ended = true;
    endPart(open.encoding, open.part);
  });
  if (!session.detailed) return;
  follow('pushDebugGroup', (open, [label]) => void open.debugGroups.push(label));
  follow('popDebugGroup', (open) => void open.debugGroups.pop());
  follow('insertDebugMarker', () => {});
  follow('setImmediates', ({ immediates }, [offset, data, from, size]) => {
    const bytes = bytesOf(data, from, size).slice();
    const key = `${offset}+${bytes.length}`;
    immediates.delete(key);
    immediates.set(key, [offset, bytes]);
  });
}
