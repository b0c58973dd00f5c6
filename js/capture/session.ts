// The state that the parts of the recorder share.

import type { CapturedBinding, CapturedDevice, Environment } from '../generated/types.js';
import { Catalog, type PipelineFacts } from './catalog.js';
import { Hooks } from './hooks.js';
import { MemoryTotals, type DeviceMemory } from './memory.js';
import type { DeviceTimestamps } from './timestamps.js';
import { Timeline } from './timeline.js';

export interface WatchedDevice {
  index: number;
  record: CapturedDevice;
  deviceTimestamps: DeviceTimestamps;
  memory: DeviceMemory;
}

export interface BufferFacts {
  free(): void;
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
  entries: { record: Omit<CapturedBinding, 'group'>; bound?: BoundBuffer }[];
  /** The sizes and formats, as text to compare. */
  sizes: string;
  uniforms: BufferFacts[];
}

/** Facts about the app's objects are held weakly, and go when the objects do. */
export class Session {
  readonly hooks = new Hooks();
  readonly timeline = new Timeline();
  readonly memoryTotals = new MemoryTotals(this.timeline.now);
  readonly catalog = new Catalog();
  readonly splitting = { addedPasses: 0, gapNs: 0, hostMs: 0 };
  readonly passes = { untimed: 0, rejected: 0 };
  environment: Environment | undefined;
  readonly records: CapturedDevice[] = [];
  readonly open = new Set<WatchedDevice>();
  readonly devices = new WeakMap<GPUDevice | GPUQueue, WatchedDevice>();
  readonly buffers = new WeakMap<GPUBuffer, BufferFacts>();
  readonly groups = new WeakMap<GPUBindGroup, GroupFacts>();
  readonly pipelines = new WeakMap<GPUComputePipeline, PipelineFacts>();

  constructor(readonly detailed: boolean) {}
}
