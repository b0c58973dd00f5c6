import type { Report } from '../generated/types.js';
import type { DeviceOptions, RunOptions } from '../options.js';
import type { ModelEngine, StandInFile } from './engine-types.js';

/**
 * A GGUF, ONNX or safetensors file, a safetensors index or a `config.json`. A string is a URL, or in Node a path
 * unless it starts with `http://` or `https://`. A Hugging Face repository's name or link stands for its variants.
 */
export type ModelSource = string | URL | Blob | StandInFile;

/**
 * One file, several models' files or a model's shards. A URL or a path brings in the files that go with it.
 * An earlier report stands for the files that it was made from, which are then not read again.
 */
export type ModelInput = ModelSource | Iterable<ModelSource> | Report;

export interface InspectOptions {
  /** Tokens in the KV cache. The default is 4096. */
  context?: number;
  /** The format of the KV cache, such as `Q8_0`. The default is `F16`. */
  kvType?: string;
  /** Bytes that weights, cache and working buffers may take together. Browsers do not tell what is free. */
  memoryBudget?: number;
  /** The least decoding speed. An upper bound can rule a model out, but only an engine can show that it is met. */
  minTokensPerSec?: number;
  /** The speed of the connection in megabits a second, for the time of a download. The default is 100. */
  downloadMbps?: number;
  /** Lets a file be chosen over others although the error of its weight formats is not known. */
  allowUnknownQuality?: boolean;
  /** Sent to the host of each link, and not to another that it redirects to. No report holds them. */
  headers?: HeadersInit;
  /** Opens gated models, and is sent to Hugging Face alone. In Node, the default is the variable `HF_TOKEN`. */
  hfToken?: string;
  /** Ends the reading. The call then rejects with the code `cancelled`. */
  signal?: AbortSignal;
}

export type StandInOptions = Pick<InspectOptions, 'headers' | 'hfToken' | 'signal'>;

export interface ModelOptions
  extends Omit<InspectOptions, 'signal'>, RunOptions, Pick<DeviceOptions, 'only'> {
  /** Allocates and fills as much GPU memory as each model needs, then frees it. Other tabs may lose theirs. */
  trialAllocation?: boolean;
  /** Also runs all of a token's matrix products in order, which holds as much memory as they read. */
  trialRun?: boolean;
  /** Also has this engine run a stand-in of each model, and reports what it did in `analysis.models[].engine`. */
  engine?: ModelEngine;
  /** The deadline of the engine's load, and of each request. The default is 60 s, and 20 s more for each GB. */
  engineTimeoutMs?: number;
}
