// Manages one device's timestamps. They are read a few times a second in submits of our own, so all that is
// added to the app's submits is two timestamp writes for each pass.

import { MAP_READ, USAGE, type Hooks } from './hooks.js';
import { MOST } from './limits.js';

/** A slot is the two queries of one pass, and a query set holds at most 4,096 queries. */
const SLOTS = 2048;
const SLOT_BYTES = 16;
/** Queries can be resolved only to a buffer offset that is a multiple of this. */
const RESOLVE_ALIGNMENT = 256;
const READ_EVERY_MS = 200;
/** With fewer readings than this, their differences may share a factor by chance. */
const READINGS_FOR_STEP = 4;

/** Times count from the device's first reading. There are none if the timestamps did not come back. */
export type Reader = (times?: [beginNs: number, endNs: number] | 'impossible') => void;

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
  waiting: { slot: Slot; reader: Reader }[];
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
  ) {}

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

  claim(fromApp = false): Slot | undefined {
    if (!this.enabled || this.#unread >= MOST.unreadPasses) return undefined;
    if (!this.#querySlots || this.#querySlots.used === SLOTS) {
      const previous = this.#querySlots;
      const querySet = this.#own(() => this.device.createQuerySet({ type: 'timestamp', count: 2 * SLOTS }));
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

  submitted(slot: Slot, reader: Reader): void {
    slot.querySlots.unsubmitted--;
    slot.querySlots.waiting.push({ slot, reader });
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
    const querySlots = this.#querySlots;
    this.#querySlots = undefined;
    this.hooks.quietly(() => {
      this.#flush();
      if (querySlots) this.#retire(querySlots);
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
    querySlots.querySet.destroy();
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
        const stamps = contents && new BigUint64Array(contents);
        this.#unread -= waiting.length;
        for (const { slot, reader } of waiting) {
          reader(stamps && this.#times(stamps[2 * slot.index] ?? 0n, stamps[2 * slot.index + 1] ?? 0n));
        }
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

  #times(begin: bigint, end: bigint): [number, number] | 'impossible' {
    if (begin === 0n || end < begin) return 'impossible';
    this.#first ??= begin;
    const times: [number, number] = [Number(begin - this.#first), Number(end - this.#first)];
    this.#step = gcd(gcd(times[0], this.#step), times[1] - times[0]);
    this.#readings++;
    return times;
  }
}
