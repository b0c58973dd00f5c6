// Reads models' headers. It needs no GPU, and so also works in Node.

import { expect, failure } from '../errors.js';
import type { Report } from '../generated/types.js';
import { plain, plainOptions } from '../plain.js';
import { withWasm } from '../wasm.js';
import type { StandIn } from './engine-types.js';
import { hubSetting } from './fetching.js';
import { readFiles, type ReadFile } from './files.js';
import { inputsOf } from './inputs.js';
import type { InspectOptions, ModelInput, StandInOptions } from './options.js';
import { standInOf } from './stand-in.js';

/** The size of models, and whether they fit, from their files' headers. Its figures are in `analysis.models`. */
export async function inspectModel(input: ModelInput, options: InspectOptions = {}): Promise<Report> {
  const [models, question] = await readModels(input, options);
  return withWasm((wasm) => wasm.inspectModels(models, question) as Report);
}

/**
 * Makes files with the real headers of some models and random weights, whose bytes are made as they are read. The
 * input may end with its header. It needs no GPU, and also works in Node.
 */
export async function standIn(
  input: Exclude<ModelInput, Report>,
  options: StandInOptions = {},
): Promise<StandIn> {
  const [, , files] = await readModels(input, options);
  return standInOf(files, options.signal);
}

/** @internal The models' facts and the options that are Rust's, both as plain data, and the files if any were read. */
export async function readModels(
  input: ModelInput,
  options: InspectOptions,
): Promise<[unknown, unknown, ReadFile[]?]> {
  expect(typeof options === 'object' && options !== null, 'The options must be an object.');
  const { headers, hfToken, signal, ...rest } = options;
  expect(signal === undefined || signal instanceof AbortSignal, 'signal must be an AbortSignal.');
  const question = plainOptions(rest);
  await withWasm((wasm) => wasm.checkModelOptions(question));

  if (typeof input === 'object' && input !== null && 'schemaVersion' in input) {
    expect(Array.isArray(input.model?.headers), 'This report is not about a model.');
    return [plain(input.model.headers, 'The report'), question];
  }
  const files = await locate(input, { headers, hfToken, signal });
  return [await withWasm((wasm) => wasm.joinModelFiles(files.map(({ file }) => file))), question, files];
}

/** Finds and reads the file that starts each model, and every GGUF shard. */
async function locate(
  input: Exclude<ModelInput, Report>,
  { headers, hfToken = hubSetting('HF_TOKEN'), signal }: StandInOptions,
): Promise<ReadFile[]> {
  // The message leaves the value out, because it is a secret.
  const isToken = hfToken === undefined || (typeof hfToken === 'string' && /^\s*[!-~]*\s*$/.test(hfToken));
  expect(isToken, 'The Hugging Face token must be one word of plain characters.');
  const several = typeof input === 'object' && input !== null && Symbol.iterator in input;
  const sources: unknown[] = several && !ArrayBuffer.isView(input) ? [...input] : [input];
  const fetching = { headers: headersOf(headers), hfToken: hfToken?.trim(), signal };
  return readFiles(await inputsOf(sources, fetching), signal);
}

function headersOf(given: HeadersInit | undefined): Headers {
  try {
    return new Headers(given);
  } catch (cause) {
    // The platform's message would repeat the value, which may be a secret.
    throw failure('bad-input', 'headers must hold valid HTTP header names and values.', cause);
  }
}
