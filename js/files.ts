// Files that the engine reads in slices.

import { expect } from './errors.js';
import type { SlicedFile } from './generated/ridgepoint.js';
import type { TensorEntry } from './generated/types.js';
import { withWasm } from './wasm.js';

/** @internal */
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
  /** The format that it is stored in. */
  format: string;
  gguf: boolean;
  values: Float32Array;
}

/** @internal */
export function readTensor(file: SlicedFile, tensor: string | undefined): Promise<TensorRows> {
  return withWasm(async (wasm) => {
    const sample = await wasm.readTensor(file, tensor);
    const { name, rows, rowLength, format, gguf, values } = sample;
    sample.free();
    return { name, rows, rowLength, format, gguf, values };
  });
}

/** @internal */
export function tensorsIn(file: SlicedFile): Promise<TensorEntry[]> {
  return withWasm(async (wasm) => (await wasm.listTensors(file)) as TensorEntry[]);
}

/** The tensors of a GGUF or safetensors file, with their shapes and types. Only its header is read. */
export async function listTensors(file: Blob): Promise<TensorEntry[]> {
  expect(file instanceof Blob, 'listTensors takes a Blob or a File.');
  return tensorsIn(slicesOf(file));
}
