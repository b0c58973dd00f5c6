// One buffer on the app's device that holds its snapshots until the capture ends. Copies into it stay on the GPU,
// so they cost the app little.

import { MAP_READ, USAGE, type Hooks } from './hooks.js';

/** A range of the store. Its first word is 1 until the app's commands that fill it have run. */
export interface Region {
  start: number;
  bytes: number;
  /** Until then, the app's encoder may still write to it, so it can be neither reused nor destroyed. */
  submitted: boolean;
}

const MARK_BYTES = 4;
const ERROR_FILTERS = ['validation', 'out-of-memory'] as const;

export class SnapshotStore {
  readonly #regions = new Set<Region>();

  private constructor(
    readonly device: GPUDevice,
    readonly hooks: Hooks,
    readonly buffer: GPUBuffer,
  ) {}

  /**
   * Resolves to nothing if the device has no room. A copy into a buffer that could not be made would cost the app
   * its whole submit, so the store is not used until it is known to be sound.
   */
  static async open(device: GPUDevice, hooks: Hooks, bytes: number): Promise<SnapshotStore | undefined> {
    const size = Math.min(bytes, device.limits.maxBufferSize);
    const descriptor = { label: 'ridgepoint snapshots', size, usage: USAGE.copySource | USAGE.copyTarget };
    const [buffer, sound] = scoped(device, hooks, () => device.createBuffer(descriptor));
    return (await sound) ? new SnapshotStore(device, hooks, buffer) : undefined;
  }

  get isEmpty(): boolean {
    return this.#regions.size === 0;
  }

  /**
   * Finds room, if need be in place of some of `spare`, of which the earliest go first. Returns the new region
   * and those that it replaced.
   */
  claim(bytes: number, spare: Region[]): [Region, Region[]] | undefined {
    const staying = new Set([...this.#regions].sort((a, b) => a.start - b.start));
    let start = this.#gap(staying, bytes);
    for (const region of spare) {
      if (start === undefined && region.submitted && staying.delete(region))
        start = this.#gap(staying, bytes);
    }
    if (start === undefined) return undefined;
    const region = { start, bytes, submitted: false };
    const replaced = spare.filter(
      (each) => this.#regions.has(each) && each.start < start + bytes && start < each.start + each.bytes,
    );
    replaced.forEach((each) => this.release(each));
    this.#regions.add(region);
    this.device.queue.writeBuffer(this.buffer, start, Uint32Array.of(1));
    return [region, replaced];
  }

  release(region: Region): void {
    if (region.submitted) this.#regions.delete(region);
  }

  /** Adds the command that marks a region as filled. It does not run if the browser refuses the submit. */
  markFilled(encoder: GPUCommandEncoder, { start }: Region): void {
    encoder.clearBuffer(this.buffer, start, MARK_BYTES);
  }

  /** Frees the store, and calls `use` with each region that was filled. The bytes are valid only in that call. */
  async close(use: (region: Region, bytes: Uint8Array) => void): Promise<void> {
    const { device, hooks } = this;
    const regions = [...this.#regions].filter(({ submitted }) => submitted);
    const [copies, sound] = scoped(device, hooks, () => {
      const encoder = device.createCommandEncoder();
      const copies = regions.map((region) => {
        const usage = USAGE.mapRead | USAGE.copyTarget;
        const copy = device.createBuffer({ label: 'ridgepoint snapshot', size: region.bytes, usage });
        encoder.copyBufferToBuffer(this.buffer, region.start, copy, 0, region.bytes);
        return { region, copy };
      });
      device.queue.submit([encoder.finish()]);
      if (regions.length === this.#regions.size) this.buffer.destroy();
      return copies.map((each) => ({ ...each, mapped: each.copy.mapAsync(MAP_READ) }));
    });
    const read = async ({ region, copy, mapped }: (typeof copies)[number]) => {
      await mapped;
      const bytes = new Uint8Array(copy.getMappedRange());
      if ((await sound) && bytes[0] === 0) use(region, bytes);
    };
    await Promise.allSettled(copies.map((each) => read(each).finally(() => each.copy.destroy())));
  }

  /** The start of the first gap of this size between regions that are in order. */
  #gap(regions: Iterable<Region>, bytes: number): number | undefined {
    let start = 0;
    for (const region of regions) {
      if (region.start - start >= bytes) break;
      start = region.start + region.bytes;
    }
    return start + bytes <= this.buffer.size ? start : undefined;
  }
}

/** Keeps the errors of `work` from the app. The promise says whether there were none. */
function scoped<T>(device: GPUDevice, hooks: Hooks, work: () => T): [T, Promise<boolean>] {
  return hooks.quietly(() => {
    ERROR_FILTERS.forEach((filter) => device.pushErrorScope(filter));
    let result: T;
    let errors: Promise<unknown>[];
    try {
      result = work();
    } finally {
      errors = ERROR_FILTERS.map(() => device.popErrorScope().catch(() => true));
    }
    return [result, Promise.all(errors).then((found) => found.every((error) => !error))];
  });
}
