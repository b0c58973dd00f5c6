// Makes a WebAssembly module and its bindings smaller to download.
import { readFileSync, writeFileSync } from 'node:fs';
import { fail, output } from './shell.mjs';

const FLAGS = [
  '-Os',
  // Functions that are alike compress well if they stay apart and side by side. Inlining makes the file a little
  // shorter, and its gzip a seventh longer.
  '--one-caller-inline-max-function-size=0',
  '--reorder-functions-by-name',
  '--minify-imports-and-exports-and-modules',
  '--strip-debug',
  '--strip-producers',
];

/** Rewrites both files. wasm-bindgen's names for imports end in hashes, which do not compress, so they are renamed. */
export function shrink(wasm, bindings) {
  const printed = output(process.execPath, [
    'node_modules/binaryen/bin/wasm-opt',
    ...FLAGS,
    wasm,
    '-o',
    wasm,
  ]);
  if (!printed) fail(`wasm-opt could not shrink ${wasm}.`);
  const { imports, exports } = JSON.parse(printed);
  const imported = new Map(imports.map(([, name, short]) => [name, short]));
  const exported = new Map(exports);
  const renamed = readFileSync(bindings, 'utf8')
    .replaceAll(/\b__wb\w+(?=:)/g, (name) => imported.get(name) ?? name)
    .replaceAll(/(?<=\bwasm\.)\w+/g, (name) => exported.get(name) ?? name)
    // wasm-opt calls the module of every import "a".
    .replace(`"${imports[0][0]}":`, 'a:');
  writeFileSync(bindings, renamed);
}
