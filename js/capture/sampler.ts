// Chooses the frames in which a default capture splits passes to time their kernels. Each added pass is paid
// for from an allowance that grows with time, so an app with few dispatches is split in every frame, and one
// with hundreds in only a few.

/** An added pass costs about 30 µs in all, so this rate slows an app by about 2%. */
const PASSES_PER_MS = 0.65;
/** The allowance at the start. With the debt, it covers the whole of an app that runs only a few steps. */
const FIRST_PASSES = 2048;
/** An idle app saves up no more than this, so that its next frames are not all split. */
const MOST_SAVED = 256;
/** A frame that has begun to be split is split to its end, unless that takes the debt past this. */
const MOST_DEBT = 4096;

export class Sampler {
  /** Whether passes are being split now. */
  active = true;
  #allowance = FIRST_PASSES;
  #refilledMs = 0;

  constructor(readonly now: () => number) {}

  frameBegins(): void {
    this.active = this.#refill() >= 0;
  }

  /** An app that has no frames is split again once it has saved all that it can. */
  passBegins(): void {
    this.active ||= this.#refill() >= MOST_SAVED;
  }

  spend(): void {
    if (this.active && --this.#allowance < -MOST_DEBT) this.active = false;
  }

  restart(): void {
    [this.active, this.#allowance] = [true, FIRST_PASSES];
  }

  #refill(): number {
    const nowMs = this.now();
    const refilled = Math.min(this.#allowance + (nowMs - this.#refilledMs) * PASSES_PER_MS, MOST_SAVED);
    this.#refilledMs = nowMs;
    return (this.#allowance = Math.max(this.#allowance, refilled));
  }
}
