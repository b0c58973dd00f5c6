// What the other browser libraries reach on the same work. Runs in the page. Their outputs are checked too.
import { model } from './onnx.js';
import { record, replay } from './replay.js';

const BLOCK = 32;
/** Weights and scales are rotated. Inputs and outputs, which are smaller, stay warm, as Ridgepoint's do. */
const COLD_FROM = 2 ** 20;

const noise = (Type, length, scale = 1) => Type.from({ length }, () => (Math.random() * 2 - 1) * scale);
const sum = (count, term) => Array.from({ length: count }, (_, index) => term(index)).reduce((a, b) => a + b);

/** Compares some outputs with `reference(index)`, loosely enough for f16 sums and int8 inputs. */
function verify(output, reference) {
  const places = Array.from({ length: 16 }, (_, index) => Math.floor((index * (output.length - 1)) / 15));
  const expected = places.map(reference);
  const largest = Math.max(...expected.map(Math.abs));
  if (!places.every((place, index) => Math.abs(output[place] - expected[index]) < 0.05 * largest))
    throw new Error('its output is wrong');
}

async function matmul(side, multiply) {
  const [a, b] = [noise(Float32Array, side * side), noise(Float32Array, side * side)];
  const { dispatches, result } = await record(() => multiply(a, b));
  verify(result, (at) => sum(side, (k) => a[at - (at % side) + k] * b[k * side + (at % side)]));
  return replay(dispatches);
}

async function fourBit(ort, rows, depth, type, level) {
  const Type = type === 'float16' ? Float16Array : Float32Array;
  const blocks = depth / BLOCK;
  const codes = Uint8Array.from({ length: (rows * depth) / 2 }, () => Math.random() * 256);
  const [scales, x] = [noise(Type, rows * blocks, 0.01), noise(Type, depth)];
  const constants = [
    { name: 'codes', type: 'uint8', dims: [rows, blocks, BLOCK / 2], data: codes },
    { name: 'scales', type, dims: [rows * blocks], data: scales },
  ];
  const attributes = { K: depth, N: rows, bits: 4, block_size: BLOCK, accuracy_level: level };
  const bytes = await model({
    operator: 'MatMulNBits',
    domain: 'com.microsoft',
    attributes,
    type,
    inputs: ['x'],
    constants,
  });
  const session = await ort.InferenceSession.create(bytes, { executionProviders: ['webgpu'] });
  const infer = () => session.run({ x: new ort.Tensor(type, x, [1, depth]) });
  // The first run may also repack the weights, which is no part of a product.
  await infer();
  const { dispatches, result } = await record(infer);
  const weight = (at) => (((codes[at >> 1] >> ((at & 1) * 4)) & 15) - 8) * scales[Math.floor(at / BLOCK)];
  verify(new Type(result.y.data.buffer), (row) => sum(depth, (k) => weight(row * depth + k) * x[k]));
  return replay(dispatches, COLD_FROM);
}

async function onnxRuntime(build, side, rows, depth) {
  const ort = await import(`/node_modules/onnxruntime-web/dist/${build}`);
  const multiply = async (a, b) => {
    const bytes = await model({ operator: 'MatMul', type: 'float32', inputs: ['a', 'b'] });
    const session = await ort.InferenceSession.create(bytes, { executionProviders: ['webgpu'] });
    return (await session.run({ a: new ort.Tensor(a, [side, side]), b: new ort.Tensor(b, [side, side]) })).y
      .data;
  };
  // Accuracy level 4 lets it round its input to int8.
  const products = ['float32', 'float16'].flatMap((type) =>
    [0, 4].map((level) => [
      `4-bit, ${type}, accuracy level ${level}`,
      () => fourBit(ort, rows, depth, type, level),
    ]),
  );
  return {
    name: `ONNX Runtime Web ${ort.env.versions.web} (${build})`,
    works: [['matmul', () => matmul(side, multiply)], ...products],
  };
}

async function tensorFlow(side) {
  for (const file of ['tfjs-core/dist/tf-core.min.js', 'tfjs-backend-webgpu/dist/tf-backend-webgpu.min.js']) {
    const script = Object.assign(document.createElement('script'), {
      src: `/node_modules/@tensorflow/${file}`,
    });
    await new Promise((onload, onerror) => document.head.append(Object.assign(script, { onload, onerror })));
  }
  const { tf } = globalThis;
  await tf.setBackend('webgpu');
  const multiply = (a, b) => tf.matMul(tf.tensor(a, [side, side]), tf.tensor(b, [side, side])).data();
  return { name: `TensorFlow.js ${tf.version_core}`, works: [['matmul', () => matmul(side, multiply)]] };
}

/** Each work's time in `ns`, or its `problem`. `noF16` is the flag that leaves out work in f16, if it was given. */
export async function time(library, side, rows, depth, noF16) {
  const { name, works } = await (library === 'tfjs'
    ? tensorFlow(side)
    : onnxRuntime(library, side, rows, depth));
  const results = [];
  for (const [work, measure] of works) {
    if (noF16 && work.includes('float16')) {
      results.push({ library: name, work, leftOutBy: noF16 });
      continue;
    }
    const outcome = await measure().then(
      (ns) => ({ ns }),
      (error) => ({ problem: String(error?.message ?? error).slice(0, 120) }),
    );
    results.push({ library: name, work, ...outcome });
  }
  return results;
}
