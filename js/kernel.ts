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

export interface DraftOptions {
  /** The compute entry point to draft for. The default is that of `previous`, or else the first. */
  entry?: string;
}

/**
 * A first spec for a shader, with sizes that fit together. What `previous` says of names that remain is kept.
 * A shader that does not parse is refused, with its position.
 */
export async function draftSpec(
  source: string,
  previous?: KernelSpec,
  options: DraftOptions = {},
): Promise<KernelSpec> {
  expect(typeof source === 'string', 'draftSpec takes the text of a shader.');
  const { entry, ...others } = { ...options };
  expect(Object.keys(others).length === 0, `There is no option ${Object.keys(others)[0]}. Use entry.`);
  expect(entry === undefined || typeof entry === 'string', 'The option entry must be a string.');
  const before = previous ? plainSpec(previous) : undefined;
  expect(!before?.arrays.length, 'A spec with typed arrays cannot be drafted from.');
  return withWasm((wasm) => wasm.draftSpec(source, before?.spec, entry) as KernelSpec);
}

/** The names of a shader's compute entry points, in the order written. A shader that does not parse is refused. */
export async function entryPoints(source: string): Promise<string[]> {
  expect(typeof source === 'string', 'entryPoints takes the text of a shader.');
  return withWasm((wasm) => wasm.entryPoints(source));
}
