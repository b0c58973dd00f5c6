// Manages one device's timestamps. They are read a few times a second in submits of our own, so all that is
// added to the app's submits is two timestamp writes for each pass.

import { MAP_READ, USAGE, type Hooks } from './hooks.js';
import { MOST } from './limits.js';
import { QuerySetSupply, SLOTS, type QuerySetCounts } from './query-sets.js';
import { ClockJumps, shareOverlaps, type Reading } from './readings.js';

const SLOT_BYTES = 16;
/** Queries can be resolved only to a buffer offset that is a multiple of this. */
const RESOLVE_ALIGNMENT = 256;
const READ_EVERY_MS = 200;
/** With fewer readings than this, their differences may share a factor by chance. */
const READINGS_FOR_STEP = 4;

/** A pass cannot be longer than the time since its submit. This margin allows for the steps of both clocks. */
const CLOCK_SLACK_MS = 20;
const MARKER_SHADER = '@compute @workgroup_size(1) fn main() {}';

/** A pass in a refused submit has no timestamps. There is no outcome if the timestamps did not come back. */
type Outcome = Reading | 'refused' | 'too-long';
export type Reader = (outcome?: Outcome) => void;

/**
 * One query set and its slots. A set is never reused, so a pass in a refused submit reads 0 and not the time
 * of an earlier pass.
 */
interface QuerySetSlots {
  querySet: GPUQuerySet;
  used: number;
  /**
   * The number of slots that encoders use and have not submitted. Destroying the set would make those submits
   * fail.
   */
  unsubmitted: number;
  waiting: { slot: Slot; submittedMs: number; reader: Reader }[];
  /** This buffer receives copies of the app's own timestamps. */
  fromApp?: GPUBuffer;
}

export interface Slot {
  querySlots: QuerySetSlots;
  index: number;
  fromApp: boolean;
}

function gcd(a: number, b: number): number {
  return b === 0 ? Math.abs(a) : gcd(b, a % b);
}

export class DeviceTimestamps {
  readonly querySets: QuerySetSupply;
  readonly #jumps = new ClockJumps();
  #marker: GPUComputePipeline | undefined;
  readonly #reads = new Set<Promise<void>>();
  readonly #due = new Set<QuerySetSlots>();
  #querySlots: QuerySetSlots | undefined;
  #scratch: GPUBuffer | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #unread = 0;
  #first: bigint | undefined;
  #step = 0;
  #readings = 0;

  constructor(
    readonly device: GPUDevice,
    readonly hooks: Hooks,
    readonly enabled: boolean,
    readonly now: () => number,
    counts: QuerySetCounts,
  ) {
    this.querySets = new QuerySetSupply(device, counts);
  }

  /** The step that every timestamp so far is a multiple of. */
  get stepNs(): number {
    if (this.#first === undefined) return 0;
    if (this.#readings >= READINGS_FOR_STEP && this.#step > 0) return this.#step;
    // If all readings are equal, the step is taken to be the largest power of two that divides the first,
    // because browsers round to a power of two.
    if (this.#step === 0) return Number(this.#first & -this.#first);
    return gcd(this.#step, Number(this.#first % BigInt(this.#step)));
  }

  /** Whether anything submitted has yet to come back. */
  get busy(): boolean {
    return this.#due.size + this.#reads.size > 0;
  }

  /** Whether another pass can be timed now. */
  get hasSlot(): boolean {
    const room = (this.#querySlots?.used ?? SLOTS) < SLOTS || this.querySets.hasReady;
    return room && this.#unread < MOST.unreadPasses;
  }

  claim(fromApp = false): Slot | undefined {
    if (!this.enabled || this.#unread >= MOST.unreadPasses) return undefined;
    if (!this.#querySlots || this.#querySlots.used === SLOTS) {
      const [previous, querySet] = [this.#querySlots, this.querySets.take()];
      if (!querySet) return undefined;
      this.#querySlots = { querySet, used: 0, unsubmitted: 0, waiting: [] };
      if (previous) this.#retire(previous);
    }
    this.#unread++;
    this.#querySlots.unsubmitted++;
    return { querySlots: this.#querySlots, index: this.#querySlots.used++, fromApp };
  }

  writes({ querySlots: { querySet }, index }: Slot): GPUComputePassTimestampWrites {
    return { querySet, beginningOfPassWriteIndex: 2 * index, endOfPassWriteIndex: 2 * index + 1 };
  }

  /** Writes one of a slot's timestamps from a pass of our own. It dispatches, as an empty pass reads 0 on Metal. */
  mark(encoder: GPUCommandEncoder, { querySlots: { querySet }, index }: Slot, side: 'begin' | 'end'): void {
    this.#marker ??= this.#own(() => {
      const module = this.device.createShaderModule({ code: MARKER_SHADER });
      return this.device.createComputePipeline({ label: 'ridgepoint', layout: 'auto', compute: { module } });
    });
    const endOfPassWriteIndex = 2 * index + Number(side === 'end');
    const pass = encoder.beginComputePass({ timestampWrites: { querySet, endOfPassWriteIndex } });
    pass.setPipeline(this.#marker);
    pass.dispatchWorkgroups(1);
    pass.end();
  }

  /** Frees the query set in use, after reading it, so that the app can have its room. */
  giveUpQuerySet(): void {
    const querySlots = this.#querySlots;
    this.#querySlots = undefined;
    if (querySlots && !this.#due.has(querySlots)) this.#retire(querySlots);
    this.#flush();
  }

  /** Copies the app's own timestamps into a slot. A pass can write only one pair, so we cannot add ours. */
  copyFromApp(
    encoder: GPUCommandEncoder,
    { querySlots, index }: Slot,
    querySet: GPUQuerySet,
    queries: number[],
  ): void {
    const target = (querySlots.fromApp ??= this.buffer(
      SLOTS * SLOT_BYTES,
      USAGE.copySource | USAGE.copyTarget,
    ));
    const scratch = this.#scratchBuffer();
    queries.forEach((query, side) => {
      encoder.resolveQuerySet(querySet, query, 1, scratch, side * RESOLVE_ALIGNMENT);
      encoder.copyBufferToBuffer(scratch, side * RESOLVE_ALIGNMENT, target, index * SLOT_BYTES + side * 8, 8);
    });
  }

  submitted(slot: Slot, submittedMs: number, reader: Reader): void {
    slot.querySlots.unsubmitted--;
    slot.querySlots.waiting.push({ slot, submittedMs, reader });
    this.#due.add(slot.querySlots);
    this.#timer ??= setTimeout(() => this.hooks.attempt(() => this.#flush()), READ_EVERY_MS);
  }

  buffer(size: number, usage: number): GPUBuffer {
    return this.#own(() => this.device.createBuffer({ label: 'ridgepoint', size, usage }));
  }

  /**
   * Calls `use` with a buffer's contents, or with nothing if the device is lost, and then destroys the
   * buffer.
   */
  read(buffer: GPUBuffer, use: (contents: ArrayBuffer | undefined) => void): void {
    const reading: Promise<void> = this.#own(() => buffer.mapAsync(MAP_READ))
      .then(() => buffer.getMappedRange())
      .then(use, () => use(undefined))
      .finally(() => {
        buffer.destroy();
        this.#reads.delete(reading);
      });
    this.#reads.add(reading);
  }

  /**
   * Reads the times of everything that was submitted, and frees the query sets that no encoder still uses.
   */
  async close(): Promise<void> {
    this.hooks.quietly(() => {
      this.querySets.close();
      this.giveUpQuerySet();
    });
    await Promise.allSettled(this.#reads);
    if (this.#unread === 0) this.#scratch?.destroy();
    this.#scratch = undefined;
  }

  /** Keeps our errors out of the app's scopes and its uncapturederror handler. */
  #own<T>(work: () => T): T {
    const filters = ['validation', 'out-of-memory'] as const;
    filters.forEach((filter) => this.device.pushErrorScope(filter));
    try {
      return work();
    } finally {
      filters.forEach(() => this.device.popErrorScope().catch(() => {}));
    }
  }

  #scratchBuffer(): GPUBuffer {
    return (this.#scratch ??= this.buffer(SLOTS * SLOT_BYTES, USAGE.queryResolve | USAGE.copySource));
  }

  /**
   * Destroys a query set that is no longer needed. One that an abandoned encoder uses is left to the garbage
   * collector.
   */
  #retire(querySlots: QuerySetSlots): void {
    if (querySlots === this.#querySlots || querySlots.unsubmitted > 0 || this.#due.has(querySlots)) return;
    this.querySets.destroy(querySlots.querySet);
    querySlots.fromApp?.destroy();
  }

  #flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const querySlots of this.#due) {
      this.#due.delete(querySlots);
      const waiting = querySlots.waiting.splice(0);
      const readable = this.buffer(querySlots.used * SLOT_BYTES, USAGE.mapRead | USAGE.copyTarget);
      const slots = waiting.map(({ slot }) => slot);
      this.#own(() => this.#resolve(querySlots, slots, readable));
      this.#retire(querySlots);
      this.read(readable, (contents) => {
        this.#unread -= waiting.length;
        const outcomes = contents ? this.#outcomes(new BigUint64Array(contents), waiting) : [];
        waiting.forEach(({ reader }, at) => reader(outcomes[at]));
      });
    }
  }

  /**
   * Resolves only the submitted slots, because a driver may wait forever on a query that was never written.
   */
  #resolve(querySlots: QuerySetSlots, slots: Slot[], readable: GPUBuffer): void {
    const [encoder, scratch] = [this.device.createCommandEncoder(), this.#scratchBuffer()];
    const runs: { first: number; count: number; fromApp: boolean }[] = [];
    for (const { index, fromApp } of slots.sort((a, b) => a.index - b.index)) {
      const run = runs.at(-1);
      if (run && run.first + run.count === index && run.fromApp === fromApp) run.count++;
      else runs.push({ first: index, count: 1, fromApp });
    }
    for (const { first, count, fromApp } of runs) {
      const [offset, bytes] = [first * SLOT_BYTES, count * SLOT_BYTES];
      if (!fromApp) {
        encoder.resolveQuerySet(querySlots.querySet, 2 * first, 2 * count, scratch, 0);
        encoder.copyBufferToBuffer(scratch, 0, readable, offset, bytes);
      } else if (querySlots.fromApp) {
        encoder.copyBufferToBuffer(querySlots.fromApp, offset, readable, offset, bytes);
      }
    }
    this.device.queue.submit([encoder.finish()]);
  }

  #outcomes(stamps: BigUint64Array, waiting: QuerySetSlots['waiting']): Outcome[] {
    const readMs = this.now();
    const outcomes = waiting.map(({ slot: { index }, submittedMs }): Outcome => {
      const [begin, end] = [stamps[2 * index] ?? 0n, stamps[2 * index + 1] ?? 0n];
      if (begin === 0n || end < begin) return 'refused';
      this.#first ??= begin;
      const [beginNs, endNs] = [Number(begin - this.#first), Number(end - this.#first)];
      this.#step = gcd(gcd(beginNs, this.#step), endNs - beginNs);
      this.#readings++;
      if ((endNs - beginNs) / 1e6 > readMs - submittedMs + CLOCK_SLACK_MS) return 'too-long';
      return { beginNs, endNs, ownNs: 0, submittedMs, clock: 0 };
    });
    const readings = outcomes.filter((outcome) => typeof outcome === 'object');
    shareOverlaps(readings);
    this.#jumps.mark(readings, readMs);
    return outcomes;
  }
}
