// Specs on their way to the engine.

import { expect } from './errors.js';
import type { GivenArray, GivenSpec } from './generated/ridgepoint.js';
import { plain } from './plain.js';
import type { KernelSpec } from './spec.js';
import { withWasm } from './wasm.js';

/** @internal A spec with its typed arrays taken out, so that they cross as bytes and not number by number. */
export function plainSpec(spec: KernelSpec): GivenSpec {
  expect(spec instanceof Object && !Array.isArray(spec), 'A kernel spec must be an object.');
  expect(
    typeof spec.reference !== 'string',
    '`reference` is a path, and only the command line reads files. Put the reference spec itself there.',
  );
  const arrays: GivenArray[] = [];
  const takeOut = (array: ArrayBufferView) => {
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    return { $array: arrays.push({ kind: array.constructor.name, bytes }) - 1 };
  };
  return { spec: plain(spec, 'The spec', takeOut), arrays };
}

/** A first spec for a shader, with guessed sizes. What `previous` says of names that remain is kept. */
export async function draftSpec(source: string, previous?: KernelSpec): Promise<KernelSpec> {
  expect(typeof source === 'string', 'draftSpec takes the text of a shader.');
  const before = previous ? plainSpec(previous) : undefined;
  expect(!before?.arrays.length, 'A spec with typed arrays cannot be drafted from.');
  return withWasm((wasm) => wasm.draftSpec(source, before?.spec) as KernelSpec);
}
