// The engines that the command line and the page can run by name. `ridgepoint` serves their files under `engines/`
// from the packages that are installed, so that neither is shipped here or fetched from elsewhere.

import { failure } from '../errors.js';
import type { ModelEngine } from '../model/engine-types.js';
import { transformersEngine } from './transformers.js';
import { wllamaEngine } from './wllama.js';

export const ENGINE_PACKAGES = {
  wllama: '@wllama/wllama',
  transformers: '@huggingface/transformers',
} as const;
export type EngineName = keyof typeof ENGINE_PACKAGES;

/** Imports an engine from the folder `engines/` beside this script. */
export async function hostedEngine(name: EngineName): Promise<ModelEngine> {
  const addressOf = (file: string) => new URL(`engines/${name}/${file}`, import.meta.url).href;
  const library: unknown = await import(addressOf('index.js')).catch((cause: unknown) => {
    const remedy = `Run \`npm install ${ENGINE_PACKAGES[name]}\` and \`ridgepoint serve\` in one folder, and reload this page.`;
    throw failure('load-failed', `This page's server does not have the engine ${name}. ${remedy}`, cause);
  });
  if (name === 'wllama') return wllamaEngine(library as never, { wasmUrl: addressOf('wllama.wasm') });
  const { env } = library as { env: { useWasmCache: boolean; backends: { onnx: { wasm: object } } } };
  env.useWasmCache = false;
  Object.assign(env.backends.onnx.wasm, {
    wasmPaths: { mjs: addressOf('ort.mjs'), wasm: addressOf('ort.wasm') },
  });
  return transformersEngine(library as object);
}
