// Drives ONNX Runtime Web through `@huggingface/transformers`.

import { expect } from '../errors.js';
import type { ModelEngine, StandInFile } from '../model/engine-types.js';

export interface TransformersOptions {
  /** Further options for `from_pretrained`, such as `session_options`. `device` is `webgpu` by default. */
  loadOptions?: object;
}

/** The part of transformers.js 4 that is used. */
interface Transformers {
  env: Record<string, unknown>;
  Tensor: new (type: 'int64', data: BigInt64Array, dims: number[]) => object;
  AutoModel: AutoClass;
  AutoModelForCausalLM: AutoClass;
}

interface AutoClass {
  from_pretrained(name: string, options: object): Promise<Model>;
}

interface Model {
  (inputs: object): Promise<unknown>;
  generate(options: object): Promise<unknown>;
  dispose(): Promise<unknown>;
}

interface Config {
  model_type?: string;
  architectures?: string[];
  vocab_size?: number;
  is_encoder_decoder?: boolean;
}

/** transformers.js finds a file by its `dtype`, which also sets the type of the cache. */
const DTYPE = /_(fp16|int8|uint8|quantized|bnb4|q\d(?:f16)?)$/;
const CAUSAL = /(ForCausalLM|LMHeadModel)$/;

/** A prompt of token ids that are spread over the middle of a vocabulary, since special tokens lie at its ends. */
function promptOf(tokens: number, vocabulary: number): number[] {
  const [start, span] = [vocabulary >> 2, Math.max(vocabulary >> 1, 1)];
  // The step is a prime, so that the ids do not repeat soon.
  return Array.from({ length: tokens }, (_, at) => start + ((at * 7919) % span));
}

/** Makes transformers.js take these files in place of a repository's, until `work` ends. It caches none of them. */
async function serving<T>(
  env: Transformers['env'],
  files: StandInFile[],
  work: (name: string) => Promise<T>,
) {
  const name = `stand-in/${crypto.randomUUID()}`;
  const match = (request: string) => {
    if (!request.includes(name)) return undefined;
    const file = files.find((each) => request.toLowerCase().endsWith(`/${each.name.toLowerCase()}`));
    // It reads a cached response only through these members.
    return file && { status: 200, headers: new Headers(), arrayBuffer: () => file.arrayBuffer() };
  };
  const { fetch } = env as { fetch: typeof globalThis.fetch };
  const changed = {
    useCustomCache: true,
    customCache: { match, put() {} },
    fetch: (address: string | URL, init?: RequestInit) =>
      String(address).includes(name) ? new Response(null, { status: 404 }) : fetch(address, init),
    allowRemoteModels: true,
  };
  const before = Object.fromEntries(Object.keys(changed).map((key) => [key, env[key]]));
  Object.assign(env, changed);
  return work(name).finally(() => Object.assign(env, before));
}

/** `library` is the module `@huggingface/transformers`. It runs decoders and text encoders that have one graph. */
export function transformersEngine(library: object, options: TransformersOptions = {}): ModelEngine {
  const { env, Tensor, AutoModel, AutoModelForCausalLM } = Object(library) as Transformers;
  expect(Boolean(env && AutoModel), 'transformersEngine takes the module @huggingface/transformers.');
  const idsOf = (ids: number[]) => new Tensor('int64', BigInt64Array.from(ids, BigInt), [1, ids.length]);
  return {
    name: 'transformers.js',
    async load(files) {
      const graph = files.find(({ name }) => /\.onnx$/i.test(name));
      const configFile = files.find(({ name }) => name.toLowerCase() === 'config.json');
      if (!graph) throw new Error(`transformers.js reads only ONNX, and not ${files[0]?.name}.`);
      if (!configFile) throw new Error(`transformers.js needs the config.json of ${graph.name}.`);
      const config = JSON.parse(new TextDecoder().decode(await configFile.arrayBuffer())) as Config;
      if (!config.vocab_size || config.is_encoder_decoder)
        throw new Error(`This adapter runs decoders and text encoders, and ${config.model_type} is neither.`);
      const generates = config.architectures?.some((name) => CAUSAL.test(name)) ?? false;

      const stem = graph.name.slice(0, -'.onnx'.length);
      const suffix = DTYPE.exec(stem)?.[1];
      const external = files.filter((file) => file !== graph && file !== configFile);
      const externalData = external.map(({ name }) => ({ path: name, data: name }));
      const { session_options, ...rest } = (options.loadOptions ?? {}) as { session_options?: object };
      const model = await serving(env, files, (name) =>
        (generates ? AutoModelForCausalLM : AutoModel).from_pretrained(name, {
          device: 'webgpu',
          ...rest,
          model_file_name: stem.replace(DTYPE, ''),
          dtype: suffix === 'quantized' ? 'q8' : (suffix ?? 'fp32'),
          use_external_data_format: false,
          session_options: { ...session_options, externalData },
        }),
      );
      return {
        async generate(promptTokens, newTokens, onToken) {
          const ids = promptOf(promptTokens, config.vocab_size as number);
          const inputs = { input_ids: idsOf(ids), attention_mask: idsOf(ids.map(() => 1)) };
          if (!generates) return model(inputs).then(onToken);
          // A streamer is given the prompt first, and then each new token.
          let calls = 0;
          const streamer = { put: () => calls++ > 0 && onToken(), end() {} };
          return model.generate({
            ...inputs,
            min_new_tokens: newTokens,
            max_new_tokens: newTokens,
            streamer,
          });
        },
        dispose: () => model.dispose(),
      };
    },
  };
}
