// Stand-ins in Node: a model's real header, with weights that are made on demand.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { dequantize, inspectModel, standIn } from 'ridgepoint';
import { LLAMA_8B, gguf, llama } from './gguf.mjs';
import { scratch, serve } from './harness.mjs';
import { writeTinyDecoder } from './tiny-decoder.mjs';

const at = scratch();
const HEADER = gunzipSync(readFileSync('tests/fixtures/gguf/smollm2-135m-q4_k_m-header.gguf.gz'));
const bytesOf = async (file) => Buffer.from(await file.arrayBuffer());
const deviation = (values) =>
  Math.sqrt(values.reduce((sum, value) => sum + value * value, 0) / values.length);

test('a bare header, a file and a link give the same whole model, with sane weights', async (context) => {
  writeFileSync(at('smol.gguf'), HEADER);
  const { url, close } = await serve(at());
  context.after(close);
  const inputs = [new File([HEADER], 'smol.gguf'), at('smol.gguf'), `${url}smol.gguf`];
  const [first, ...others] = await Promise.all(inputs.map(async (input) => (await standIn(input)).files[0]));
  assert.deepEqual([first.name, first.size], ['smol.gguf', 105_256_416]);
  assert.ok((await bytesOf(first.slice(0, HEADER.length))).equals(HEADER));
  for (const other of others)
    assert.ok((await bytesOf(other.slice(-1e6))).equals(await bytesOf(first.slice(-1e6))));

  const report = await inspectModel(first);
  assert.deepEqual([report.analysis.models[0].weightBytes, report.warnings], [103_668_480, []]);
});

test('weights are random and norms are one, wherever a slice or a chunk starts', async () => {
  const tensors = [
    ['blk.0.attn_q.weight', [2048, 1024], 'Q4_K'],
    ['blk.0.attn_k.weight', [2048, 1024], 'Q4_K'],
    ['blk.0.attn_norm.weight', [2048], 'F32'],
  ];
  const { header, fileBytes } = gguf({ 'general.architecture': 'llama' }, tensors);
  const [file] = (await standIn(new Blob([header]))).files;
  const whole = await bytesOf(file);
  const size = 8 * 1024 * 144;
  const [q, k] = [0, size].map((start) => whole.subarray(header.length + start).subarray(0, size));
  assert.deepEqual([whole.length, q.equals(k)], [fileBytes, false]);
  for (const blocks of [q.subarray(-144 * 256), k.subarray(0, 144 * 256)])
    assert.ok(Math.abs(deviation(await dequantize('Q4_K', blocks)) - 0.02) < 0.002);
  assert.deepEqual(new Set(new Float32Array(await file.slice(-8192).arrayBuffer())), new Set([1]));

  assert.ok(Buffer.from(await new Response(file.stream()).arrayBuffer()).equals(whole));
  for (const range of [
    [],
    [5],
    [-7],
    [300_001, 900_007],
    [-900_000, -3],
    [9, 2],
    [0, 1e12],
    [1e12],
    [NaN, 70],
  ]) {
    const [ours, theirs] = [file.slice(...range).slice(1, -1), whole.subarray(...range).subarray(1, -1)];
    assert.ok(ours.size === theirs.length && (await bytesOf(ours)).equals(theirs), String(range));
  }
});

test('a model of 8 billion weights has its full size, and holds only a few chunks', async () => {
  const { header, fileBytes } = gguf(...llama(LLAMA_8B, 'Q4_K_M'));
  const before = process.memoryUsage().arrayBuffers;
  const [file] = (await standIn(new Blob([header]))).files;
  const reader = file
    .slice(2 ** 32 + 1)
    .stream()
    .getReader();
  assert.ok((await reader.read()).value.some((byte) => byte !== 0));
  assert.equal(file.size, fileBytes);
  assert.ok(process.memoryUsage().arrayBuffers - before < 2 ** 24);
  await reader.cancel();
});

test('shards each get a file', async () => {
  for (const number of [0, 1]) {
    const keys = { 'general.architecture': 'llama', 'split.no': number, 'split.count': 2 };
    const { header } = gguf(keys, [[`blk.${number}.attn_q.weight`, [256, 4], 'Q8_0']]);
    writeFileSync(at(`part-0000${number + 1}-of-00002.gguf`), header);
  }
  const { files } = await standIn(at('part-00001-of-00002.gguf'));
  assert.equal((await inspectModel(files)).analysis.models[0].weightBytes, 2 * 4 * 8 * 34);
});

test('ONNX keeps its graph and its configuration, and needs no file of data', async () => {
  const graph = await writeTinyDecoder(at('decoder'));
  const { files } = await standIn(graph);
  assert.deepEqual(
    files.map(({ name }) => name),
    ['model.onnx', 'model.onnx_data', 'config.json'],
  );
  const [own, data, config] = await Promise.all(files.map(bytesOf));
  assert.ok(config.equals(readFileSync(at('decoder/config.json'))));
  assert.ok(Math.abs(deviation(new Float32Array(new Uint8Array(data).buffer)) - 0.02) < 0.002);
  // The real file's own weights are zeros, and nothing but those may change.
  const real = readFileSync(graph);
  assert.ok(own.length === real.length && !own.equals(real));
  assert.ok(real.every((byte, place) => byte === 0 || byte === own[place]));
});

test('safetensors keeps its header', async () => {
  const json = JSON.stringify({ 'mlp.weight': { dtype: 'BF16', shape: [64, 64], data_offsets: [0, 8192] } });
  const header = Buffer.concat([
    Buffer.from(BigUint64Array.of(BigInt(json.length)).buffer),
    Buffer.from(json),
  ]);
  const [file] = (await standIn(new File([header], 'model.safetensors'))).files;
  const bytes = await bytesOf(file);
  assert.ok(bytes.subarray(0, -8192).equals(header));
  assert.ok(Math.abs(deviation(await dequantize('BF16', bytes.subarray(-8192))) - 0.02) < 0.002);
});

test('what has no stand-in is refused with its cause', async () => {
  const refused = (input, code, message, options) =>
    assert.rejects(standIn(input, options), { code, message });
  await refused(new File(['Some notes, and no model.'], 'notes.txt'), 'bad-file', /^notes\.txt: /);
  await refused(new Blob([HEADER.subarray(0, 5000)]), 'bad-file', /cut off|damaged/);
  await refused(await inspectModel(new Blob([HEADER])), 'bad-input', /A report does not hold/);
  await refused(new Blob([HEADER]), 'cancelled', /cancelled/, { signal: AbortSignal.abort() });
  await writeTinyDecoder(at('alone'));
  await refused(at('alone/config.json'), 'bad-file', /needs the header of a file of weights/);
});
