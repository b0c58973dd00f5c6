import type { Report } from '../generated/types.js';
import type { DeviceOptions, RunOptions } from '../options.js';

/** A GGUF file. A string is a URL, or in Node a path unless it starts with `http://` or `https://`. */
export type ModelSource = string | URL | Blob;

/**
 * One file, several models' files or a model's shards. A shard's URL or path brings in the others.
 * An earlier report stands for the files that it was made from, which are then not read again.
 */
export type ModelInput = ModelSource | Iterable<ModelSource> | Report;

export interface InspectOptions {
  /** Tokens in the KV cache. The default is 4096. */
  context?: number;
  /** The format of the KV cache, such as `Q8_0`. The default is `F16`. */
  kvType?: string;
  /** Bytes that weights and cache may take together. Browsers do not tell how much GPU memory is free. */
  memoryBudget?: number;
  /** Sent with each request, such as `Authorization` for a gated model. */
  headers?: HeadersInit;
  /** Ends the reading. The call then rejects with the code `cancelled`. */
  signal?: AbortSignal;
}

export interface ModelOptions
  extends Omit<InspectOptions, 'signal'>, RunOptions, Pick<DeviceOptions, 'only'> {
  /** The least decoding speed that a recommended model reaches, by portable kernels with the cache full. */
  minTokensPerSec?: number;
  /** Allocates and fills as much GPU memory as each model needs, then frees it. Other tabs may lose theirs. */
  trialAllocation?: boolean;
  /** Also runs all of a token's matrix products in order, which holds as much memory as they read. */
  trialRun?: boolean;
}
