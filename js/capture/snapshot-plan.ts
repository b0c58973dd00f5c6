// Works out what a snapshot of one dispatch must copy, and turns the copied bytes into the data of a kernel spec.

import type { BindingUse } from './binding-uses.js';
import { INDIRECT_BYTES, canCopy, offsetOf, type Launch } from './dispatches.js';
import { amended, type Hooks } from './hooks.js';
import type { Session } from './session.js';
import { regionBytes, sidesAt } from './texture-size.js';

/** The data of one launch. It is plain but for `parts`, so that it can leave the app's thread. */
export interface Snapshot {
  workgroups: [number, number, number];
  bindings: SnapshotBinding[];
  parts: Uint8Array[];
}

export interface SnapshotBinding {
  group: number;
  binding: number;
  /** The keys of a spec that give its size, format and the like. */
  keys: Record<string, unknown>;
  /** The indices in `parts` of what it held before the launch and, if the launch changed it, after. */
  before?: number;
  after?: number;
}

/** How to copy one resource into a buffer, and how to get its contents out of that copy. */
interface Source {
  bytes: number;
  copy(encoder: GPUCommandEncoder, target: GPUBuffer, at: number): void;
  unpack(copied: Uint8Array): Uint8Array;
}

interface PlannedBinding extends Omit<SnapshotBinding, 'before' | 'after'> {
  use: BindingUse;
  /** Where its copies go, counted from the start of the snapshot. */
  copied?: { unpack: Source['unpack']; bytes: number; before: number; after?: number };
}

/** What is kept until the snapshot is read. It holds none of the app's objects. */
export interface SnapshotLayout {
  bytes: number;
  /** This is undefined for an indirect dispatch, whose counts are among the copied bytes. */
  workgroups?: Snapshot['workgroups'];
  bindings: PlannedBinding[];
}

export interface SnapshotPlan {
  layout: SnapshotLayout;
  copy(side: 'before' | 'after', encoder: GPUCommandEncoder, target: GPUBuffer, start: number): void;
}

/** WebGPU copies a texture's rows to multiples of this. Every copy starts on one. */
const ALIGNMENT = 256;
/** A snapshot starts with a word that its store uses, and then an indirect dispatch's counts. */
const COUNTS_AT = 4;
const TEXTURE_USAGE = { copySource: 0x1, bindable: 0x4 | 0x8 } as const;
/** The formats that WebGPU can copy both out of and into, and that a kernel spec accepts. */
const COPIED_FORMATS =
  /^((r|rg|rgba)(8[su]norm|(8|16|32)[su]int|(16|32)float)|(rgba|bgra)8unorm(-srgb)?|rgb10a2u(norm|int)|rg11b10ufloat|depth16unorm)$/;

const aligned = (bytes: number) => Math.ceil(bytes / ALIGNMENT) * ALIGNMENT;

interface ViewFacts {
  texture: GPUTexture;
  baseLevel: number;
  baseLayer: number;
}

/** What snapshots need to know of textures and samplers, beyond what the report keeps. */
export class TextureFacts {
  readonly views = new WeakMap<object, ViewFacts>();
  readonly samplers = new WeakMap<object, Record<string, unknown>>();
  /** The textures that can be copied from although the app did not ask for that. */
  readonly opened = new WeakSet<GPUTexture>();

  constructor(hooks: Hooks) {
    hooks.watch(GPUDevice, 'createTexture', {
      before(_, args) {
        const { usage, format, sampleCount = 1 } = args[0];
        const closed = usage & TEXTURE_USAGE.bindable && !(usage & TEXTURE_USAGE.copySource);
        if (!closed || sampleCount !== 1 || !COPIED_FORMATS.test(format)) return false;
        args[0] = amended(args[0], { usage: usage | TEXTURE_USAGE.copySource });
        return true;
      },
      after: (_, __, texture, opened) => {
        if (!opened) return;
        this.opened.add(texture);
        Object.defineProperty(texture, 'usage', { value: texture.usage & ~TEXTURE_USAGE.copySource });
      },
    });
    hooks.watch(GPUTexture, 'createView', {
      after: (texture, [given], view) => {
        const [baseLevel, baseLayer] = [given?.baseMipLevel ?? 0, given?.baseArrayLayer ?? 0];
        this.views.set(view, { texture, baseLevel, baseLayer });
      },
    });
    hooks.watch(GPUDevice, 'createSampler', {
      after: (_, [given], sampler) => {
        const { minFilter = 'nearest', mipmapFilter, addressModeU, addressModeV, addressModeW } = given ?? {};
        const addressModes = [addressModeU, addressModeV, addressModeW].map(
          (mode) => mode ?? 'clamp-to-edge',
        );
        this.samplers.set(sampler, { minFilter, mipmapFilter, addressModes });
      },
    });
  }
}

function bufferSource(session: Session, buffer: GPUBuffer, offset: number, size: number): Source | undefined {
  const bytes = size - (size % 4);
  if (!canCopy(session, buffer, offset, bytes)) return undefined;
  const copy: Source['copy'] = (encoder, to, at) => encoder.copyBufferToBuffer(buffer, offset, to, at, bytes);
  return { bytes, copy, unpack: whole };
}

const whole: Source['unpack'] = (copied) => copied.slice();

interface LevelRows {
  offset: number;
  rows: number;
  rowBytes: number;
}

/** This is made apart from the function that copies, so that it does not keep the texture alive. */
function withoutPadding(levels: LevelRows[]): Source['unpack'] {
  return (copied) => {
    const texels = new Uint8Array(levels.reduce((sum, { rows, rowBytes }) => sum + rows * rowBytes, 0));
    let end = 0;
    for (const { offset, rows, rowBytes } of levels) {
      for (let row = 0; row < rows; row++, end += rowBytes) {
        const start = offset + row * aligned(rowBytes);
        texels.set(copied.subarray(start, start + rowBytes), end);
      }
    }
    return texels;
  };
}

function textureSource(view: ViewFacts, opened: boolean, layers: number, count: number): Source | undefined {
  const { texture, baseLevel, baseLayer } = view;
  const volume = texture.dimension === '3d';
  const inRange =
    baseLevel + count <= texture.mipLevelCount &&
    baseLayer + (volume ? 0 : layers) <= texture.depthOrArrayLayers;
  const readable = opened || texture.usage & TEXTURE_USAGE.copySource;
  if (!readable || !inRange || texture.sampleCount !== 1 || !COPIED_FORMATS.test(texture.format)) return;
  let bytes = 0;
  const levels = Array.from({ length: count }, (_, index) => {
    const [width, height, depth] = sidesAt(texture, baseLevel + index);
    const size = [width, height, volume ? depth : layers] as const;
    const level = {
      offset: bytes,
      rows: height * size[2],
      rowBytes: regionBytes(texture.format, [width, 1, 1]),
    };
    bytes += level.rows * aligned(level.rowBytes);
    return { ...level, size, mipLevel: baseLevel + index };
  });
  const copy: Source['copy'] = (encoder, buffer, at) => {
    for (const { offset, rowBytes, size, mipLevel } of levels) {
      const rows = { buffer, offset: at + offset, bytesPerRow: aligned(rowBytes), rowsPerImage: size[1] };
      encoder.copyTextureToBuffer({ texture, mipLevel, origin: [0, 0, baseLayer] }, rows, [...size]);
    }
  };
  return { bytes, copy, unpack: withoutPadding(levels) };
}

/** Returns the plan of a snapshot, or a sentence that says why there can be none. */
export function planSnapshot(
  session: Session,
  textures: TextureFacts,
  useOf: (group: number, binding: number) => BindingUse | undefined,
  { groups, grid }: Launch,
): SnapshotPlan | string {
  const layout: SnapshotLayout = { bytes: ALIGNMENT, bindings: [] };
  const copies = { before: new Map<number, Source>(), after: new Map<number, Source>() };
  const place = (side: keyof typeof copies, source: Source) => {
    const at = layout.bytes;
    copies[side].set(at, source);
    layout.bytes += aligned(source.bytes);
    return at;
  };
  if (Array.isArray(grid)) layout.workgroups = grid;
  else {
    const counts = bufferSource(session, grid.buffer, grid.offset, INDIRECT_BYTES);
    if (!counts) return 'Its indirect counts cannot be copied.';
    copies.before.set(COUNTS_AT, counts);
  }
  for (const [group, set] of groups.entries()) {
    for (const { record, bound, resource } of set?.facts?.entries ?? []) {
      const { binding, ...shape } = record;
      const use = useOf(group, binding);
      if (!use) continue;
      const sampler = resource && textures.samplers.get(resource);
      const planned: PlannedBinding = { group, binding, keys: { ...shape, ...sampler }, use };
      layout.bindings.push(planned);
      if (sampler) continue;
      const view =
        resource instanceof GPUTexture
          ? { texture: resource, baseLevel: 0, baseLayer: 0 }
          : resource && textures.views.get(resource);
      const source = bound
        ? bufferSource(session, bound.buffer, offsetOf(bound, set), record.bytes ?? 0)
        : view &&
          textureSource(view, textures.opened.has(view.texture), record.size?.[2] ?? 1, record.levels ?? 1);
      // What is only written, such as a canvas, need not be copied for the kernel to do the same work.
      if (!source && !use.reads) continue;
      if (!source) {
        const what = bound ? 'a buffer' : view ? `a ${view.texture.format} texture` : 'an external texture';
        return `It reads ${what} that cannot be copied, at group ${group} and binding ${binding}.`;
      }
      const before = place('before', source);
      const after = use.writes ? place('after', source) : undefined;
      planned.copied = { unpack: source.unpack, bytes: source.bytes, before, after };
    }
  }
  return {
    layout,
    copy: (side, encoder, target, start) =>
      copies[side].forEach((source, at) => source.copy(encoder, target, start + at)),
  };
}

function isSame(a: Uint8Array, b: Uint8Array): boolean {
  const wordsOf = (bytes: Uint8Array) => new Int32Array(bytes.buffer, 0, bytes.length >> 2);
  const [first, second] = [wordsOf(a), wordsOf(b)];
  for (let at = 0; at < first.length; at++) if (first[at] !== second[at]) return false;
  return a.subarray(4 * first.length).every((byte, at) => byte === b[4 * first.length + at]);
}

/** Makes a snapshot from the bytes that its plan copied. It shares no memory with them. */
export function unpackSnapshot(layout: SnapshotLayout, copied: Uint8Array): Snapshot {
  const parts: Uint8Array[] = [];
  const bindings = layout.bindings.map(({ group, binding, keys, use, copied: where }): SnapshotBinding => {
    if (!where) return { group, binding, keys: use.writes ? { ...keys, output: true } : keys };
    const contents = (at: number) => where.unpack(copied.subarray(at, at + where.bytes));
    const first = contents(where.before);
    const last = where.after === undefined ? undefined : contents(where.after);
    const changed = last !== undefined && !isSame(first, last);
    // An output that held its result already would let a kernel that writes nothing seem right.
    if (use.writes && !use.reads && !changed) return { group, binding, keys: { ...keys, output: true } };
    const before = parts.push(first) - 1;
    if (!changed) return { group, binding, keys, before };
    return {
      group,
      binding,
      keys: use.reads ? { ...keys, reset: true } : keys,
      before,
      after: parts.push(last) - 1,
    };
  });
  const counts = [...new Uint32Array(copied.slice(COUNTS_AT, COUNTS_AT + INDIRECT_BYTES).buffer)];
  return { workgroups: layout.workgroups ?? (counts as Snapshot['workgroups']), bindings, parts };
}
