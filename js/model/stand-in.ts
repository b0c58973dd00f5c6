// Makes the recipes of a model's stand-in, from what Rust lays out and the few bytes that are kept from the real files.

import { expect, failure, messageOf } from '../errors.js';
import type { SlicedFile } from '../generated/ridgepoint.js';
import { withWasm } from '../wasm.js';
import type { StandIn } from './engine-types.js';
import type { ReadFile } from './files.js';
import { keyOf, type Place } from './sources.js';
import { fileOf, type FileRecipe, type RecipeRange } from './stand-in-file.js';

/** A stand-in holds its header in memory. This is also the limit of a GGUF header. */
const MOST_KEPT_BYTES = 2 ** 28;
/** A `config.json` or a safetensors index is kept whole. It has been read once, so it is known to be small. */
const KEPT_WHOLE = /\.json$/i;
const READ_BYTES = 2 ** 22;

/** One file of Rust's `StandInLayout`. */
interface FileLayout {
  location: string | null;
  size: number;
  kept: [number, number][];
  filled: RecipeRange[];
}

/** Remembers what is read, so that the bytes that a stand-in keeps are not fetched again. */
function remembering(file: SlicedFile): SlicedFile {
  const pieces: { offset: number; bytes: Uint8Array }[] = [];
  let held = 0;
  return {
    get size() {
      return file.size;
    },
    async read(offset, length) {
      const piece = pieces.findLast(
        (each) => each.offset <= offset && offset < each.offset + each.bytes.length,
      );
      if (piece) return piece.bytes.subarray(offset - piece.offset, offset - piece.offset + length);
      const bytes = await file.read(offset, length);
      if ((held += bytes.length) <= MOST_KEPT_BYTES) pieces.push({ offset, bytes });
      return bytes;
    },
  };
}

/** Reads the kept ranges into one more pattern. `open` is called only if there are any. */
async function recipeOf(
  name: string,
  { size, kept, filled }: FileLayout,
  patterns: Uint8Array[],
  open: Place['lend'],
): Promise<FileRecipe> {
  const total = kept.reduce((sum, [start, end]) => sum + end - start, 0);
  if (total > MOST_KEPT_BYTES) throw new Error('It has over 256 MiB that a stand-in cannot replace.');
  const [real, ranges] = [new Uint8Array(total), [...filled]];
  const readKept = async (file: SlicedFile) => {
    let at = 0;
    for (const [start, end] of kept) {
      ranges.push({ offset: start, length: end - start, pattern: patterns.length, patternStart: at });
      for (let offset = start; offset < end;) {
        const bytes = await file.read(offset, Math.min(end - offset, READ_BYTES));
        if (bytes.length === 0) throw new Error('It is cut off. Download it again.');
        real.set(bytes, at);
        [at, offset] = [at + bytes.length, offset + bytes.length];
      }
    }
  };
  if (total > 0) await open(readKept);
  return { name, size, ranges: ranges.sort((a, b) => a.offset - b.offset), patterns: [...patterns, real] };
}

/** The recipe of a file with weights, and those of the files of data that it names. */
async function withWeights(place: Place): Promise<FileRecipe[]> {
  const [own, others, patterns] = await place.lend(async (opened) => {
    const file = remembering(opened);
    const layout = (await withWasm((wasm) => wasm.standInLayout(file))) as [
      { files: FileLayout[] },
      Uint8Array[],
    ];
    const [{ files }, patterns] = layout;
    const own = await recipeOf(place.name, files[0] as FileLayout, patterns, (use) => use(file));
    return [own, files.slice(1), patterns] as const;
  });
  const recipes = [own];
  for (const data of others) {
    const path = data.location as string;
    recipes.push(await recipeOf(path, data, patterns, (use) => place.beside(path).lend(use)));
  }
  return recipes;
}

function whole(place: Place): Promise<FileRecipe> {
  return place.lend(async (file) => {
    const pieces: Uint8Array<ArrayBuffer>[] = [];
    for (let at = 0, bytes; (bytes = await file.read(at, READ_BYTES)).length > 0; at += bytes.length) {
      if (at > MOST_KEPT_BYTES) throw new Error('It has over 256 MiB that a stand-in cannot replace.');
      pieces.push(bytes.slice());
    }
    const real = new Uint8Array(await new Blob(pieces).arrayBuffer());
    const range = { offset: 0, length: real.length, pattern: 0, patternStart: 0 };
    return { name: place.name, size: real.length, ranges: [range], patterns: [real] };
  });
}

/** The recipes for one model, from the files that were read for it. */
export async function recipesOf(model: ReadFile[], signal: AbortSignal | undefined): Promise<FileRecipe[]> {
  const recipes = new Map<string | Place, FileRecipe[]>();
  for (const { place: first, companions } of model) {
    // An ONNX graph lays out its own files of data.
    const others = companions.filter(({ name }) => /\.(json|safetensors)$/i.test(name));
    for (const place of [first, ...others]) {
      if (recipes.has(keyOf(place))) continue;
      try {
        signal?.throwIfAborted();
        const made = KEPT_WHOLE.test(place.name) ? [await whole(place)] : await withWeights(place);
        recipes.set(keyOf(place), made);
      } catch (cause) {
        if (signal?.aborted) throw failure('cancelled', 'The reading was cancelled.');
        throw failure('bad-file', `${place.name}: ${messageOf(cause)}`, cause);
      }
    }
  }
  const all = [...recipes.values()].flat();
  if (all.every(({ name }) => KEPT_WHOLE.test(name)))
    throw failure(
      'bad-file',
      `${all[0]?.name}: A stand-in needs the header of a file of weights, and this has none.`,
    );
  return all;
}

/** Sorts the files that were read into models, in the order that a report has them. */
export async function byModel(files: ReadFile[] | undefined): Promise<ReadFile[][]> {
  expect(
    files !== undefined,
    "A stand-in needs a model's files or links. A report does not hold their headers.",
  );
  const groups = (await withWasm((wasm) =>
    wasm.groupModelFiles(files.map(({ file }) => file)),
  )) as number[][];
  return groups.map((group) => group.map((index) => files[index] as ReadFile));
}

export async function standInOf(
  files: ReadFile[] | undefined,
  signal: AbortSignal | undefined,
): Promise<StandIn> {
  const recipes: FileRecipe[] = [];
  for (const model of await byModel(files)) recipes.push(...(await recipesOf(model, signal)));
  return { files: recipes.map((recipe) => fileOf(recipe)) };
}
