// Makes a WebAssembly module and its bindings smaller to download.
import { readFileSync, writeFileSync } from 'node:fs';
import binaryen from 'binaryen';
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

const ADD_EXPORT = {
  [binaryen.ExternalFunction]: 'addFunctionExport',
  [binaryen.ExternalTable]: 'addTableExport',
  [binaryen.ExternalMemory]: 'addMemoryExport',
  [binaryen.ExternalGlobal]: 'addGlobalExport',
};

/** wasm-opt cannot rename these imports alone, and tools that inspect a module look its exports up by name. */
function restoreExports(wasm, renamings) {
  const module = binaryen.readBinary(readFileSync(wasm));
  for (const [name, short] of renamings) {
    const { kind, value } = binaryen.getExportInfo(module.getExport(short));
    module.removeExport(short);
    module[ADD_EXPORT[kind]](value, name);
  }
  writeFileSync(wasm, module.emitBinary());
  module.dispose();
}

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
  restoreExports(wasm, exports);
  const renamed = readFileSync(bindings, 'utf8')
    .replaceAll(/\b__wb\w+(?=:)/g, (name) => imported.get(name) ?? name)
    // wasm-opt calls the module of every import "a".
    .replace(`"${imports[0][0]}":`, 'a:');
  writeFileSync(bindings, renamed);
}
