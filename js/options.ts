import type { Progress } from './generated/types.js';
import type { KernelSpec } from './spec.js';

export interface ProfilerOptions {
  /** Whether the tab is out of sight. The default reads `document.hidden`, which a worker cannot. */
  isHidden?: () => boolean;
  /** The `memoryBudgetBytes` of every run that gives none. */
  memoryBudgetBytes?: number;
}

export interface RunOptions {
  /** Called before each step and after the last, with everything measured so far. */
  onProgress?: (progress: Progress) => void;
  /** Ends the run at its next wait. It then rejects with the code `cancelled` and the partial report. */
  signal?: AbortSignal;
  /** The most GPU memory to hold at once, from 32 MiB. The default is a cautious one for the kind of device. */
  memoryBudgetBytes?: number;
}

export interface DeviceOptions extends RunOptions {
  /** `quick` by default. */
  preset?: 'quick' | 'full';
  /** Measures only the cases whose ids hold this text. `*` stands for any text, and commas part choices. */
  only?: string;
  /** Afterward, keeps the GPU busy for this many seconds, from 1 to 1,800, to find the speed at which it settles. */
  sustainSeconds?: number;
}

/** `[M, N, K]`: output rows, activation columns and input length. */
export type Dimensions = readonly [number, number, number];

/** Rows of K floats, or a tensor in a GGUF or safetensors file. `tensor` may be left out if there is one matrix. */
export type Weights = Float32Array | { file: Blob; tensor?: string };

export interface QuantOptions extends RunOptions, Pick<DeviceOptions, 'only'> {
  /** Names in any letter case. The default is every format. */
  formats?: readonly string[];
  /** The default is the tensor's own shape, or else one that suits the device. */
  dimensions?: Dimensions;
  /** Further shapes to measure in the same run. */
  shapes?: readonly Dimensions[];
  /** The weights whose error is reported. The default is seeded weights with a real model's tails. */
  weights?: Weights;
  /** The largest error of the product that a recommended format may have, from 0 to 1. The default is 0.1. */
  errorBudget?: number;
}

export interface TuneOptions extends RunOptions, Pick<DeviceOptions, 'only'> {
  /** Runs the kernel even if one launch looks long enough to trip the system's GPU watchdog. */
  force?: boolean;
}

export interface KernelOptions extends TuneOptions {
  /** An older kernel, to be timed in turns with this one and compared. */
  against?: KernelSpec;
  /** The least change against it that counts, as a share from 0 to 1. The default is 0.05. */
  threshold?: number;
}
