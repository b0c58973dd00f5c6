// Adds up the memory of the app's buffers and textures by label.

import type { MemoryPoint, ResourceGroup } from '../generated/types.js';
import { MOST, OTHERS, labelOf } from './limits.js';

/** One device's share of each group. All of it is released when the device is destroyed or lost. */
export type DeviceMemory = Map<ResourceGroup, { count: number; bytes: number }>;

/** One buffer or texture in the totals. Once it or its device is freed, neither method does anything. */
export interface Allocation {
  free(): void;
  relabel(label: string): void;
}

export class MemoryTotals {
  readonly groups = new Map<string, ResourceGroup>();
  points: MemoryPoint[] = [];
  droppedLabels = 0;
  liveBytes = 0;
  /** For each group, the number of frame boundaries that had passed when its peak last rose. */
  readonly #lastRise = new Map<ResourceGroup, number>();
  /**
   * Changes within a period of this length share one point. The period doubles whenever there are too many
   * points.
   */
  #stretchMs = 0.25;

  constructor(
    readonly now: () => number,
    readonly boundaries: () => number,
  ) {}

  allocate(memory: DeviceMemory, texture: boolean, label: unknown, bytes: number): Allocation {
    let place = this.#join(memory, this.#group(texture, labelOf(label)), bytes);
    let freed = false;
    const leave = () => {
      const { group, held } = place;
      if (freed || memory.get(group) !== held) return false;
      held.count--;
      held.bytes -= bytes;
      this.#change(group, -1, -bytes);
      return true;
    };
    return {
      free: () => void (leave(), (freed = true)),
      relabel: (later) => {
        const [{ group, before }, next] = [place, this.#group(texture, labelOf(later))];
        if (next === group || !leave()) return;
        // A label is usually set right after creation. The first group is then left as if it had never held it.
        if (group.createdCount === before.createdCount + 1) {
          const { peakBytes, grownBytes, grownFrames } = before;
          Object.assign(group, { peakBytes, grownBytes, grownFrames });
        }
        group.createdCount--;
        group.createdBytes -= bytes;
        place = this.#join(memory, next, bytes);
      },
    };
  }

  /** Forgets all but the memory that is held now. */
  discard(): void {
    for (const group of this.groups.values()) {
      const { liveCount: createdCount, liveBytes } = group;
      const sizes = { createdBytes: liveBytes, peakBytes: liveBytes, grownBytes: 0, grownFrames: 0 };
      Object.assign(group, { createdCount, ...sizes });
    }
    this.#lastRise.clear();
    this.points = [{ atMs: this.now(), liveBytes: this.liveBytes, peakBytes: this.liveBytes }];
  }

  release(memory: DeviceMemory): void {
    memory.forEach(({ count, bytes }, group) => this.#change(group, -count, -bytes));
    memory.clear();
  }

  #join(memory: DeviceMemory, group: ResourceGroup, bytes: number) {
    const { createdCount, peakBytes, grownBytes, grownFrames } = group;
    const held = memory.get(group) ?? { count: 0, bytes: 0 };
    memory.set(group, held);
    held.count++;
    held.bytes += bytes;
    group.createdCount++;
    group.createdBytes += bytes;
    this.#change(group, 1, bytes);
    return { group, held, before: { createdCount, peakBytes, grownBytes, grownFrames } };
  }

  #group(texture: boolean, label: string): ResourceGroup {
    const key = `${Number(texture)}${label}`;
    let group = this.groups.get(key);
    if (group) return group;
    if (this.groups.size >= MOST.labels && label !== OTHERS) {
      this.droppedLabels++;
      return this.#group(texture, OTHERS);
    }
    group = { label, texture, createdCount: 0, createdBytes: 0, liveCount: 0, liveBytes: 0, peakBytes: 0 };
    this.groups.set(key, group);
    return group;
  }

  #change(group: ResourceGroup, count: number, bytes: number): void {
    group.liveCount += count;
    group.liveBytes += bytes;
    const [rise, boundaries] = [group.liveBytes - group.peakBytes, this.boundaries()];
    if (rise > 0 && boundaries > 0) {
      group.grownBytes = (group.grownBytes ?? 0) + rise;
      if (this.#lastRise.get(group) !== boundaries) group.grownFrames = (group.grownFrames ?? 0) + 1;
      this.#lastRise.set(group, boundaries);
    }
    group.peakBytes = Math.max(group.peakBytes, group.liveBytes);
    this.liveBytes += bytes;
    this.#plot({ atMs: this.now(), liveBytes: this.liveBytes, peakBytes: this.liveBytes });
    while (this.points.length > MOST.memoryPoints) {
      this.#stretchMs *= 2;
      this.points.splice(0).forEach((point) => this.#plot(point));
    }
  }

  #plot(point: MemoryPoint): void {
    const last = this.points.at(-1);
    if (last && Math.floor(last.atMs / this.#stretchMs) === Math.floor(point.atMs / this.#stretchMs)) {
      point.peakBytes = Math.max(point.peakBytes, last.peakBytes);
      this.points.pop();
    }
    this.points.push(point);
  }
}
