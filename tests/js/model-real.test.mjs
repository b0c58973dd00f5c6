// Models that are published on Hugging Face, against what their formats' own libraries read. It needs the network.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { inspectModel } from '../../dist/index.js';

const HUB = process.env.HF_ENDPOINT ?? 'https://huggingface.co';
const MINI_LM = 'Xenova/all-MiniLM-L6-v2';
/** ONNX Runtime's own decoder of `onnx.proto`, which its package ships but does not export. */
const { onnx } = createRequire(import.meta.url)(
  resolve('node_modules/onnxruntime-web/lib/onnxjs/ort-schema/protobuf/onnx.js'),
);
const TYPES = { FLOAT: ['F32', 4], UINT8: ['U8', 1], INT8: ['I8', 1], INT64: ['I64', 8] };

/** The sizes of a graph's initializers, from decoding the whole file. */
function decoded(bytes) {
  const { initializer } = onnx.ModelProto.decode(bytes).graph;
  const sizes = { tensorCount: initializer.length, parameters: 0, weightBytes: 0, bytesByType: {} };
  for (const { dims, dataType } of initializer) {
    const [type, elementBytes] = TYPES[onnx.TensorProto.DataType[dataType]];
    const elements = dims.reduce((product, length) => product * Number(length), 1);
    sizes.parameters += elements;
    sizes.weightBytes += elements * elementBytes;
    sizes.bytesByType[type] = (sizes.bytesByType[type] ?? 0) + elements * elementBytes;
  }
  return sizes;
}
const like = (model, expected) => Object.fromEntries(Object.keys(expected).map((key) => [key, model[key]]));
const modelOf = async (input) => (await inspectModel(input)).analysis.models[0];

test("a real ONNX file's sizes equal those that ONNX Runtime decodes, and little of it is fetched", async ({
  mock,
}) => {
  const url = `${HUB}/${MINI_LM}/resolve/main/onnx/model_quantized.onnx`;
  const bytes = new Uint8Array(await (await fetch(url)).arrayBuffer());
  const expected = { ...decoded(bytes), fileBytes: bytes.length, kind: 'embedding', kvCacheBytes: 0 };
  assert.deepEqual(like(await modelOf(new Blob([bytes])), expected), expected);

  const requests = mock.method(globalThis, 'fetch');
  const remote = await modelOf(url);
  assert.deepEqual([like(remote, expected), remote.architecture], [expected, 'bert']);
  const answers = await Promise.all(requests.mock.calls.map(({ result }) => result));
  const fetched = answers
    .filter(({ ok }) => ok)
    .reduce((sum, { headers }) => sum + Number(headers.get('Content-Length')), 0);
  assert.ok(fetched > 0 && fetched < bytes.length / 5, `${fetched} of ${bytes.length} bytes`);
});

test("a graph from ONNX Runtime's 4-bit quantizer has the sizes that it decodes, and its source's parameters", async () => {
  const graph = gunzipSync(readFileSync('tests/fixtures/onnx/all-MiniLM-L6-v2-q4.onnx.gz'));
  const { tensorCount, weightBytes } = decoded(graph);
  const model = await modelOf(new Blob([graph]));
  const expected = { tensorCount, weightBytes, parameters: 22_565_888 };
  assert.deepEqual(like(model, expected), expected);
  // Six layers have four matrices of 384 × 384 and two of 384 × 1536, with 16 bytes and an f32 for each 32 weights.
  assert.equal(model.bytesByType.MatMulNBits, ((6 * 384 * (4 * 384 + 2 * 1536)) / 32) * 20);
});

test("a real repository's variants are listed, and the budget picks among them", async () => {
  const options = { context: 512, memoryBudget: 2 ** 26 };
  const { models, modelChoice } = (await inspectModel(MINI_LM, options)).analysis;
  const full = models.findIndex(({ name }) => name === 'model.onnx');
  assert.match(modelChoice.objections[full], /over the budget/);
  assert.ok(models[modelChoice.model].weightError > 0 && models[modelChoice.model].url.endsWith('.onnx'));
});

test("a real safetensors model's sizes equal those that the safetensors library gives", async () => {
  // These are the sums over `safe_open(file, 'np')` in Python.
  const expected = { tensorCount: 82, parameters: 88_204_032, bytesByType: { F32: 352_816_128 } };
  const model = await modelOf(`${HUB}/distilbert/distilgpt2/resolve/main/model.safetensors`);
  assert.deepEqual(like(model, expected), expected);
  assert.deepEqual([model.kind, model.kvCacheBytes], ['language', 6 * 2 * 768 * 2 * 4096]);
});
