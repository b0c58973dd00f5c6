// Finds the files of the engines that are installed, so that they can be served to a browser.

import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { ENGINE_PACKAGES, type EngineName } from '../engines/hosted.js';

/** Each engine's files by the names that `hostedEngine` asks for, from the path of its entry point for Node. */
const FILES: Record<EngineName, (entry: string) => Record<string, string>> = {
  wllama: (entry) => ({
    'index.js': join(dirname(entry), 'index.js'),
    'wllama.wasm': join(dirname(entry), 'wasm/wllama.wasm'),
  }),
  transformers(entry) {
    const runtime = dirname(createRequire(entry).resolve('onnxruntime-web'));
    return {
      'index.js': join(dirname(entry), 'transformers.min.js'),
      'ort.mjs': join(runtime, 'ort-wasm-simd-threaded.asyncify.mjs'),
      'ort.wasm': join(runtime, 'ort-wasm-simd-threaded.asyncify.wasm'),
    };
  },
};

/** Returns nothing if the engine is not installed. The current folder comes first, as it has the app's own version. */
export function engineFiles(name: EngineName): Record<string, string> | undefined {
  for (const from of [resolve('package.json'), import.meta.url]) {
    try {
      return FILES[name](createRequire(from).resolve(ENGINE_PACKAGES[name]));
    } catch {
      // It may be installed in the next place.
    }
  }
  return undefined;
}

/** The file on disk for a path such as `/engines/wllama/index.js`, if that is one of an installed engine's. */
export function engineFileAt(path: string): string | undefined {
  const [, name = '', file = ''] = /^\/engines\/(\w+)\/(\w+\.\w+)$/.exec(path) ?? [];
  return Object.hasOwn(FILES, name) ? engineFiles(name as EngineName)?.[file] : undefined;
}
