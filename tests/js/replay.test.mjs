// Snapshots of an app's data, replays on them, and exports that carry them.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { after, test } from 'node:test';
import Ajv from 'ajv';
import { readReport, summarize } from '../../dist/index.js';
import { captureIn } from './capturing.mjs';
import { cli, scratch } from './harness.mjs';

const { inPage, close } = await captureIn('chromium');
after(close);
const path = scratch();

const kernelOf = (report, label) => report.analysis.capture.kernels.find((kernel) => kernel.label === label);
/** What the `gather` app writes: three times its table, which was doubled once, in reverse. */
const GATHERED = Array.from({ length: 256 }, (_, at) => 3 * 2 * (511 - at));

/** Runs in the page. `run` is an app's name in replayed.js, or the text of a function of `openApp`'s result. */
async function captureApp({ startCapture, exportDispatch }, run, options) {
  const apps = await import('/tests/fixtures/capture/replayed.js');
  const capture = startCapture(options);
  const result = await (apps[run] ? apps[run]() : (0, eval)(run)(await apps.openApp()));
  const report = await capture.stop();
  const specs = {};
  for (const { label, dispatches, replay } of report.analysis.capture.kernels) {
    const id = replay?.dispatch ?? dispatches.find(({ exportable }) => exportable)?.id;
    if (id !== undefined) specs[label] = await exportDispatch(report, id);
  }
  const listed = (_, value) => (value instanceof Uint8Array ? { byteLength: value.length } : value);
  return { result, report, specs: JSON.parse(JSON.stringify(specs, listed)) };
}

test("the command replays a worker's kernels, and its export proves a rewrite equal or wrong", async () => {
  const flags = ['--seconds', '3', '--out', path('app.json'), '--specs', path('specs')];
  const run = await cli(['capture', 'tests/fixtures/capture/replayed.html', ...flags]);
  assert.equal(run.status, 0, run.stderr);
  assert.match(run.stdout, /Replayed kernels[^]*\n +gather .* matched\n/);
  const saved = readFileSync(path('app.json'), 'utf8');
  const report = await readReport(saved);
  assert.deepEqual(report, JSON.parse(saved));
  const schema = JSON.parse(readFileSync('schema/report.schema.json', 'utf8'));
  assert.ok(new Ajv({ strict: false, validateFormats: false }).validate(schema, report));
  const { replay, notReplayed } = kernelOf(report, 'gather');
  assert.deepEqual(
    [replay.output, notReplayed, kernelOf(report, 'double').replay.output],
    ['matched', null, 'matched'],
  );
  assert.deepEqual([replay.counts.loadedBytes, replay.counts.storedBytes], [2048, 1024]);
  assert.ok(replay.timeNs > 0 && replay.inAppNs > 0 && replay.shareOfRoof > 0 && replay.limit);

  const file = readdirSync(path('specs')).find((name) => name.endsWith('-gather.json'));
  const spec = JSON.parse(readFileSync(path(`specs/${file}`), 'utf8'));
  const { table, gathered } = spec.bindings;
  const words = ({ $file }) => [
    ...new Uint32Array(new Uint8Array(readFileSync(path(`specs/${$file}`))).buffer),
  ];
  assert.deepEqual([spec.workgroups, table.expected, words(table.init)[0]], [[4, 1, 1], undefined, 2 * 256]);
  assert.deepEqual(words(gathered.expected), GATHERED);

  // These rewrites have no expected values, so only the base can show that one is wrong.
  const source = readFileSync(path(`specs/${spec.shader}`), 'utf8');
  const against = async (product) => {
    const bindings = { ...spec.bindings, gathered: { ...gathered, expected: undefined } };
    const rewrite = { ...spec, shader: undefined, source: source.replace('* factor', product), bindings };
    writeFileSync(path('specs/rewrite.json'), JSON.stringify(rewrite));
    const args = [
      path('specs/rewrite.json'),
      '--against',
      path(`specs/${file}`),
      '--threshold',
      '100%',
      '--json',
    ];
    const { status, stdout } = await cli(['kernel', ...args]);
    return { status, ...JSON.parse(stdout).analysis.against };
  };
  const [equal, wrong] = [await against('* (factor + 0u)'), await against('+ factor')];
  assert.deepEqual([equal.sameOutput, equal.wrong], ['passed', []]);
  assert.deepEqual([wrong.status, wrong.sameOutput, wrong.wrong], [1, 'failed', ['kernel/gather/warm']]);
  assert.match(wrong.warnings[0].message, /gathered\[0\] is 1025, and 3066 in the base/);

  writeFileSync(path('lost.json'), JSON.stringify({ ...spec, shader: `specs/${spec.shader}` }));
  const lost = await cli(['kernel', path('lost.json')]);
  assert.deepEqual(
    [lost.status, /Cannot read .*\.bin: no such file/.test(lost.stderr)],
    [2, true],
    lost.stderr,
  );
});

test('with no replay, nothing is copied and the report says so', async () => {
  const { result, report, specs } = await inPage(captureApp, 'gather', {});
  assert.deepEqual(result, { output: GATHERED, errors: [] });
  const { replay, notReplayed } = kernelOf(report, 'gather');
  assert.deepEqual([replay, notReplayed], [null, 'This capture replayed no kernel.']);
  assert.deepEqual(specs.gather.bindings.table, { bytes: 1024 });
});

test("mip levels and the whole sampler are replayed, and the app's texture seems unchanged", async () => {
  const { result, report, specs } = await inPage(captureApp, 'sampleLevels', { replay: true });
  assert.deepEqual(result, { errors: [], usage: 0x4 | 0x2 });
  assert.equal(kernelOf(report, 'sample').replay?.output, 'matched', kernelOf(report, 'sample').notReplayed);
  const texels = 20 * 12 + 10 * 6 + 5 * 3;
  const image = { size: [20, 12], format: 'rgba8unorm-srgb', levels: 3, init: { byteLength: 4 * texels } };
  assert.deepEqual(specs.sample.bindings.image, image);
});

test('the costliest kernel takes the place of others in the memory, and one that cannot fit says why', async () => {
  const app = async ({ buffer, kernel, pass, device, errors }) => {
    const code = (rounds) => `@group(0) @binding(0) var<storage, read_write> x: array<u32>;
      @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
        for (var i = 0u; i < ${rounds}u; i++) { x[id.x] = x[id.x] * 3u + 1u; } }`;
    // A kernel's buffer is copied twice, so only one of the first two fits in 1 MiB, and the third never does.
    const early = kernel('early', code(1), buffer(400_000));
    const later = [
      kernel('costly', code(2000), buffer(400_000)),
      kernel('large', code(500), buffer(1_200_000)),
    ];
    pass((open) => early(open).dispatchWorkgroups(1));
    for (let step = 0; step < 12; step++) {
      pass((open) => later.forEach((use) => use(open).dispatchWorkgroups(16)));
      await device.queue.onSubmittedWorkDone();
      await new Promise((resolve) => setTimeout(resolve, 150));
    }
    return errors;
  };
  const { result, report } = await inPage(captureApp, String(app), { replay: true, replayMemory: 1 });
  assert.deepEqual([result, kernelOf(report, 'costly').replay?.output], [[], 'matched']);
  assert.equal(
    kernelOf(report, 'large').notReplayed,
    'Its data takes 3 MiB, and the memory for replays is 1 MiB.',
  );
  const { rows } = (await summarize(report)).find(({ id }) => id === 'capture-replay-findings');
  assert.ok(rows.some(([name, text]) => name === 'large' && /not replayed.*3 MiB/.test(text)));
});

test('a device that refuses the memory for replays runs the app as before', async () => {
  const setUp = () => {
    const { createBuffer } = GPUDevice.prototype;
    GPUDevice.prototype.createBuffer = function (descriptor) {
      return createBuffer.call(
        this,
        descriptor.size >= 2 ** 28 ? { ...descriptor, size: 2 ** 40 } : descriptor,
      );
    };
  };
  const { result, report } = await inPage({ setUp, run: captureApp }, 'gather', { replay: true });
  assert.deepEqual([result, report.analysis.capture.problems], [{ output: GATHERED, errors: [] }, []]);
  assert.match(kernelOf(report, 'gather').notReplayed, /had no room/);
});

test('a refused submit is not replayed, and an output that differs is still timed', async () => {
  const app = async ({ buffer, kernel, pass, device }) => {
    const code = (value) => `@group(0) @binding(0) var<storage, read_write> x: array<u32>;
      @compute @workgroup_size(1) fn main() { x[0] = ${value}; }`;
    pass((open) => kernel('refused', code('7u'), buffer(1024))(open).dispatchWorkgroups(70_000));
    pass((open) => kernel('varies', code('0x5eedu'), buffer(1024))(open).dispatchWorkgroups(1));
    await device.queue.onSubmittedWorkDone();
    // From here on the kernel computes something else, as one with a race may.
    const { createShaderModule } = GPUDevice.prototype;
    GPUDevice.prototype.createShaderModule = function (given) {
      return createShaderModule.call(this, { ...given, code: given.code.replace('0x5eedu', '5u') });
    };
  };
  const { report } = await inPage(captureApp, String(app), { replay: true });
  assert.match(kernelOf(report, 'refused').notReplayed, /submit was refused/);
  const { output, summary, timeNs } = kernelOf(report, 'varies').replay;
  assert.deepEqual([output, timeNs > 0], ['differed', true]);
  assert.match(summary, /in 1 of 256 values \(x\[0\] is 5, and was 24301\)/);
});

test('an export has the indirect counts and the small values that its launch had', async () => {
  const app = async ({ buffer, kernel, pass, device }) => {
    const code = (statement) => `@group(0) @binding(0) var<storage, read_write> n: array<u32>;
      @compute @workgroup_size(1) fn main() { ${statement}; }`;
    const [counts, sink] = [buffer(12), buffer(1024)];
    const growing = kernel('growing', code('n[0] = 1u'), sink);
    for (const count of [0, 500, 20]) {
      device.queue.writeBuffer(counts, 0, Uint32Array.of(count, 1, 1));
      pass((open) => growing(open).dispatchWorkgroupsIndirect(counts, 0));
    }
    pass((open) => {
      kernel('seven', code('n[0] = 7u'), counts)(open).dispatchWorkgroups(1);
      kernel('planned', code('n[1] = 1u'), sink)(open).dispatchWorkgroupsIndirect(counts, 0);
      kernel('three', code('n[0] = 3u'), counts)(open).dispatchWorkgroups(1);
    });
  };
  const { specs } = await inPage(captureApp, String(app), {});
  assert.deepEqual([specs.growing.workgroups[0], specs.planned.workgroups[0]], [500, 7]);
  assert.deepEqual([specs.seven.bindings.n.words[0], specs.three.bindings.n.words[0]], [20, 7]);
});

test("a dynamic offset counts whether the layout is the app's own or came from a pipeline", async () => {
  const app = async ({ buffer, pass, device }) => {
    const code =
      '@group(0) @binding(0) var<uniform> n: u32; @compute @workgroup_size(1) fn main() { _ = n; }';
    const entries = [{ binding: 0, visibility: GPUShaderStage.COMPUTE, buffer: { hasDynamicOffset: true } }];
    const own = device.createBindGroupLayout({ entries });
    const layout = device.createPipelineLayout({ bindGroupLayouts: [own].values() });
    const values = buffer(
      Uint32Array.from({ length: 65 }, (_, at) => (at ? 1000 : 7)),
      GPUBufferUsage.UNIFORM,
    );
    for (const label of ['own', 'createComputePipeline', 'createComputePipelineAsync']) {
      const descriptor = { label, layout, compute: { module: device.createShaderModule({ code }) } };
      const pipeline = await device[label === 'own' ? 'createComputePipeline' : label](descriptor);
      const group = device.createBindGroup({
        layout: label === 'own' ? own : pipeline.getBindGroupLayout(0),
        entries: [{ binding: 0, resource: { buffer: values, size: 4 } }],
      });
      pass(
        (open) => (
          open.setPipeline(pipeline),
          open.setBindGroup(0, group, [256]),
          open.dispatchWorkgroups(1)
        ),
      );
    }
  };
  const { specs } = await inPage(captureApp, String(app), {});
  assert.deepEqual(
    Object.values(specs).map(({ bindings }) => bindings.n.words),
    [[1000], [1000], [1000]],
  );
});

for (const [title, name, build] of [
  ['ONNX Runtime Web', 'onnx', 'ort.webgpu.min.mjs'],
  ['TensorFlow.js', 'tensorFlow'],
]) {
  test(`the costliest kernel of ${title} replays to the output that it gave in the app`, async () => {
    const work = async ({ startCapture }, name, build, options) => {
      const capture = options && startCapture(options);
      const outputs = await (await import('/tests/fixtures/capture/libraries.js'))[name](build);
      return { outputs, report: await capture?.stop() };
    };
    const { outputs, report } = await inPage(work, name, build, { replay: true });
    assert.deepEqual(outputs, (await inPage(work, name, build, null)).outputs);
    const [{ replay, notReplayed }] = report.analysis.capture.kernels;
    assert.equal(replay?.output, 'matched', notReplayed);
    const { measurements } = report.capture.dispatches[replay.dispatch].replay.run;
    assert.equal(measurements.find(({ id }) => id.startsWith('kernel/')).check.compared, 32 * 64);
    assert.ok(replay.counts.flops > 0 && replay.shareOfRoof > 0);
  });
}
