// Cuts the app's time into frames. What an app repeats is known only once it has run for a while, so one
// series of frames is kept for each kind of boundary, and the one that fits best is reported.

import type { CapturedFrame, CapturedFrames, FrameKind } from '../generated/types.js';
import { MOST } from './limits.js';

/** In order of preference. An app that draws and also reads back, for example, repeats animation frames. */
const KINDS = ['animation', 'readback', 'wait', 'task'] as const satisfies FrameKind[];
const FEWEST_FRAMES = 2;
/** A series with fewer frames than this may be only the checks at the start and the end of a long loop. */
const CONVINCING_FRAMES = 8;
/** Such a series is passed over if another has this many times as many frames. */
const FINER_BY = 50;

class Series {
  readonly list: CapturedFrame[] = [];
  count = 0;
  /** The number of passes in the frames that have ended. */
  passes = 0;
  open: CapturedFrame | undefined;
  /** Whether the app has done work since the last boundary. Without any, the next boundary ends no frame. */
  worked = false;

  constructor(readonly kind: FrameKind) {}
}

const emptyFrame = (startMs: number): CapturedFrame => ({
  startMs,
  durationMs: 0,
  scriptMs: 0,
  waitMs: 0,
  gpuMs: 0,
  compileMs: 0,
  uploadMs: 0,
  uploadBytes: 0,
  pipelines: 0,
  dispatches: 0,
  passes: 0,
  timedPasses: 0,
  addedPasses: 0,
  liveBytes: 0,
});

export class Frames {
  /** The frames under way, one for each series. The array is replaced at a boundary, so it may be kept. */
  open: readonly CapturedFrame[] = [];
  /** The number of boundaries so far, of any kind. */
  boundaries = 0;
  readonly refreshGapsMs: number[] = [];
  #series = KINDS.map((kind) => new Series(kind));

  /** `onBoundary` is called at each boundary of the series that fits best so far. */
  constructor(
    readonly liveBytes: () => number,
    readonly onBoundary: () => void,
  ) {}

  get count(): number {
    return this.#best()?.count ?? 0;
  }

  get animationFrame(): CapturedFrame | undefined {
    return this.#of('animation').open;
  }

  add(field: keyof CapturedFrame, amount: number): void {
    for (const frame of this.open) frame[field] += amount;
  }

  /** Notes that the app submitted a pass. */
  computed(): void {
    for (const series of this.#series) series.worked ||= series.kind !== 'animation';
  }

  /** Notes that the app submitted work from an animation frame's callback, or drew to a canvas. */
  drew(): void {
    this.#of('animation').worked = true;
  }

  boundary(kind: FrameKind, atMs: number): void {
    const series = this.#of(kind);
    const { open, worked } = series;
    // An animation's work follows its boundary, so its first frame starts afresh until there is some.
    if (!worked && !(kind === 'animation' && series.count === 0)) return;
    if (open && worked) {
      open.durationMs = atMs - open.startMs;
      open.liveBytes = this.liveBytes();
      series.count++;
      series.passes += open.passes;
      if (series.list.length < MOST.frames) series.list.push(open);
    }
    series.open = emptyFrame(atMs);
    series.worked = false;
    this.open = this.#series.flatMap((each) => each.open ?? []);
    if (!worked) return;
    this.boundaries++;
    if ((this.#best() ?? series) === series) this.onBoundary();
  }

  discard(): void {
    this.#series = KINDS.map((kind) => new Series(kind));
    this.open = [];
    this.boundaries = 0;
  }

  /** Returns the frames that have ended. The times of their passes may still be added afterwards. */
  finish(): CapturedFrames | undefined {
    const best = this.#best();
    return (
      best && { kind: best.kind, count: best.count, list: [...best.list], refreshGapsMs: this.refreshGapsMs }
    );
  }

  #of(kind: FrameKind): Series {
    return this.#series[KINDS.indexOf(kind)] as Series;
  }

  /** The first series that repeats, and that holds at least half as many passes as any other. */
  #best(): Series | undefined {
    const repeating = this.#series.filter(({ count }) => count >= FEWEST_FRAMES);
    const finest = Math.max(...repeating.map(({ count }) => count));
    const convincing = repeating.filter(
      ({ count }) => count >= CONVINCING_FRAMES || count * FINER_BY > finest,
    );
    const mostPasses = Math.max(...convincing.map(({ passes }) => passes));
    return convincing.find(({ passes }) => 2 * passes >= mostPasses);
  }
}
