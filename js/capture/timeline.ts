// Records what happened when. The totals cover the whole capture, but single events are kept only up to a
// limit.

import type { Activity, ActivityTotal, CapturedEvent, GpuPlace } from '../generated/types.js';
import type { Frames } from './frames.js';
import { MOST, labelOf } from './limits.js';
import type { AppThread } from './thread.js';

interface ActivityState {
  total: ActivityTotal;
  open: number;
  since: number;
}

export class Timeline {
  readonly events: CapturedEvent[] = [];
  dropped = 0;
  #active: [number, number] | undefined;
  #discardedMs = 0;
  readonly #kinds = new Map<Activity, ActivityState>();

  constructor(
    readonly now: () => number,
    readonly frames: Frames,
    readonly thread: AppThread,
  ) {}

  /** Records a call that began at `startMs` and has just returned. */
  call(
    kind: 'shader' | 'pipeline' | 'upload' | 'submit',
    label: unknown,
    startMs: number,
    bytes?: number,
  ): void {
    const durationMs = this.now() - startMs;
    this.thread.called(startMs);
    if (kind === 'pipeline') this.frames.add('pipelines', 1);
    if (kind === 'upload') this.frames.add('uploadBytes', bytes ?? 0);
    if (kind !== 'submit') this.frames.add(kind === 'upload' ? 'uploadMs' : 'compileMs', durationMs);
    this.#count(kind, bytes).total.busyMs += durationMs;
    this.#widen(startMs, startMs + durationMs);
    this.#keep({ kind, label: labelOf(label), startMs, durationMs, bytes });
  }

  /** Begins an activity that may overlap others of its kind, and returns the function that ends it. */
  begin(kind: 'compile' | 'readback' | 'wait', label: unknown, bytes?: number): () => void {
    const [running, begunMs] = [this.#count(kind, bytes), this.now()];
    const pending = kind === 'compile' ? 'compiles' : 'waits';
    if (running.open++ === 0) running.since = begunMs;
    this.#widen(begunMs, begunMs);
    this.thread.called(begunMs);
    this.thread[pending]++;
    return () => {
      const [startMs, endMs] = [Math.max(begunMs, this.#discardedMs), this.now()];
      if (--running.open === 0) running.total.busyMs += endMs - running.since;
      this.#widen(startMs, endMs);
      this.#keep({ kind, label: labelOf(label), startMs, durationMs: endMs - startMs, bytes });
      this.thread.resumed(endMs);
      this.thread[pending]--;
      if (kind !== 'compile') this.frames.boundary(kind, endMs);
    };
  }

  /** `ownMs` is the part of the pass that no other pass is counted for. */
  pass(label: string, submittedMs: number, durationMs: number, ownMs: number, gpu: GpuPlace): void {
    this.#count('gpu').total.busyMs += ownMs;
    this.#keep({ kind: 'gpu', label, startMs: submittedMs, durationMs, gpu });
  }

  /** Forgets everything so far. What is under way is counted from now. */
  discard(): void {
    [this.events.length, this.dropped, this.#active, this.#discardedMs] = [0, 0, undefined, this.now()];
    for (const running of this.#kinds.values()) {
      Object.assign(running.total, { count: running.open, bytes: 0, busyMs: 0 });
      running.since = this.#discardedMs;
    }
  }

  /** Returns the totals. An activity that is still under way is counted until `endMs`. */
  totals(endMs: number): { activities: ActivityTotal[]; activeMs: [number, number] } {
    const activities = [...this.#kinds.values()].map(({ total, open, since }) => {
      if (open > 0) this.#widen(since, endMs);
      return { ...total, busyMs: total.busyMs + (open > 0 ? Math.max(endMs - since, 0) : 0) };
    });
    return { activities, activeMs: this.#active ?? [0, 0] };
  }

  #count(kind: Activity, bytes = 0): ActivityState {
    let running = this.#kinds.get(kind);
    if (!running) {
      running = { total: { kind, count: 0, bytes: 0, busyMs: 0 }, open: 0, since: 0 };
      this.#kinds.set(kind, running);
    }
    running.total.count++;
    running.total.bytes += bytes;
    return running;
  }

  #widen(startMs: number, endMs: number): void {
    this.#active ??= [startMs, endMs];
    this.#active[1] = Math.max(this.#active[1], endMs);
  }

  #keep(event: CapturedEvent): void {
    if (this.events.length < MOST.events) this.events.push(event);
    else this.dropped++;
  }
}
