// Has the engine read each model's files, and lends it those that go with them.

import { expect, failure, messageOf } from '../errors.js';
import type { SlicedFile } from '../generated/ridgepoint.js';
import { withWasm } from '../wasm.js';
import type { Input } from './inputs.js';
import { keyOf, namer, shardsBeside, type Place } from './sources.js';

/** Above the shards of the largest models. */
const MOST_FILES = 1024;
/** ONNX takes a request for each large tensor, so a repository's variants are read this many at a time. */
const VARIANTS_AT_ONCE = 4;

/** A file that starts a model or is a GGUF shard, and what the engine made of it. */
export interface ReadFile extends Input {
  /** The engine's `ModelFile`, with its place among the caller's inputs. */
  file: object;
  /** The other files that were found for it: its configuration, external data and safetensors shards. */
  companions: Place[];
}

/** A file that names others is read before them, so that they are not taken for models of their own. */
function turnOf({ place: { name } }: Input): number {
  if (/\.(onnx|index\.json)$/i.test(name)) return 0;
  return /\.(gguf|safetensors)$/i.test(name) ? 1 : 2;
}

/** Reads one model. The engine uses one file at a time, so each is closed when the next is opened. */
async function readModel(place: Place, name: string, opened: (place: Place) => void) {
  const companions = new Set<Place>();
  let closeLast = () => Promise.resolve();
  const open = async (next: Place) => {
    await closeLast();
    return new Promise<SlicedFile>((resolve, reject) => {
      const lent = next
        .lend((file) => {
          resolve(file);
          return new Promise<void>((done) => (closeLast = () => (done(), lent)));
        })
        .catch(reject);
    });
  };
  const folder = {
    async open(path: string) {
      const other = place.beside(path);
      opened(other);
      const file = await open(other);
      return {
        get size() {
          return file.size;
        },
        // A server says that it lacks a file only when that is read.
        read: (offset: number, length: number) =>
          file.read(offset, length).then((bytes) => (companions.add(other), bytes)),
      };
    },
  };
  try {
    const file = await open(place);
    const facts = (await withWasm((wasm) => wasm.readModelFile(name, file, folder))) as object;
    return { facts, found: [...companions] };
  } finally {
    await closeLast();
  }
}

/** The files that were given keep their order, and the GGUF shards that they bring in follow them. */
export async function readFiles(inputs: Input[], signal: AbortSignal | undefined): Promise<ReadFile[]> {
  const nameOf = namer(inputs.map(({ place }) => place));
  const files = new Map<Input, ReadFile>();
  const companions = new Set<string | Place>();

  const read = async (input: Input, subject: string) => {
    expect(
      Math.max(files.size + 1, inputs.length) <= MOST_FILES,
      `At most ${MOST_FILES} files can be read at once.`,
    );
    const { place, index, listed, advice = '' } = input;
    try {
      signal?.throwIfAborted();
      const { facts, found } = await readModel(place, nameOf(place), (other) => companions.add(keyOf(other)));
      // The engine goes on without a file that it can do without, so it may not have seen the cancellation.
      signal?.throwIfAborted();
      const file = { ...facts, input: index, url: listed ? place.address : undefined };
      files.set(input, { ...input, file, companions: found });
    } catch (cause) {
      if (signal?.aborted) throw failure('cancelled', 'The reading was cancelled.');
      if ((cause as { code?: unknown }).code === 'internal') throw cause;
      throw failure('bad-file', `${subject}: ${messageOf(cause)}${advice}`, cause);
    }
  };
  const subjectOf = (input: Input) => {
    const name = nameOf(input.place);
    const shared = inputs.some((other) => other !== input && nameOf(other.place) === name);
    return shared ? `${name} (input ${input.index + 1})` : name;
  };

  const variants = inputs.filter(({ listed }) => listed);
  const readVariants = async () => {
    for (let input; (input = variants.shift());)
      await read(input, subjectOf(input)).catch((thrown: unknown) => {
        variants.length = 0;
        throw thrown;
      });
  };
  await Promise.all(Array.from({ length: VARIANTS_AT_ONCE }, readVariants));
  for (const input of inputs.toSorted((a, b) => turnOf(a) - turnOf(b)))
    if (!input.listed && !companions.has(keyOf(input.place))) await read(input, subjectOf(input));

  const all = inputs.filter((input) => files.has(input));
  const known = new Set(inputs.map(({ place }) => place.address));
  for (const input of [...all]) {
    for (const [place, which] of shardsBeside(input.place)) {
      if (known.has(place.address)) continue;
      known.add(place.address);
      const shard = { ...input, place };
      await read(shard, `${which} is missing or cannot be read. ${nameOf(place)}`);
      all.push(shard);
    }
  }
  return all.flatMap((input) => files.get(input) ?? []);
}
