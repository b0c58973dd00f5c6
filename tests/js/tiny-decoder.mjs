// The smallest ONNX model that transformers.js generates with, laid out as a repository is.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TYPES, message, typed } from '../../bench/rivals/onnx.js';

const [VOCABULARY, WIDTH] = [64, 32];
const BYTES = 4 * VOCABULARY * WIDTH;

const node = (operator, inputs, output) => [
  1,
  message(...inputs.map((name) => [1, name]), [2, output], [4, operator]),
];
const tensor = (name, dims, ...data) => [
  5,
  message(...dims.map((dim) => [1, dim]), [2, TYPES.float32], [8, name], ...data),
];

/** Returns the path of the graph. Its output matrix is in a file of data, which is not written. */
export async function writeTinyDecoder(folder) {
  const external = Object.entries({ location: 'model.onnx_data', offset: '0', length: String(BYTES) });
  const graph = message(
    node('Gather', ['embed_tokens.weight', 'input_ids'], 'hidden'),
    node('MatMul', ['hidden', 'lm_head.weight'], 'logits'),
    [2, 'decoder'],
    tensor('embed_tokens.weight', [VOCABULARY, WIDTH], [9, new Uint8Array(BYTES)]),
    tensor(
      'lm_head.weight',
      [WIDTH, VOCABULARY],
      ...external.map(([key, value]) => [13, message([1, key], [2, value])]),
      [14, 1],
    ),
    [11, typed('input_ids', 'int64')],
    [12, typed('logits', 'float32')],
  );
  const config = {
    model_type: 'llama',
    architectures: ['LlamaForCausalLM'],
    vocab_size: VOCABULARY,
    hidden_size: WIDTH,
    intermediate_size: WIDTH,
    num_hidden_layers: 1,
    num_attention_heads: 1,
    eos_token_id: 2,
  };
  mkdirSync(join(folder, 'onnx'), { recursive: true });
  writeFileSync(join(folder, 'config.json'), JSON.stringify(config));
  const model = message([1, 8], [7, graph], [8, message([1, ''], [2, 17])]);
  writeFileSync(join(folder, 'onnx/model.onnx'), Buffer.from(await model.arrayBuffer()));
  return join(folder, 'onnx/model.onnx');
}
