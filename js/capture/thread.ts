// Follows what the app's thread does in each frame: whether it runs scripts, waits for the GPU, or idles.
//
// No browser reports this in a worker, so it is measured. When the thread is seen to run, a message is posted,
// which arrives once the thread is free again. A script that never calls WebGPU shows as a late timer.

import type { Frames } from './frames.js';
import type { Hooks } from './hooks.js';

/** Browsers allow a repeating timer no shorter than 4 ms. */
const TIMER_MS = 5;
/** On a busy machine an idle thread's timer can be this late, so less is no proof of a script. */
const LATE_MS = 12;
/** This many gaps between animation frames are enough to tell the display's rate. */
const REFRESH_GAPS = 120;
/** The recorder asks for this many animation frames itself, before the app's work can make them late. */
const OWN_ANIMATION_FRAMES = 16;

export class AppThread {
  /** The numbers of readbacks and other waits, and of compiles, that are under way. */
  waits = 0;
  compiles = 0;
  /** Whether the running task is an animation frame's callback. */
  animating = false;
  #running = false;
  #animationRequested = false;
  #lastAnimationMs: number | undefined;
  #lastRefreshMs: number | undefined;
  #countedMs = 0;
  #timerDueMs = Infinity;
  #timer: ReturnType<typeof setInterval> | undefined;
  #channel: MessageChannel | undefined;

  constructor(
    readonly frames: Frames,
    readonly now: () => number,
  ) {}

  /** Starts to measure. A thread that never opens a device is spared the timer. */
  start(hooks: Hooks): void {
    if (this.#channel) return;
    this.#channel = new MessageChannel();
    this.#channel.port1.onmessage = () => hooks.attempt(() => this.#taskEnded());
    this.#timer = setInterval(() => {
      this.#count(this.now(), LATE_MS);
      this.#expectTimer();
    }, TIMER_MS);
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#channel?.port1.close();
  }

  /** Notes a call by the app. Its script began earlier, so it has held up the timer if that is late at all. */
  called(atMs?: number): void {
    if (!this.#running) this.#run(atMs ?? this.now(), 0);
  }

  /** Notes that a script starts now, because a promise has settled or an animation frame has begun. */
  resumed(atMs: number): void {
    this.#run(atMs, LATE_MS);
  }

  watchAnimationFrames(hooks: Hooks): void {
    // Shared and service workers have no animation frames.
    if (!('requestAnimationFrame' in globalThis)) return;
    const request = requestAnimationFrame.bind(globalThis);
    const probe = (left: number) => {
      if (left > 0) request((frameMs) => hooks.attempt(() => (this.#refreshed(frameMs), probe(left - 1))));
    };
    hooks.attempt(() => probe(OWN_ANIMATION_FRAMES));
    hooks.watch({ prototype: globalThis as AnimationFrameProvider }, 'requestAnimationFrame', {
      before: (_, args) => {
        const [callback] = args;
        if (typeof callback !== 'function') return;
        this.#animationRequested = true;
        args[0] = (frameMs) => {
          hooks.attempt(() => this.#animate(frameMs));
          callback(frameMs);
        };
      },
    });
  }

  #refreshed(frameMs: number): void {
    const [gaps, lastMs] = [this.frames.refreshGapsMs, this.#lastRefreshMs ?? frameMs];
    if (frameMs > lastMs && gaps.length < REFRESH_GAPS) gaps.push(frameMs - lastMs);
    this.#lastRefreshMs = frameMs;
  }

  /** All the callbacks of one animation frame are given the same time. */
  #animate(frameMs: number): void {
    if (frameMs === this.#lastAnimationMs || !this.#channel) return;
    this.#lastAnimationMs = frameMs;
    this.#refreshed(frameMs);
    const nowMs = this.now();
    this.resumed(nowMs);
    this.#animationRequested = false;
    this.animating = true;
    this.frames.boundary('animation', nowMs);
  }

  #run(atMs: number, lateMs: number): void {
    this.#count(atMs, lateMs);
    if (this.#running || !this.#channel) return;
    this.#running = true;
    this.#channel.port2.postMessage(0);
  }

  #taskEnded(): void {
    this.#count(this.now(), LATE_MS);
    this.#running = this.animating = false;
    this.#expectTimer();
    this.frames.boundary('task', this.#countedMs);
  }

  /** A hidden page gets one timer a second, so its timer tells nothing. */
  #expectTimer(): void {
    this.#timerDueMs = globalThis.document?.hidden ? Infinity : this.#countedMs + TIMER_MS;
  }

  /** Adds the time since the last call to the open frames. */
  #count(untilMs: number, lateMs: number): void {
    const spanMs = untilMs - this.#countedMs;
    if (spanMs <= 0) return;
    const overdueMs = untilMs - this.#timerDueMs;
    const scriptMs = this.#running ? spanMs : overdueMs > lateMs ? Math.min(overdueMs, spanMs) : 0;
    this.#countedMs = untilMs;
    // An animation that has asked for its next frame is not held up by a readback that is still pending.
    const unblocked = this.#animationRequested ? this.frames.animationFrame : undefined;
    for (const frame of this.frames.open) {
      frame.scriptMs += scriptMs;
      if (this.waits > 0 && frame !== unblocked) frame.waitMs += spanMs - scriptMs;
      if (this.compiles > 0) frame.compileMs += spanMs;
    }
  }
}
