// Files that the engine reads in slices.

import type { SlicedFile } from './generated/ridgepoint.js';
import { withWasm } from './wasm.js';

export function slicesOf(blob: Blob): SlicedFile {
  return {
    size: blob.size,
    read: async (offset, length) => new Uint8Array(await blob.slice(offset, offset + length).arrayBuffer()),
  };
}

/** Whole rows of a tensor, enough to take its error from. */
export interface TensorRows {
  name: string;
  rows: number;
  rowLength: number;
  values: Float32Array;
}

export function readTensor(file: SlicedFile, tensor: string | undefined): Promise<TensorRows> {
  return withWasm(async (wasm) => {
    const sample = await wasm.readTensor(file, tensor);
    const { name, rows, rowLength, values } = sample;
    sample.free();
    return { name, rows, rowLength, values };
  });
}
