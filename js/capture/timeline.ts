// Records what happened when. The totals cover the whole capture, but single events are kept only up to a
// limit.

import type { Activity, ActivityTotal, CapturedEvent, GpuPlace } from '../generated/types.js';
import { MOST, labelOf } from './limits.js';

interface ActivityState {
  total: ActivityTotal;
  open: number;
  since: number;
}

export class Timeline {
  readonly events: CapturedEvent[] = [];
  dropped = 0;
  #active: [number, number] | undefined;
  readonly #origin = performance.now();
  readonly #kinds = new Map<Activity, ActivityState>();

  /** Milliseconds since the capture began. */
  readonly now = (): number => performance.now() - this.#origin;

  /** Records a call that began at `startMs` and has just returned. */
  call(kind: Activity, label: unknown, startMs: number, bytes?: number): void {
    const durationMs = this.now() - startMs;
    this.#count(kind, bytes).total.busyMs += durationMs;
    this.#widen(startMs, startMs + durationMs);
    this.#keep({ kind, label: labelOf(label), startMs, durationMs, bytes });
  }

  /** Begins an activity that may overlap others of its kind, and returns the function that ends it. */
  begin(kind: Activity, label: unknown, bytes?: number): () => void {
    const [running, startMs] = [this.#count(kind, bytes), this.now()];
    if (running.open++ === 0) running.since = startMs;
    this.#widen(startMs, startMs);
    return () => {
      const endMs = this.now();
      if (--running.open === 0) running.total.busyMs += endMs - running.since;
      this.#widen(startMs, endMs);
      this.#keep({ kind, label: labelOf(label), startMs, durationMs: endMs - startMs, bytes });
    };
  }

  pass(label: string, submittedMs: number, durationMs: number, gpu: GpuPlace): void {
    this.#count('gpu').total.busyMs += durationMs;
    this.#keep({ kind: 'gpu', label, startMs: submittedMs, durationMs, gpu });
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
