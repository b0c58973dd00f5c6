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
interface Sheet {
  querySet: GPUQuerySet;
  used: number;
  /**
   * The number of slots that encoders use and have not submitted. Destroying the set would make those submits
   * fail.
   */
  unsubmitted: number;
  waiting: { slot: Slot; reader: Reader }[];
  /** This buffer receives copies of the app's own timestamps. */
  borrowed?: GPUBuffer;
}

export interface Slot {
  sheet: Sheet;
  index: number;
  borrowed: boolean;
}

function gcd(a: number, b: number): number {
  return b === 0 ? Math.abs(a) : gcd(b, a % b);
}

export class Stopwatch {
  readonly #reads = new Set<Promise<void>>();
  readonly #due = new Set<Sheet>();
  #sheet: Sheet | undefined;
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

  claim(borrowed = false): Slot | undefined {
    if (!this.enabled || this.#unread >= MOST.unreadPasses) return undefined;
    if (!this.#sheet || this.#sheet.used === SLOTS) {
      const previous = this.#sheet;
      const querySet = this.#own(() => this.device.createQuerySet({ type: 'timestamp', count: 2 * SLOTS }));
      this.#sheet = { querySet, used: 0, unsubmitted: 0, waiting: [] };
      if (previous) this.#retire(previous);
    }
    this.#unread++;
    this.#sheet.unsubmitted++;
    return { sheet: this.#sheet, index: this.#sheet.used++, borrowed };
  }

  writes({ sheet: { querySet }, index }: Slot): GPUComputePassTimestampWrites {
    return { querySet, beginningOfPassWriteIndex: 2 * index, endOfPassWriteIndex: 2 * index + 1 };
  }

  /** Copies the app's own timestamps into a slot. A pass can write only one pair, so we cannot add ours. */
  borrow(encoder: GPUCommandEncoder, { sheet, index }: Slot, querySet: GPUQuerySet, queries: number[]): void {
    const target = (sheet.borrowed ??= this.buffer(SLOTS * SLOT_BYTES, USAGE.copySource | USAGE.copyTarget));
    const scratch = this.#scratchBuffer();
    queries.forEach((query, side) => {
      encoder.resolveQuerySet(querySet, query, 1, scratch, side * RESOLVE_ALIGNMENT);
      encoder.copyBufferToBuffer(scratch, side * RESOLVE_ALIGNMENT, target, index * SLOT_BYTES + side * 8, 8);
    });
  }

  submitted(slot: Slot, reader: Reader): void {
    slot.sheet.unsubmitted--;
    slot.sheet.waiting.push({ slot, reader });
    this.#due.add(slot.sheet);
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
    const sheet = this.#sheet;
    this.#sheet = undefined;
    this.hooks.quietly(() => {
      this.#flush();
      if (sheet) this.#retire(sheet);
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
  #retire(sheet: Sheet): void {
    if (sheet === this.#sheet || sheet.unsubmitted > 0 || this.#due.has(sheet)) return;
    sheet.querySet.destroy();
    sheet.borrowed?.destroy();
  }

  #flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const sheet of this.#due) {
      this.#due.delete(sheet);
      const waiting = sheet.waiting.splice(0);
      const readable = this.buffer(sheet.used * SLOT_BYTES, USAGE.mapRead | USAGE.copyTarget);
      const slots = waiting.map(({ slot }) => slot);
      this.#own(() => this.#resolve(sheet, slots, readable));
      this.#retire(sheet);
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
  #resolve(sheet: Sheet, slots: Slot[], readable: GPUBuffer): void {
    const [encoder, scratch] = [this.device.createCommandEncoder(), this.#scratchBuffer()];
    const runs: { first: number; count: number; borrowed: boolean }[] = [];
    for (const { index, borrowed } of slots.sort((a, b) => a.index - b.index)) {
      const run = runs.at(-1);
      if (run && run.first + run.count === index && run.borrowed === borrowed) run.count++;
      else runs.push({ first: index, count: 1, borrowed });
    }
    for (const { first, count, borrowed } of runs) {
      const [offset, bytes] = [first * SLOT_BYTES, count * SLOT_BYTES];
      if (!borrowed) {
        encoder.resolveQuerySet(sheet.querySet, 2 * first, 2 * count, scratch, 0);
        encoder.copyBufferToBuffer(scratch, 0, readable, offset, bytes);
      } else if (sheet.borrowed) {
        encoder.copyBufferToBuffer(sheet.borrowed, offset, readable, offset, bytes);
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
