// Tells one dispatch from another, and reads back the small values that each one's export needs.

import type { CapturedDispatch } from '../generated/types.js';
import { emptyTally, type Catalog, type Kernel, type DistinctDispatch } from './catalog.js';
import type { EncoderState } from './encoders.js';
import { USAGE } from './hooks.js';
import type { BoundBuffer, GroupFacts, Session } from './session.js';

/**
 * A storage buffer this small is read back too. It probably holds sizes or indices, which an exported spec
 * could not replace with random values.
 */
const SMALL_BYTES = 256;
/** This is WebGPU's default limit on the size of a uniform binding. */
const UNIFORM_BYTES = 65_536;
export const INDIRECT_BYTES = 12;
/** Indirect counts often start at zero, so they are read at this many launches, and then at powers of two. */
const FIRST_INDIRECT_LAUNCHES = 4;

export interface SetGroup {
  group: GPUBindGroup;
  facts: GroupFacts | undefined;
  offsets: number[];
}

export type Workgroups = [number, number, number] | { buffer: GPUBuffer; offset: number };

/** A launch that is about to be encoded. */
export interface Launch {
  encoding: EncoderState;
  variant: DistinctDispatch;
  code: string | undefined;
  groups: (SetGroup | undefined)[];
  grid: Workgroups;
  /** Whether its pass can be ended and begun again, which copies before or right after it need. */
  canSplit: boolean;
}

/** Copies that go into the app's encoder, so that they read what this launch had and not what a later one has. */
export interface LaunchCopies {
  /** Runs just before the launch, outside any pass. */
  before?(encoder: GPUCommandEncoder): void;
  /** Runs when the launch's pass ends. If there is a `before` too, the pass ends right after the launch. */
  after?(encoder: GPUCommandEncoder): void;
  /** Called if another launch follows in the same pass. */
  followed?(): void;
  submitted(): void;
  /** Called if the browser refused the submit, so that the copies were never made. */
  refused?(): void;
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

/** Dispatches have the same text here if they differ only in their values. */
export function sizesOf({ pipeline, indirect, workgroups, bindings }: CapturedDispatch): string {
  return `${pipeline} ${indirect || workgroups.join()} ${bindings.map(({ bytes, size }) => bytes ?? size).join(' ')}`;
}

export const offsetOf = (bound: BoundBuffer, set: SetGroup | undefined): number =>
  bound.offset + (set?.offsets[bound.dynamic ?? -1] ?? 0);

/** Whether a copy is valid. If the browser refused one of ours, it would refuse the app's whole submit. */
export function canCopy({ buffers }: Session, buffer: GPUBuffer, offset: number, bytes: number): boolean {
  const facts = buffers.get(buffer);
  return Boolean(facts?.readable && offset % 4 === 0 && bytes > 0 && offset + bytes <= facts.bytes);
}

interface ValueCopy {
  buffer: GPUBuffer;
  offset: number;
  bytes: number;
  store(words: number[]): void;
}

/** The copies of a launch's values. Those of indirect counts come first. */
function valueCopies(record: CapturedDispatch, { groups, grid }: Launch): ValueCopy[] {
  const copies: ValueCopy[] = [];
  if (!Array.isArray(grid)) {
    const store = (words: number[]) => (record.workgroups = words as CapturedDispatch['workgroups']);
    copies.push({ ...grid, bytes: INDIRECT_BYTES, store });
  }
  const entries = groups.flatMap((set) => set?.facts?.entries.map(({ bound }) => ({ bound, set })) ?? []);
  for (const [index, binding] of record.bindings.entries()) {
    const { bound, set } = entries[index] ?? {};
    const bytes = (binding.bytes ?? 0) - ((binding.bytes ?? 0) % 4);
    if (!bound || bytes === 0 || bytes > (bound.facts.uniform ? UNIFORM_BYTES : SMALL_BYTES)) continue;
    const store = (words: number[]) => (binding.words = words);
    copies.push({ buffer: bound.buffer, offset: offsetOf(bound, set), bytes, store });
  }
  return copies;
}

function isDue(variant: DistinctDispatch, { grid, encoding }: Launch): boolean {
  if (Array.isArray(grid)) return variant.reader !== true && variant.reader !== encoding.parts;
  const launch = (variant.indirectLaunches = (variant.indirectLaunches ?? 0) + 1);
  return launch <= FIRST_INDIRECT_LAUNCHES || Number.isInteger(Math.log2(launch));
}

const volume = (sides: Iterable<number>) => [...sides].reduce((all, side) => all * side, 1);

/**
 * Plans the copies that read a dispatch's values. Returns nothing if they have been read, if one cannot be copied,
 * or if the limit on kept values has been reached. Of an indirect dispatch, the largest launch that is read is kept.
 */
export function planValueCopies(session: Session, launch: Launch): LaunchCopies | undefined {
  const { variant, encoding, canSplit } = launch;
  const { record } = variant;
  if (!record || !isDue(variant, launch)) return undefined;
  const copies = valueCopies(record, launch);
  const size = copies.reduce((sum, { bytes }) => sum + bytes, 0);
  const words = variant.budgeted ? 0 : size / 4;
  const valid = copies.every(({ buffer, offset, bytes }) => canCopy(session, buffer, offset, bytes));
  variant.reader = true;
  if (!valid || words > session.catalog.wordsLeft) return undefined;
  session.catalog.wordsLeft -= words;
  [variant.budgeted, variant.reader] = [true, encoding.parts];

  const { deviceTimestamps } = encoding.watched;
  let target: GPUBuffer | undefined;
  let [cancelled, stored] = [false, false];
  const encode = (encoder: GPUCommandEncoder) => {
    if (size === 0 || cancelled) return;
    target = deviceTimestamps.buffer(size, USAGE.mapRead | USAGE.copyTarget);
    let at = 0;
    for (const { buffer, offset, bytes } of copies) {
      encoder.copyBufferToBuffer(buffer, offset, target, at, bytes);
      at += bytes;
    }
  };
  const store = (contents: ArrayBuffer | undefined) => {
    if (!contents || cancelled) return;
    const replaces = !record.indirect || !record.valuesRead;
    if (!replaces && volume(new Uint32Array(contents, 0, 3)) <= volume(record.workgroups)) return;
    let at = 0;
    for (const copy of copies) {
      copy.store([...new Uint32Array(contents, at, copy.bytes / 4)]);
      at += copy.bytes;
    }
    stored = record.valuesRead = true;
  };
  // This launch or a later one in its pass may write to a storage buffer, so that is copied first where it can be.
  const canChange = copies.some(({ buffer }) => buffer.usage & USAGE.storage);
  return {
    [canChange && canSplit ? 'before' : 'after']: encode,
    followed: () => void (cancelled ||= record.indirect && canChange && !canSplit),
    submitted() {
      variant.reader = true;
      if (size === 0) store(new ArrayBuffer(0));
      else if (target) deviceTimestamps.read(target, store);
    },
    refused() {
      cancelled = true;
      record.valuesRead &&= !stored;
      variant.reader = undefined;
    },
  };
}
