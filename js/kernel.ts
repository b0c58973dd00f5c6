// Specs on their way to the engine.

import { expect } from './errors.js';
import type { KernelSpec } from './spec.js';
import { toJson, withWasm } from './wasm.js';

/** A typed array's kind, and its bytes. */
export type Lifted = [string, Uint8Array];

/** A spec as JSON. Its typed arrays go into `arrays`, since as text they would be slow and huge. */
export function specJson(spec: KernelSpec, arrays: Lifted[]): string {
  expect(spec instanceof Object && !Array.isArray(spec), 'A kernel spec must be an object.');
  expect(
    typeof spec.reference !== 'string',
    '`reference` is a path, and only the command line reads files. Put the reference spec itself there.',
  );
  return toJson(spec, 'The spec', (value) => {
    if (!ArrayBuffer.isView(value)) return value;
    const bytes = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
    return { $array: arrays.push([value.constructor.name, bytes]) - 1 };
  });
}

/** A first spec for a shader, with guessed sizes. What `previous` says of names that remain is kept. */
export async function draftSpec(source: string, previous?: KernelSpec): Promise<KernelSpec> {
  expect(typeof source === 'string', 'draftSpec takes the text of a shader.');
  const arrays: Lifted[] = [];
  const before = previous && specJson(previous, arrays);
  expect(arrays.length === 0, 'A spec with typed arrays cannot be drafted from.');
  return JSON.parse(await withWasm((wasm) => wasm.draftSpec(source, before))) as KernelSpec;
}
