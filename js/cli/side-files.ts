// The files beside a spec that hold its bindings' bytes. The spec names one as `{ "$file": "weights.bin" }`.

import { statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from '../errors.js';
import type { KernelSpec } from '../spec.js';
import { onPath, writeAtomically } from './disk.js';

/** The keys of a binding that take values. */
const VALUE_KEYS = ['init', 'value', 'expected'] as const;
/** A run holds several copies of a binding's bytes in a WebAssembly memory of 4 GiB. */
const MOST_FILE_BYTES = 2 ** 30;

/** Puts the bytes of each file that a spec names in place of its name. `locate` gives the path of a name. */
export async function readSideFiles(spec: KernelSpec, locate: (name: string) => string): Promise<void> {
  for (const [binding, keys] of Object.entries(spec.bindings ?? {})) {
    for (const key of VALUE_KEYS) {
      const given: unknown = (keys as typeof keys | null)?.[key];
      if (!(given instanceof Object && '$file' in given)) continue;
      expect(typeof given.$file === 'string', `\`bindings.${binding}.${key}.$file\` must be a path.`);
      const path = locate(given.$file);
      keys[key] = await onPath('read', path, async () => {
        const found = statSync(path);
        if (!found.isFile()) throw new Error('it is not a file');
        if (found.size === 0) throw new Error('it is empty');
        if (found.size > MOST_FILE_BYTES) throw new Error('it is over 1 GiB');
        // JSON.stringify would turn a Buffer into a list of numbers.
        const { buffer, byteOffset, length } = await readFile(path);
        return new Uint8Array(buffer, byteOffset, length);
      });
    }
  }
}

/** Writes a spec's typed arrays to files in `folder` whose names start with `stem`. Returns a spec that names them. */
export async function writeSideFiles(spec: KernelSpec, folder: string, stem: string): Promise<KernelSpec> {
  const bindings = Object.entries(spec.bindings ?? {}).map(([name, keys]) => [name, { ...keys }] as const);
  for (const [index, [binding, keys]] of bindings.entries()) {
    for (const key of VALUE_KEYS) {
      const bytes = keys[key];
      if (!(bytes instanceof Uint8Array)) continue;
      // The index keeps apart names that differ only in letter case, or in what a file's name cannot hold.
      const file = `${stem}.${index}-${binding.replace(/\W+/g, '-').slice(0, 40)}.${key}.bin`;
      await writeAtomically(join(folder, file), bytes);
      Object.assign(keys, { [key]: { $file: file } });
    }
  }
  return { ...spec, bindings: Object.fromEntries(bindings) };
}
