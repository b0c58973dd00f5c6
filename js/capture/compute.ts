// Follows compute passes. WebGPU has timestamps only at the two ends of a pass, so to time a kernel the recorder
// ends the app's pass after it, and sends the later calls to a new pass with the same state.

import type { DistinctDispatch, Kernel } from './catalog.js';
import type { DebugGroup } from './debug-groups.js';
import {
  planValueCopies,
  variantOf,
  type LaunchCopies,
  type Workgroups,
  type SetGroup,
} from './dispatches.js';
import { endPart, preparePart, type EncoderState, type PassPart } from './encoders.js';
import type { Observer } from './hooks.js';
import { bytesOf } from './resources.js';
import type { Session } from './session.js';

/** This is far above any device's `maxBindGroups`. */
const MOST_GROUPS = 32;
/** A kernel's first launches are timed alone even outside the sample, so that a rare kernel has a time too. */
const FIRST_LAUNCHES = 4;
/** Firefox on macOS hangs, or loses the device, when one encoder holds a few times this many passes. */
const MOST_PASSES = 512;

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
  /** The pipeline's WGSL. */
  code?: string;
  groups: (SetGroup | undefined)[];
  debugGroups: { label: string; group: DebugGroup }[];
  /** The last dispatch, and whether it must stay alone in its part. */
  last?: { variant: DistinctDispatch; debugGroup: DebugGroup; isolated: boolean };
  /** The copies that were planned for the last dispatch, if any were. */
  copies?: LaunchCopies[];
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
  const { hooks, catalog, timeline, sampler } = session;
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

  /** `copies` are those of the next dispatch, which may copy its data between the two parts. */
  function split(open: OpenPass, copies?: LaunchCopies[]): void {
    const [startMs, { encoding, part: last }] = [timeline.now(), open];
    open.debugGroups.forEach(() => open.current.popDebugGroup());
    open.current.end();
    endPart(encoding, last);
    copies?.forEach((each) => each.before?.(encoding.encoder));
    const [part, descriptor] = preparePart(encoding, { label: open.held.label });
    const pass = encoding.encoder.beginComputePass(descriptor) as Pass;
    if (open.current === open.held) Object.setPrototypeOf(open.held, forwarding);
    passes.set(pass, Object.assign(open, { current: pass, part }));
    Object.assign(part, { previous: last.end, pass: open.held, splittable: last.splittable });
    encoding.parts.push(part);
    open.debugGroups.forEach(({ label }) => pass.pushDebugGroup(label));
    if (open.pipeline) pass.setPipeline(open.pipeline);
    open.groups.forEach((set, index) => set && pass.setBindGroup(index, set.group, set.offsets));
    open.immediates.forEach(([offset, bytes]) => pass.setImmediates(offset, bytes));
    session.splitting.hostMs += timeline.now() - startMs;
  }

  const innermostGroup = ({ debugGroups, encoding }: OpenPass) =>
    debugGroups.at(-1)?.group ?? encoding.debugGroups.at(-1) ?? session.debugGroups.root;

  /** Runs before a dispatch, and starts a new part for it if it is to be timed apart from the last one. */
  function prepare(open: OpenPass, grid: Workgroups): DistinctDispatch {
    const { last, part, encoding } = open;
    const kernel = open.kernel ?? catalog.kernel(undefined);
    const [variant, debugGroup] = [variantOf(catalog, kernel, open.groups, grid), innermostGroup(open)];
    const differs = variant !== last?.variant || debugGroup !== last.debugGroup;
    if (differs) {
      const isolated = !variant.seen || kernel.isolated < FIRST_LAUNCHES;
      if (isolated) [variant.seen, kernel.isolated] = [true, kernel.isolated + 1];
      open.last = { variant, debugGroup, isolated };
    }
    const timedApart =
      last &&
      part.splittable &&
      encoding.parts.length < MOST_PASSES &&
      encoding.watched.deviceTimestamps.hasSlot &&
      (session.detailed || (differs && (sampler.active || last.isolated || open.last?.isolated)));
    if (timedApart) sampler.spend();
    const [earlier, copies] = [open.copies, (open.copies = planCopies(open, variant, grid))];
    const copiedApart =
      copies?.some(({ before }) => before) || earlier?.some((each) => each.before && each.after);
    if (timedApart || copiedApart) split(open, copies);
    else earlier?.forEach((each) => each.followed?.());
    if (copies) open.part.copies.push(...copies);
    return variant;
  }

  function planCopies(
    open: OpenPass,
    variant: DistinctDispatch,
    grid: Workgroups,
  ): LaunchCopies[] | undefined {
    const { encoding, groups, part, code } = open;
    const launch = {
      encoding,
      variant,
      code,
      groups,
      grid,
      canSplit: !part.appTimestamps && !part.bracketed && encoding.parts.length < MOST_PASSES - 1,
    };
    const [values, snapshot] = [planValueCopies(session, launch), session.snapshots?.plan(launch)];
    return (values ?? snapshot) && [values, snapshot].filter((each) => each !== undefined);
  }

  function count(open: OpenPass, variant: DistinctDispatch): void {
    const { part } = open;
    const debugGroup = innermostGroup(open);
    part.counts.set(variant, (part.counts.get(variant) ?? 0) + 1);
    part.debugGroups.set(debugGroup, (part.debugGroups.get(debugGroup) ?? 0) + 1);
  }

  function followDispatch<K extends 'dispatchWorkgroups' | 'dispatchWorkgroupsIndirect'>(
    name: K,
    gridOf: (args: Parameters<Pass[K]>) => Workgroups,
  ): void {
    type Launch = Parameters<typeof count> | undefined;
    const observer: Observer<Pass, (...args: unknown[]) => void, Launch> = {
      target,
      before(pass, args) {
        const open = passes.get(pass);
        if (!open || open.ended) return undefined;
        const grid = gridOf(args as Parameters<Pass[K]>);
        return [open, prepare(open, grid)];
      },
      after: (_, __, ___, launch) => launch && count(...launch),
    };
    hooks.watch(type, name as never, observer as never);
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
      sampler.passBegins();
      const [part, descriptor] = preparePart(encoding, args[0]);
      // A pass with the app's own timestamps is not split, because they must still span the whole pass.
      part.splittable = part.slot !== undefined && !args[0]?.timestampWrites;
      args[0] = descriptor;
      return { encoding, part };
    },
    after(_, __, pass, begun) {
      if (!begun) return;
      const [{ encoding, part }, held] = [begun, pass as Pass];
      part.pass = held;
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
    const facts = session.pipelines.get(pipeline);
    [open.kernel, open.code] = [catalog.kernel(facts), facts?.code];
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
  followDispatch('dispatchWorkgroups', ([x, y = 1, z = 1]) => [x >>> 0, y >>> 0, z >>> 0]);
  followDispatch('dispatchWorkgroupsIndirect', ([buffer, offset]) => ({ buffer, offset: Number(offset) }));
  follow('end', (open) => {
    open.ended = true;
    endPart(open.encoding, open.part);
  });
  follow('pushDebugGroup', (open, [label]) => {
    open.debugGroups.push({ label, group: session.debugGroups.inside(innermostGroup(open), label) });
  });
  follow('popDebugGroup', (open) => void open.debugGroups.pop());
  follow('insertDebugMarker', () => {});
  follow('setImmediates', ({ immediates }, [offset, data, from, size]) => {
    const bytes = bytesOf(data, from, size).slice();
    const key = `${offset}+${bytes.length}`;
    immediates.delete(key);
    immediates.set(key, [offset, bytes]);
  });
}
