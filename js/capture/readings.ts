// Makes sense of the timestamps that one readback brings: passes that overlap, and a clock that has jumped.

/** The two clocks may disagree by this much through rounding alone. */
const JUMP_MS = 4;

export interface Reading {
  /** Times count from the device's first timestamp. */
  beginNs: number;
  endNs: number;
  /** The part of the pass's time that is not counted for another pass. */
  ownNs: number;
  submittedMs: number;
  /** The number of times that the device's clock had jumped before this reading. */
  clock: number;
}

/**
 * Sets `ownNs` so that the passes add up to the time during which any of them ran. On Apple's GPUs the passes
 * of a submit start together and end in turn, so time that several share goes to the one that ends first.
 */
export function shareOverlaps(readings: Reading[]): void {
  const covered: [beginNs: number, endNs: number][] = [];
  for (const reading of readings.toSorted((a, b) => a.endNs - b.endNs)) {
    let beginNs = reading.beginNs;
    reading.ownNs = reading.endNs - beginNs;
    for (let last = covered.at(-1); last && last[1] > reading.beginNs; last = covered.at(-1)) {
      reading.ownNs -= last[1] - Math.max(last[0], reading.beginNs);
      beginNs = Math.min(beginNs, last[0]);
      covered.pop();
    }
    covered.push([beginNs, reading.endNs]);
  }
}

/**
 * Notices when a device's clock jumps between readbacks, as Chrome's does on macOS. No pass begins before its
 * submit or ends after it is read, which bounds the offset between the GPU's clock and the page's. When no one
 * offset fits both this readback and those before it, the clock has jumped.
 */
export class ClockJumps {
  #count = 0;
  #leastMs = -Infinity;
  #mostMs = Infinity;

  mark(readings: Reading[], readMs: number): void {
    let [leastMs, mostMs] = [-Infinity, Infinity];
    for (const { submittedMs, beginNs, endNs } of readings) {
      leastMs = Math.max(leastMs, submittedMs - beginNs / 1e6);
      mostMs = Math.min(mostMs, readMs - endNs / 1e6);
    }
    const jumped = leastMs > this.#mostMs + JUMP_MS || mostMs < this.#leastMs - JUMP_MS;
    if (jumped) this.#count++;
    this.#leastMs = jumped ? leastMs : Math.max(leastMs, this.#leastMs);
    this.#mostMs = jumped ? mostMs : Math.min(mostMs, this.#mostMs);
    for (const reading of readings) reading.clock = this.#count;
  }
}
