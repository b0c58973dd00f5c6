// The MatMulNBits formats mean what ONNX Runtime takes their bytes to mean.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as ort from 'onnxruntime-web';
import { model } from '../../bench/rivals/onnx.js';
import { dequantize, quantize } from '../../dist/index.js';

const [ROWS, DEPTH] = [5, 192];
const BLOCKS = DEPTH / 32;

for (const format of ['MatMulNBits', 'MatMulNBits_ZP']) {
  test(`ONNX Runtime decodes ${format} to the same weights`, async () => {
    // The blocks differ in their spread and their centre, and so in their scales and zero points.
    const weight = (_, at) => Math.sin(at * at) * (1 + ((at >> 5) % 3)) + Math.cos(at >> 5);
    const weights = Float32Array.from({ length: ROWS * DEPTH }, weight);
    const bytes = await quantize(format, weights);
    const [scalesAt, zerosAt] = [16, 20].map((each) => ROWS * BLOCKS * each);
    const constants = [
      { name: 'codes', type: 'uint8', dims: [ROWS, BLOCKS, 16], data: bytes.slice(0, scalesAt) },
      { name: 'scales', type: 'float32', dims: [ROWS * BLOCKS], data: bytes.slice(scalesAt, zerosAt) },
      { name: 'zeros', type: 'uint8', dims: [(ROWS * BLOCKS) / 2], data: bytes.slice(zerosAt) },
    ].filter(({ data }) => data.length > 0);
    assert.equal(constants.length, format.endsWith('ZP') ? 3 : 2);

    const attributes = { K: DEPTH, N: ROWS, bits: 4, block_size: 32 };
    const node = { operator: 'MatMulNBits', domain: 'com.microsoft', attributes, constants };
    ort.env.wasm.numThreads = 1;
    const session = await ort.InferenceSession.create(
      await model({ ...node, type: 'float32', inputs: ['x'] }),
    );
    // The product with the identity is the decoded matrix, transposed.
    const identity = Float32Array.from({ length: DEPTH ** 2 }, (_, at) => Number(at % (DEPTH + 1) === 0));
    const { y } = await session.run({ x: new ort.Tensor(identity, [DEPTH, DEPTH]) });
    await session.release();

    const ours = await dequantize(format, bytes);
    assert.equal(ours.length, y.data.length);
    ours.forEach((value, at) => {
      const theirs = y.data[(at % DEPTH) * ROWS + Math.floor(at / DEPTH)];
      assert.ok(Math.abs(value - theirs) < 1e-6, `weight ${at} is ${value}, and ${theirs} to ONNX Runtime`);
      assert.ok(Math.abs(value - weights[at]) < 0.5, `weight ${at} is ${value}, and was ${weights[at]}`);
    });
  });
}
