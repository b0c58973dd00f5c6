// Long captures and lost devices, on a device that does nothing.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { startCapture } from '../../dist/capture.js';
import { readReport } from '../../dist/index.js';

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc');
const held = () => (collect(), collect(), process.memoryUsage().heapUsed);

let lose;
let lost = false;
function mock(name, methods) {
  globalThis[name] = class {};
  Object.assign(globalThis[name].prototype, methods);
}
const make = (name, fields) => Object.assign(new globalThis[name](), fields);
const idle = (...names) => Object.fromEntries(names.map((name) => [name, () => {}]));
const limits = new Proxy({}, { get: () => 256 });
const features = new Set(['timestamp-query']);

mock('GPUTexture', {});
mock('GPURenderPassEncoder', {});
mock('GPUQueue', idle('submit', 'writeBuffer'));
mock('GPUComputePassEncoder', idle('setPipeline', 'setBindGroup', 'dispatchWorkgroups', 'end'));
mock('GPUCommandEncoder', {
  ...idle('resolveQuerySet', 'copyBufferToBuffer'),
  beginComputePass: () => make('GPUComputePassEncoder'),
  finish: () => ({}),
});
mock('GPUBuffer', {
  ...idle('destroy'),
  mapAsync: () => (lost ? Promise.reject(new Error('lost')) : turn()),
  getMappedRange() {
    const stamps = new BigUint64Array(Math.ceil(this.size / 8));
    return stamps.map((_, index) => 0xf0000000f0000001n + 1001n * BigInt(index)).buffer;
  },
});
mock('GPUDevice', {
  ...idle('pushErrorScope'),
  popErrorScope: async () => null,
  createQuerySet: () => idle('destroy'),
  createShaderModule: () => ({}),
  createComputePipeline: () => ({}),
  createBindGroup: () => ({}),
  createBuffer: (descriptor) => make('GPUBuffer', descriptor),
  createCommandEncoder: () => make('GPUCommandEncoder'),
});
mock('GPUAdapter', {
  requestDevice: async () =>
    make('GPUDevice', {
      features,
      limits,
      queue: make('GPUQueue'),
      lost: new Promise((resolve) => (lose = resolve)),
    }),
});
Object.defineProperty(globalThis, 'navigator', { value: { gpu: {}, userAgent: '' }, configurable: true });

/** An app at its worst: each step has a new shader, new labels, new sizes and new uniform values. */
function step(device, index, dispatches) {
  const label = `${index} ${'x'.repeat(200)}`;
  const code = `@compute @workgroup_size(1) fn main() {} // é→${String(index).repeat(1000)}`;
  const pipeline = device.createComputePipeline({
    label,
    compute: { module: device.createShaderModule({ code }) },
  });
  const buffer = device.createBuffer({ label, size: 1024, usage: 0x48 });
  const entries = Array.from({ length: 8 }, (_, binding) => ({ binding, resource: { buffer } }));
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass({ label });
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, device.createBindGroup({ layout: {}, entries }));
  for (let launch = 0; launch < dispatches; launch++) {
    if (launch % 8 === 0) device.queue.writeBuffer(buffer, 0, Uint32Array.of(index, launch));
    pass.dispatchWorkgroups(1 + (launch % 3));
  }
  pass.end();
  device.queue.submit([encoder.finish()]);
}

for (const detailed of [false, true]) {
  test(`a million dispatches stay under 96 MiB ${detailed ? 'in the detailed mode' : 'by default'}`, async (t) => {
    const before = held();
    const capture = startCapture({ detailed });
    const device = await make('GPUAdapter', { features }).requestDevice();
    let most = 0;
    for (let index = 1; index <= 40_000; index++) {
      step(device, index, 25);
      // No timestamp can come back until the app yields, so by then the most are waiting.
      if (index !== 35_000 && index !== 40_000) continue;
      most = Math.max(most, held() - before);
      await turn();
    }
    const report = await capture.stop();
    t.diagnostic(`The recorder held at most ${(most / 2 ** 20).toFixed(1)} MiB.`);
    assert.ok(most < 96 * 2 ** 20, `${most} bytes`);
    const { dispatchCount, kernels, memory } = (await readReport(JSON.stringify(report))).analysis.capture;
    assert.deepEqual([dispatchCount, memory.liveBytes], [1_000_000, 40_000 * 1024]);
    assert.equal(kernels.find(({ label }) => label === '(others)').launchCount, 25 * (40_000 - 2048));
    const { message } = report.warnings.find(({ code }) => code === 'dropped');
    assert.match(message, /events of the timeline.*sizes and values.*shader sources.*labels.*not taken/);
    assert.equal(report.capture.dropped.calls, 0);
  });
}

test('a lost device keeps its counts, frees its memory, and is reported', async () => {
  const capture = startCapture();
  const device = await make('GPUAdapter', { features }).requestDevice();
  step(device, 1, 5);
  lost = true;
  lose({ reason: 'unknown', message: 'The driver was reset.' });
  await turn();
  step(device, 2, 5);
  const report = await capture.stop();
  const { dispatchCount, gpuTime, memory } = report.analysis.capture;
  assert.deepEqual(
    [report.complete, dispatchCount, gpuTime, memory.peakBytes, memory.liveBytes],
    [false, 5, null, 1024, 0],
  );
  assert.match(
    report.warnings.find(({ code }) => code === 'device-lost').message,
    /The driver was reset\. Its/,
  );
  assert.equal(report.capture.dropped.untimedPasses, 1);
});
