// A file whose bytes are made as they are asked for, from a recipe of a few megabytes.

import { failure } from '../errors.js';
import type { StandInFile } from './engine-types.js';

/** A stream's chunks are small enough to stay in the CPU's cache. */
const CHUNK_BYTES = 2 ** 20;

/** A range of a file that repeats a pattern. Bytes that were kept from the real file are a pattern that is used once. */
export interface RecipeRange {
  offset: number;
  length: number;
  /** The index of its pattern, and the byte of that with which it starts. */
  pattern: number;
  patternStart: number;
}

/** It is plain data, so that the command line can send it to a browser. Bytes outside every range are zeros. */
export interface FileRecipe {
  name: string;
  size: number;
  /** These are in order, and do not overlap. */
  ranges: RecipeRange[];
  patterns: Uint8Array[];
}

/** The index of the first range that ends after `offset`. */
function firstRangeAfter(ranges: RecipeRange[], offset: number): number {
  let [low, high] = [0, ranges.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    const range = ranges[middle] as RecipeRange;
    if (range.offset + range.length > offset) high = middle;
    else low = middle + 1;
  }
  return low;
}

function bytesOf(
  { name, ranges, patterns }: FileRecipe,
  start: number,
  end: number,
): Uint8Array<ArrayBuffer> {
  let bytes: Uint8Array<ArrayBuffer>;
  try {
    bytes = new Uint8Array(end - start);
  } catch (cause) {
    const message = `${end - start} bytes of ${name} do not fit in memory at once. Read it in slices, or as a stream.`;
    throw failure('out-of-memory', message, cause);
  }
  for (
    let index = firstRangeAfter(ranges, start), range;
    (range = ranges[index]) && range.offset < end;
    index++
  ) {
    const pattern = patterns[range.pattern] as Uint8Array;
    const last = Math.min(end, range.offset + range.length);
    for (let at = Math.max(start, range.offset); at < last;) {
      const from = (range.patternStart + at - range.offset) % pattern.length;
      const piece = pattern.subarray(from, from + last - at);
      bytes.set(piece, at - start);
      at += piece.length;
    }
  }
  return bytes;
}

/**
 * The bytes of a recipe from `start` to `end`. It does not extend `File`, because the platform would then read it as an
 * empty file without calling these methods.
 */
export function fileOf(recipe: FileRecipe, start = 0, end = recipe.size): StandInFile {
  const size = end - start;
  /** As for a Blob, a negative place counts from the end. */
  const placeOf = (given: number) => {
    const place = Math.trunc(given) || 0;
    return start + (place < 0 ? Math.max(size + place, 0) : Math.min(place, size));
  };
  return {
    name: recipe.name,
    size,
    slice: (from = 0, to = size) => fileOf(recipe, placeOf(from), Math.max(placeOf(from), placeOf(to))),
    arrayBuffer: async () => bytesOf(recipe, start, end).buffer,
    stream() {
      let at = start;
      return new ReadableStream({
        pull(controller) {
          if (at === end) return controller.close();
          controller.enqueue(bytesOf(recipe, at, (at = Math.min(at + CHUNK_BYTES, end))));
        },
      });
    },
  };
}
