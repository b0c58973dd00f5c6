// Supplies the recorder's query sets without ever harming the app.
//
// A device may refuse a query set, and says so only later. A pass that names a refused set fails, and the
// app's whole submit with it, so sets are created ahead of time and handed out only once they are known to be
// good. Metal also has room for few sets, so the recorder gives its own up when the app needs the room.

import { MOST } from './limits.js';

/** A slot is the two queries of one pass, and a query set holds at most 4,096 queries. */
export const SLOTS = 2048;
/** Metal refuses a query set when this many are alive. */
const MOST_ALIVE = 32;
/** This many sets are kept ready at first. The number doubles whenever the app uses them all up at once. */
const FIRST_READY = 4;
const MOST_READY = MOST.unreadPasses / SLOTS;

/** Counts the timestamp query sets that are alive on all the devices of a thread. */
export class QuerySetCounts {
  app = 0;
  recorder = 0;

  /** Whether one more set could take the last room that the app has. Past the limit, there is no limit. */
  get full(): boolean {
    return this.app < MOST_ALIVE && this.app + this.recorder >= MOST_ALIVE;
  }
}

export class QuerySetSupply {
  readonly #ready: GPUQuerySet[] = [];
  /** The sets that the device has not yet accepted or refused. */
  readonly #checking = new Set<GPUQuerySet>();
  #wanted = FIRST_READY;
  #refused = false;
  #closed = false;

  constructor(
    readonly device: GPUDevice,
    readonly counts: QuerySetCounts,
  ) {}

  get hasReady(): boolean {
    return this.#ready.length > 0;
  }

  /** Returns a good set, if one is ready. */
  take(): GPUQuerySet | undefined {
    const querySet = this.#ready.shift();
    if (querySet && !this.hasReady) this.#wanted = Math.min(2 * this.#wanted, MOST_READY);
    void this.refill();
    return querySet;
  }

  /** Creates the sets that are missing, and resolves when the device has accepted or refused each. */
  async refill(): Promise<void> {
    const checks = [];
    while (this.#ready.length + this.#checking.size < this.#wanted) {
      if (this.#refused || this.#closed || this.counts.full) break;
      checks.push(this.#create());
    }
    await Promise.all(checks);
  }

  /** Lets `refill` try again after a refusal, now that the app has freed a set. */
  roomFreed(): void {
    this.#refused = false;
  }

  /** Destroys a set that is not in use, and returns whether there was one. */
  giveUpSpare(): boolean {
    const spare = [...this.#checking].pop() ?? this.#ready.pop();
    if (!spare) return false;
    this.#checking.delete(spare);
    this.destroy(spare);
    return true;
  }

  destroy(querySet: GPUQuerySet): void {
    this.counts.recorder--;
    querySet.destroy();
  }

  close(): void {
    this.#closed = true;
    while (this.giveUpSpare());
  }

  async #create(): Promise<void> {
    const { device } = this;
    const filters = ['validation', 'out-of-memory', 'internal'] as const;
    let querySet: GPUQuerySet | undefined;
    filters.forEach((filter) => device.pushErrorScope(filter));
    try {
      querySet = device.createQuerySet({ type: 'timestamp', count: 2 * SLOTS });
      this.counts.recorder++;
      this.#checking.add(querySet);
    } catch {
      this.#refused = true;
    }
    const errors = await Promise.all(filters.map(() => device.popErrorScope().catch(() => true)));
    this.#refused ||= errors.some(Boolean);
    if (!querySet || !this.#checking.delete(querySet)) return;
    if (errors.some(Boolean)) this.destroy(querySet);
    else this.#ready.push(querySet);
  }
}
