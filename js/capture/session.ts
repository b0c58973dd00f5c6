// The state that the parts of the recorder share.

import type { CapturedBinding, CapturedDevice, Environment } from '../generated/types.js';
import { Catalog, type PipelineFacts } from './catalog.js';
import { DebugGroups } from './debug-groups.js';
import { Frames } from './frames.js';
import { Hooks } from './hooks.js';
import { MemoryTotals, type Allocation, type DeviceMemory } from './memory.js';
import { Problems } from './problems.js';
import { QuerySetCounts } from './query-sets.js';
import { Sampler } from './sampler.js';
import type { Snapshots } from './snapshots.js';
import { AppThread } from './thread.js';
import type { DeviceTimestamps } from './timestamps.js';
import { Timeline } from './timeline.js';

export interface WatchedDevice {
  index: number;
  record: CapturedDevice;
  deviceTimestamps: DeviceTimestamps;
  memory: DeviceMemory;
}

export interface BufferFacts {
  allocation: Allocation;
  bytes: number;
  uniform: boolean;
  /** Whether it can be copied from. */
  readable: boolean;
  /**
   * For a uniform or a small buffer, `written` is a hash of its contents and `start` holds its first bytes.
   */
  written: number;
  start?: Uint8Array;
  /** Bytes mapped for writing, which are uploaded when it is unmapped. */
  mappedBytes: number;
}

export interface BoundBuffer {
  buffer: GPUBuffer;
  facts: BufferFacts;
  offset: number;
  /** The binding's index among its group's dynamic offsets. */
  dynamic?: number;
}

export interface GroupFacts {
  entries: { record: Omit<CapturedBinding, 'group'>; bound?: BoundBuffer; resource?: object }[];
  /** The sizes and formats, as text to compare. */
  sizes: string;
  uniforms: BufferFacts[];
}

export interface RecorderListener {
  onFirstDevice(): void;
  /** Called between one frame or step and the next. */
  onFrame(): void;
}

/** Facts about the app's objects are held weakly, and go when the objects do. */
export class Session {
  readonly hooks = new Hooks();
  readonly #origin = performance.now();
  /** Milliseconds since the capture began. */
  readonly now = (): number => performance.now() - this.#origin;
  readonly sampler = new Sampler(this.now);
  readonly frames: Frames = new Frames(
    () => this.memoryTotals.liveBytes,
    () => {
      this.sampler.frameBegins();
      this.listener?.onFrame();
    },
  );
  readonly thread = new AppThread(this.frames, this.now);
  readonly timeline = new Timeline(this.now, this.frames, this.thread);
  readonly memoryTotals = new MemoryTotals(this.now, () => this.frames.boundaries);
  readonly problems = new Problems(this.hooks);
  readonly debugGroups = new DebugGroups();
  readonly querySets = new QuerySetCounts();
  /** The number of calls of `discard`. A pass that was submitted before the last one is not counted. */
  discards = 0;
  readonly catalog = new Catalog();
  readonly splitting = { addedPasses: 0, gapNs: 0, hostMs: 0 };
  readonly passes = { untimed: 0, rejected: 0 };
  environment: Environment | undefined;
  /** This is set when the app's data is copied for replays. */
  snapshots: Snapshots | undefined;
  readonly records: CapturedDevice[] = [];
  readonly open = new Set<WatchedDevice>();
  readonly devices = new WeakMap<GPUDevice | GPUQueue, WatchedDevice>();
  readonly buffers = new WeakMap<GPUBuffer, BufferFacts>();
  readonly groups = new WeakMap<GPUBindGroup, GroupFacts>();
  readonly pipelines = new WeakMap<GPUComputePipeline, PipelineFacts>();
  /** For a render pipeline, the label of its shader, which names it if it has none itself. */
  readonly renderShaders = new WeakMap<GPURenderPipeline, string>();
  readonly canvasTextures = new WeakSet<GPUTexture>();

  constructor(
    readonly detailed: boolean,
    readonly listener?: RecorderListener,
  ) {}

  /** Forgets what the app has done so far. Its problems, and the memory that it still holds, are kept. */
  discard(): void {
    this.discards++;
    for (const part of [this.frames, this.timeline, this.memoryTotals, this.catalog, this.debugGroups])
      part.discard();
    this.sampler.restart();
    this.snapshots?.discard();
    Object.assign(this.splitting, { addedPasses: 0, gapNs: 0, hostMs: 0 });
    Object.assign(this.passes, { untimed: 0, rejected: 0 });
  }
}
