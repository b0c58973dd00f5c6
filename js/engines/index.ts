// Adapters for `profileModel(input, { engine })`. Each is handed its library, so this package imports neither.

export { transformersEngine, type TransformersOptions } from './transformers.js';
export { wllamaEngine, type WllamaOptions } from './wllama.js';
