// Reads models' headers. It needs no GPU, and so also works in Node.

import { expect, failure, messageOf } from '../errors.js';
import type { Report } from '../generated/types.js';
import { plain, plainOptions } from '../plain.js';
import { withWasm } from '../wasm.js';
import type { InspectOptions, ModelInput } from './options.js';
import { namer, placeOf, shardsBeside, type Fetching, type Place } from './sources.js';

/** Above the shards of the largest models. */
const MOST_FILES = 1024;

/** The size of models, and whether they fit, from their files' headers. Its figures are in `analysis.models`. */
export async function inspectModel(input: ModelInput, options: InspectOptions = {}): Promise<Report> {
  const [models, question] = await readModels(input, options);
  return withWasm((wasm) => wasm.inspectModels(models, question) as Report);
}

/** The models' facts, and the options that are the engine's, both as plain data. */
export async function readModels(input: ModelInput, options: InspectOptions): Promise<[unknown, unknown]> {
  expect(typeof options === 'object' && options !== null, 'The options must be an object.');
  const { headers, signal, ...rest } = options;
  expect(signal === undefined || signal instanceof AbortSignal, 'signal must be an AbortSignal.');
  const question = plainOptions(rest);
  await withWasm((wasm) => wasm.checkModelOptions(question));

  if (typeof input === 'object' && input !== null && 'schemaVersion' in input) {
    expect(Array.isArray(input.model?.headers), 'This report is not about a model.');
    return [plain(input.model.headers, 'The report'), question];
  }
  const several = typeof input === 'object' && input !== null && Symbol.iterator in input;
  const sources: unknown[] = several && !ArrayBuffer.isView(input) ? [...input] : [input];
  const fetching = { headers: headersOf(headers), signal };
  const files = await readFiles(
    sources.map((source, index) => placeOf(source, index, fetching)),
    fetching,
  );
  return [await withWasm((wasm) => wasm.joinModelFiles(files)), question];
}

function headersOf(given: HeadersInit | undefined): Headers {
  try {
    return new Headers(given);
  } catch (cause) {
    // The platform's message would repeat the value, which may be a secret.
    throw failure('bad-input', 'headers must hold valid HTTP header names and values.', cause);
  }
}

/** The files that were given keep their places, and the shards that they bring in follow them. */
async function readFiles(places: Place[], { signal }: Fetching): Promise<unknown[]> {
  const files: unknown[] = [];
  const nameOf = namer(places);
  const read = async (place: Place, subject: string) => {
    expect(
      Math.max(files.length + 1, places.length) <= MOST_FILES,
      `At most ${MOST_FILES} files can be read at once.`,
    );
    try {
      signal?.throwIfAborted();
      files.push(await place.lend((file) => withWasm((wasm) => wasm.readModelFile(nameOf(place), file))));
    } catch (cause) {
      if (signal?.aborted) throw failure('cancelled', 'The reading was cancelled.');
      if ((cause as { code?: unknown }).code === 'internal') throw cause;
      throw failure('bad-file', `${subject}: ${messageOf(cause)}`, cause);
    }
  };
  for (const place of places) await read(place, place.name);

  const known = new Set(places.map(({ address }) => address));
  for (const place of places) {
    for (const [shard, which] of shardsBeside(place)) {
      if (known.has(shard.address)) continue;
      known.add(shard.address);
      await read(shard, `${which} is missing or cannot be read. ${shard.name}`);
    }
  }
  return files;
}
