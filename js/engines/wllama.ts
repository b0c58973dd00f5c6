// Drives llama.cpp's WebGPU back end, as `@wllama/wllama` packs it.

import { expect, messageOf } from '../errors.js';
import type { ModelEngine } from '../model/engine-types.js';

export interface WllamaOptions {
  /** The address of wllama's `wllama.wasm`. */
  wasmUrl: string | URL;
  /** Further parameters for wllama's `loadModel`, such as `n_batch`. Give those that your app gives. */
  loadParams?: object;
  /** Its fallback build for Safari, as wllama's `setCompat` takes it. By default none is fetched. */
  compat?: object | 'default';
}

/** The part of wllama 3 that is used. */
interface Wllama {
  setCompat(compat: unknown): void;
  loadModel(files: unknown[], params: object): Promise<void>;
  getModelMetadata(): { hparams: { nVocab: number } };
  createCompletion(params: object): Promise<unknown>;
  exit(): Promise<void>;
}

/** The first errors in llama.cpp's log name the cause, and the later ones only say that loading failed. */
const KEPT_ERRORS = 3;
/** llama.cpp's `ERROR` level. */
const LOG_ERRORS_ONLY = 4;

const LETTERS = [...'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'];

interface Timings {
  prompt_n: number;
  predicted_n: number;
}

/**
 * wllama takes a prompt only as text, and has no call that counts its tokens. A letter after a space is nearly always
 * one token, and each request's count corrects the next, so the timed prompts have the length that was asked for.
 */
class Prompts {
  /** Many models put one token in front. */
  #added = 1;
  #tokensInWord = 1;
  #words = 0;

  of(tokens: number): string {
    this.#words = Math.max(Math.floor((tokens - this.#added) / this.#tokensInWord), 1);
    return Array.from({ length: this.#words }, (_, at) => LETTERS[at % LETTERS.length]).join(' ');
  }

  counted(tokens: number): void {
    this.#tokensInWord = Math.max(Math.round((tokens - 1) / this.#words), 1);
    this.#added = tokens - this.#tokensInWord * this.#words;
  }
}

/** `library` is the module `@wllama/wllama`, or an object with its class `Wllama`. */
export function wllamaEngine(
  library: { Wllama: new (paths: { default: string }, config: never) => unknown },
  options: WllamaOptions,
): ModelEngine {
  expect(typeof library?.Wllama === 'function', 'wllamaEngine takes the module @wllama/wllama.');
  expect(Boolean(options?.wasmUrl), "wllamaEngine needs wasmUrl, the address of wllama's wllama.wasm.");
  return {
    name: 'wllama',
    async load(files, { context, kvType, signal }) {
      const other = files.find(({ name }) => /\.(onnx|safetensors)$/i.test(name));
      if (other) throw new Error(`wllama reads only GGUF, and not ${other.name}.`);
      const errors: string[] = [];
      const error = (line: unknown) => {
        const text = messageOf(line).trim();
        if (errors.length < KEPT_ERRORS && !text.startsWith('Stack trace')) errors.push(text);
      };
      const explained = (cause: unknown): never => {
        throw new Error([...new Set([...errors, messageOf(cause)])].join('; '), { cause });
      };
      const logger = { debug() {}, log() {}, warn() {}, error };
      const wllama = new library.Wllama({ default: String(options.wasmUrl) }, { logger } as never) as Wllama;
      wllama.setCompat(options.compat ?? null);
      signal.addEventListener('abort', () => void wllama.exit());

      const cache = kvType.toLowerCase();
      const params = { n_ctx: context, cache_type_k: cache, cache_type_v: cache, log_level: LOG_ERRORS_ONLY };
      await wllama.loadModel(files, { ...params, ...options.loadParams }).catch(explained);
      // wllama resolves even when llama.cpp could not load the model.
      const { nVocab } = wllama.getModelMetadata().hparams;
      if (!(nVocab > 0)) explained('llama.cpp could not load the model.');
      const prompts = new Prompts();
      return {
        generate(promptTokens, newTokens, onToken) {
          let told = 0;
          return wllama
            .createCompletion({
              prompt: prompts.of(promptTokens),
              max_tokens: newTokens,
              cache_prompt: false,
              ignore_eos: true,
              // llama.cpp holds back a token that is part of a character, and random weights choose many of those.
              logit_bias: { a: 1000 },
              stream: true,
              timings_per_token: true,
              onData({ timings }: { timings?: Timings }) {
                if (!timings) return;
                prompts.counted(timings.prompt_n);
                for (; told < timings.predicted_n; told++) onToken();
              },
            })
            .catch(explained);
        },
        dispose: () => wllama.exit(),
      };
    },
  };
}
