// Adds up the memory of the app's buffers and textures by label.

import type { MemoryPoint, ResourceGroup } from '../generated/types.js';
import { MOST, OTHERS, labelOf } from './limits.js';

/** One device's share of each group. All of it is released when the device is destroyed or lost. */
export type DeviceMemory = Map<ResourceGroup, { count: number; bytes: number }>;

export class MemoryTotals {
  readonly groups = new Map<string, ResourceGroup>();
  points: MemoryPoint[] = [];
  droppedLabels = 0;
  #live = 0;
  /**
   * Changes within a period of this length share one point. The period doubles whenever there are too many
   * points.
   */
  #stretchMs = 0.25;

  constructor(readonly now: () => number) {}

  /**
   * Counts a new resource, and returns a function that frees it. A second call of that function does nothing.
   */
  allocate(memory: DeviceMemory, texture: boolean, label: unknown, bytes: number): () => void {
    const group = this.#group(texture, labelOf(label));
    const held = memory.get(group) ?? { count: 0, bytes: 0 };
    memory.set(group, held);
    const change = (sign: number) => {
      held.count += sign;
      held.bytes += sign * bytes;
      this.#change(group, sign, sign * bytes);
    };
    group.createdCount++;
    group.createdBytes += bytes;
    change(1);
    let freed = false;
    return () => {
      if (!freed && memory.get(group) === held) change(-1);
      freed = true;
    };
  }

  release(memory: DeviceMemory): void {
    memory.forEach(({ count, bytes }, group) => this.#change(group, -count, -bytes));
    memory.clear();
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
    group.peakBytes = Math.max(group.peakBytes, group.liveBytes);
    this.#live += bytes;
    this.#plot({ atMs: this.now(), liveBytes: this.#live, peakBytes: this.#live });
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
