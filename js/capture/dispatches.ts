// Tells one dispatch from another, and reads back the values of each one's first launch.

import type { CapturedDispatch } from '../generated/types.js';
import { emptyTally, type Catalog, type Kernel, type DistinctDispatch } from './catalog.js';
import { USAGE } from './hooks.js';
import type { GroupFacts, Session } from './session.js';
import type { DeviceTimestamps } from './timestamps.js';

/**
 * A storage buffer this small is read back too. It probably holds sizes or indices, which an exported spec
 * could not replace with random values.
 */
const SMALL_BYTES = 256;
/** This is WebGPU's default limit on the size of a uniform binding. */
const UNIFORM_BYTES = 65_536;
const INDIRECT_BYTES = 12;

export interface SetGroup {
  group: GPUBindGroup;
  facts: GroupFacts | undefined;
  offsets: number[];
}

export type Workgroups = [number, number, number] | { buffer: GPUBuffer; offset: number };

/** The values to copy out when a pass ends, and where to store each once it has been read. */
export interface ValueReadback {
  variant: DistinctDispatch;
  copies: { buffer: GPUBuffer; offset: number; bytes: number; store(words: number[]): void }[];
  target?: GPUBuffer;
}

export function variantOf(
  catalog: Catalog,
  kernel: Kernel,
  groups: (SetGroup | undefined)[],
  grid: Workgroups,
): DistinctDispatch {
  const direct = Array.isArray(grid);
  let [sizes, values] = direct ? [`${grid[0]},${grid[1]},${grid[2]}`, ''] : ['', `${grid.offset}`];
  for (const set of groups) {
    sizes += `/${set?.facts?.sizes ?? ''}`;
    for (const { written } of set?.facts?.uniforms ?? []) values += `,${written}`;
    if (set?.offsets.length) values += `+${set.offsets.join()}`;
  }
  return catalog.variant(kernel, sizes, values, () => ({
    pipeline: kernel.index,
    workgroups: direct ? grid : [0, 0, 0],
    indirect: !direct,
    bindings: groups.flatMap(
      (set, group) => set?.facts?.entries.map(({ record }) => ({ group, ...record })) ?? [],
    ),
    valuesRead: false,
    launchCount: 0,
    timed: emptyTally(),
  }));
}

/**
 * Plans the copies that read a dispatch's values. Returns nothing if a value cannot be copied, or if the
 * limit on kept values has been reached.
 */
export function planSnapshot(
  { catalog, buffers }: Session,
  variant: DistinctDispatch,
  groups: (SetGroup | undefined)[],
  grid: Workgroups,
): ValueReadback | undefined {
  const record = variant.record as CapturedDispatch;
  const copies: ValueReadback['copies'] = [];
  const entries = groups.flatMap((set) => set?.facts?.entries.map(({ bound }) => ({ bound, set })) ?? []);
  for (const [index, binding] of record.bindings.entries()) {
    const { bound, set } = entries[index] ?? {};
    const bytes = (binding.bytes ?? 0) - ((binding.bytes ?? 0) % 4);
    if (!bound || bytes === 0 || bytes > (bound.facts.uniform ? UNIFORM_BYTES : SMALL_BYTES)) continue;
    const offset = bound.offset + (set?.offsets[bound.dynamic ?? -1] ?? 0);
    copies.push({ buffer: bound.buffer, offset, bytes, store: (words) => (binding.words = words) });
  }
  if (!Array.isArray(grid)) {
    const store = (words: number[]) => (record.workgroups = words as CapturedDispatch['workgroups']);
    copies.push({ ...grid, bytes: INDIRECT_BYTES, store });
  }
  // If the browser refused one of our copies, it would refuse the app's whole submit.
  const allowed = ({ buffer, offset, bytes }: ValueReadback['copies'][number]) => {
    const facts = buffers.get(buffer);
    return facts?.readable && offset % 4 === 0 && offset + bytes <= facts.bytes;
  };
  const words = variant.budgeted ? 0 : copies.reduce((sum, { bytes }) => sum + bytes / 4, 0);
  if (!copies.every(allowed) || words > catalog.wordsLeft) return undefined;
  catalog.wordsLeft -= words;
  variant.budgeted = true;
  return { variant, copies };
}

/**
 * Adds the copies to the app's encoder, so that they read the values of this submit and not of a later one.
 */
export function encodeSnapshot(
  snapshot: ValueReadback,
  encoder: GPUCommandEncoder,
  deviceTimestamps: DeviceTimestamps,
): void {
  const size = snapshot.copies.reduce((sum, { bytes }) => sum + bytes, 0);
  if (size === 0) return;
  const target = (snapshot.target = deviceTimestamps.buffer(size, USAGE.mapRead | USAGE.copyTarget));
  let at = 0;
  for (const { buffer, offset, bytes } of snapshot.copies) {
    encoder.copyBufferToBuffer(buffer, offset, target, at, bytes);
    at += bytes;
  }
}

/**
 * Reads the copied values back. Call `refused` if the browser refused the submit, so that they are discarded.
 */
export function readSnapshot(
  { variant, copies, target }: ValueReadback,
  deviceTimestamps: DeviceTimestamps,
): { refused(): void } {
  const record = variant.record as CapturedDispatch;
  let valid = true;
  variant.reader = true;
  if (!target) record.valuesRead = true;
  else {
    deviceTimestamps.read(target, (contents) => {
      if (!contents || !valid) return;
      let at = 0;
      for (const { bytes, store } of copies) {
        store([...new Uint32Array(contents, at, bytes / 4)]);
        at += bytes;
      }
      record.valuesRead = true;
    });
  }
  return {
    refused() {
      valid = record.valuesRead = false;
      variant.reader = undefined;
    },
  };
}
