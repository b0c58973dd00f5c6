// Real libraries and the command line, from a capture to a kernel that runs.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { exportDispatch } from '../../dist/capture.js';
import { captureIn, launches, warningsOf } from './capturing.mjs';
import { cli, scratch } from './harness.mjs';

const { url, inPage, close } = await captureIn('chromium');
after(close);
const path = scratch();
const PAGE = 'tests/fixtures/capture/page.html';

/** Counts dispatches with a wrapper of its own, under the recorder's. */
async function workload({ startCapture }, name, build, options) {
  let counted = 0;
  for (const method of ['dispatchWorkgroups', 'dispatchWorkgroupsIndirect']) {
    const original = GPUComputePassEncoder.prototype[method];
    GPUComputePassEncoder.prototype[method] = function (...args) {
      counted++;
      return original.apply(this, args);
    };
  }
  const capture = options && startCapture(options);
  const outputs = await (await import('/tests/fixtures/capture/libraries.js'))[name](build);
  return { outputs, counted, report: await capture?.stop() };
}

for (const [title, name, build] of [
  ['ONNX Runtime Web', 'onnx', 'ort.min.mjs'],
  ["ONNX Runtime Web's native WebGPU build", 'onnx', 'ort.webgpu.min.mjs'],
  ['TensorFlow.js', 'tensorFlow'],
]) {
  test(`${title} gives the same outputs, is counted exactly, and exports a kernel that runs`, async () => {
    const plain = await inPage(workload, name, build, null);
    assert.ok(plain.counted >= 6 && new Set(plain.outputs).size > 10);
    let report;
    for (const detailed of [false, true]) {
      const captured = await inPage(workload, name, build, { detailed });
      report = captured.report;
      assert.deepEqual(captured.outputs, plain.outputs);
      assert.deepEqual(
        [report.analysis.capture.dispatchCount, captured.counted],
        [plain.counted, plain.counted],
      );
      assert.deepEqual(warningsOf(report), []);
    }
    const { kernels } = report.analysis.capture;
    for (const { launchCount, stats, dispatches } of kernels) {
      assert.ok(
        stats.launchCount === launchCount && dispatches.every(({ exportable }) => exportable),
        stats.name,
      );
    }
    const matmul = kernels.find(({ dispatches }) => dispatches[0].id === 0);
    assert.equal(matmul.launchCount, 3);
    writeFileSync(path('spec.json'), JSON.stringify(await exportDispatch(report, matmul.dispatches[0].id)));
    const { status, stdout, stderr } = await cli(['kernel', path('spec.json'), '--json']);
    assert.equal(status, 0, stderr);
    assert.ok(
      JSON.parse(stdout).measurements.some(
        ({ id, samplesNs }) => id.startsWith('kernel/') && samplesNs.length > 0,
      ),
    );
  });
}

test('the command captures a file, and a saved capture gives the same exports', async () => {
  const exports = (name) => ['--trace', path(`${name}.trace`), '--specs', path(name)];
  const run = await cli([
    'capture',
    PAGE,
    '--seconds',
    '3',
    '--detailed',
    '--out',
    path('app.json'),
    ...exports('a'),
  ]);
  assert.equal(run.status, 0, run.stderr);
  assert.match(run.stdout, /scale +4 +4 /);
  assert.equal((await cli(['show', path('app.json')])).stdout, run.stdout);
  assert.equal((await cli(['extract', path('app.json'), ...exports('b')])).status, 0);
  assert.equal(readFileSync(path('b.trace'), 'utf8'), readFileSync(path('a.trace'), 'utf8'));
  assert.match(
    readdirSync(path('b')).sort().join(),
    /^0-scale.json,0-scale.wgsl,1-shift-\w{6}.json,1-shift-\w{6}.wgsl$/,
  );
});

test("the command reaches into an app's worker", async () => {
  const { status, stdout, stderr } = await cli([
    'capture',
    `${url}${PAGE}?worker`,
    '--seconds',
    '3',
    '--json',
  ]);
  assert.equal(status, 0, stderr);
  assert.deepEqual(launches(JSON.parse(stdout)), { scale: [4, 4], shift: [2, 2] });
});

test('bad input to the commands is named', async () => {
  for (const [args, words] of [
    [['capture', 'example.com'], /neither a file nor an address/],
    [['capture', PAGE, '--seconds', 'soon'], /a number above 0/],
    [['capture', `${url}missing.html`], /answered 404/],
    [['extract', 'tests/fixtures/reports/format-1-device.json', '--trace', path('t')], /not a capture/],
    [['extract', path('app.json')], /Give --trace/],
  ]) {
    const { status, stderr } = await cli(args);
    assert.deepEqual([status, words.test(stderr)], [2, true], stderr);
  }
});
