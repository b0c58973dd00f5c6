// Follows buffers and textures, to record their memory and the data that goes to and from them.

import { MAP_READ, USAGE, amended } from './hooks.js';
import type { Allocation } from './memory.js';
import type { BufferFacts, Session } from './session.js';
import { regionBytes, textureBytes, type Sides } from './texture-size.js';

/** An exported dispatch may need the contents of a buffer with any of these usages. */
const BINDABLE = USAGE.uniform | USAGE.storage | USAGE.indirect;
/**
 * Only this much of a buffer is hashed. Sizes and shapes come first in a uniform, and more would slow every
 * write.
 */
const HASHED_BYTES = 256;
/**
 * No device has this much memory, so such a request is an app probing for a limit. Leaving it out keeps sums
 * exact.
 */
const IMPOSSIBLE_BYTES = 2 ** 38;

/** Returns the bytes that a write takes from its data. `offset` and `size` count elements. */
export function bytesOf(data: AllowSharedBufferSource, offset = 0, size?: number): Uint8Array {
  const view = ArrayBuffer.isView(data) ? data : new Uint8Array(data);
  const unit = (view as Partial<Uint8Array>).BYTES_PER_ELEMENT ?? 1;
  const length = size === undefined ? view.byteLength - offset * unit : size * unit;
  return new Uint8Array(view.buffer, view.byteOffset + offset * unit, length);
}

function hash(bytes: Uint8Array): number {
  let sum = 0;
  for (let at = Math.min(bytes.length, HASHED_BYTES) - 1; at >= 0; at--) {
    sum = Math.imul(sum ^ (bytes[at] as number), 0x01000193);
  }
  return sum;
}

/** Whether a buffer's contents are used to tell one dispatch of a kernel from another. */
export const holdsSettings = ({ uniform, bytes }: BufferFacts) => uniform || bytes <= HASHED_BYTES;

/**
 * Updates a buffer's hash after a write. An app may write its members one by one, so a copy of the buffer's
 * start is kept and hashed whole. Beyond that start, only the last write is hashed.
 */
function hashWrite(facts: BufferFacts, at: number, bytes: Uint8Array): void {
  const start = (facts.start ??= new Uint8Array(Math.min(facts.bytes, HASHED_BYTES)));
  if (at < start.length) start.set(bytes.subarray(0, start.length - at), at);
  facts.written = hash(start) ^ (at < start.length ? 0 : hash(bytes) + at);
}

function sidesOf(extent: GPUExtent3D | Iterable<number>): Sides {
  const sides = Symbol.iterator in extent ? extent : [extent.width, extent.height, extent.depthOrArrayLayers];
  const [width = 1, height = 1, depth = 1] = sides;
  return [width, height, depth].map((side) => side >>> 0) as Sides;
}

const possible = (bytes: number) => (bytes > 0 && bytes < IMPOSSIBLE_BYTES ? Math.floor(bytes) : 0);

export function watchResources({ hooks, devices, buffers, memoryTotals, timeline }: Session): void {
  const textures = new WeakMap<GPUTexture, Allocation>();
  const before = timeline.now;

  hooks.watch(GPUDevice, 'createBuffer', {
    before(device, args) {
      const { usage } = args[0];
      const closed = usage & BINDABLE && !(usage & (USAGE.copySource | USAGE.mapRead | USAGE.mapWrite));
      if (!closed || !devices.has(device)) return false;
      args[0] = amended(args[0], { usage: usage | USAGE.copySource });
      return true;
    },
    after(device, [{ label, mappedAtCreation }], buffer, opened) {
      const watched = devices.get(device);
      if (!watched) return;
      const [bytes, usage] = [possible(buffer.size), buffer.usage];
      // Buffer pools sort buffers by usage, so the app must see the usage that it asked for.
      if (opened) Object.defineProperty(buffer, 'usage', { value: usage & ~USAGE.copySource });
      buffers.set(buffer, {
        allocation: memoryTotals.allocate(watched.memory, false, label, bytes),
        bytes,
        uniform: Boolean(usage & USAGE.uniform),
        readable: Boolean(usage & USAGE.copySource),
        written: 0,
        mappedBytes: mappedAtCreation ? bytes : 0,
      });
    },
  });
  hooks.watch(GPUBuffer, 'destroy', { after: (buffer) => buffers.get(buffer)?.allocation.free() });
  hooks.watchLabel(GPUBuffer, (buffer) => buffers.get(buffer)?.allocation.relabel(buffer.label));
  hooks.watch(GPUBuffer, 'mapAsync', {
    after(buffer, [mode, offset = 0, size], mapping) {
      const facts = buffers.get(buffer);
      if (!facts) return;
      const bytes = possible(size ?? facts.bytes - offset);
      if (mode === MAP_READ) return mapping.finally(timeline.begin('readback', buffer.label, bytes));
      facts.mappedBytes = bytes;
      return mapping.finally(timeline.begin('wait', buffer.label));
    },
  });
  hooks.watch(GPUBuffer, 'unmap', {
    before,
    after(buffer, _, __, startMs) {
      const facts = buffers.get(buffer);
      if (!facts?.mappedBytes) return;
      timeline.call('upload', buffer.label, startMs, facts.mappedBytes);
      facts.mappedBytes = 0;
      // The contents cannot be read once the buffer is unmapped, so they are taken to differ from all others.
      facts.written = Math.random();
    },
  });
  hooks.watch(GPUQueue, 'writeBuffer', {
    before,
    after(_, [buffer, at, data, offset, size], __, startMs) {
      const facts = buffers.get(buffer);
      if (!facts) return;
      const bytes = bytesOf(data, offset, size);
      timeline.call('upload', buffer.label, startMs, bytes.length);
      if (holdsSettings(facts)) hashWrite(facts, Number(at), bytes);
    },
  });

  hooks.watch(GPUDevice, 'createTexture', {
    after(device, [{ label }], texture) {
      const memory = devices.get(device)?.memory;
      if (memory)
        textures.set(texture, memoryTotals.allocate(memory, true, label, possible(textureBytes(texture))));
    },
  });
  hooks.watch(GPUTexture, 'destroy', { after: (texture) => textures.get(texture)?.free() });
  hooks.watchLabel(GPUTexture, (texture) => textures.get(texture)?.relabel(texture.label));
  const upload = (queue: GPUQueue, { label, format }: GPUTexture, sides: Sides, startMs: number) => {
    if (devices.has(queue)) timeline.call('upload', label, startMs, possible(regionBytes(format, sides)));
  };
  hooks.watch(GPUQueue, 'writeTexture', {
    before,
    after: (queue, [{ texture }, , , extent], _, startMs) => upload(queue, texture, sidesOf(extent), startMs),
  });
  hooks.watch(GPUQueue, 'copyExternalImageToTexture', {
    before,
    after: (queue, [, { texture }, extent], _, startMs) => upload(queue, texture, sidesOf(extent), startMs),
  });
}
