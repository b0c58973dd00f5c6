// The recorder: what it counts, and that the app cannot tell.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import Ajv from 'ajv';
import { exportDispatch, exportTrace, startCapture } from '../../dist/capture.js';
import { readReport, summarize } from '../../dist/index.js';
import { captureIn, launches, warningsOf } from './capturing.mjs';
import { faulty } from './faults.mjs';

const { inPage, close } = await captureIn('chromium');
after(close);

const dispatchesOf = (report, label) =>
  report.analysis.capture.kernels.find((kernel) => kernel.label.startsWith(label)).dispatches;
const bits = (value) => new Uint32Array(Float32Array.of(value).buffer)[0];

async function captureMixed({ startCapture, mixed }, options) {
  const capture = startCapture(options);
  const { results, errors, settings } = await mixed();
  const wasm = performance.getEntriesByType('resource').some(({ name }) => name.endsWith('.wasm'));
  return { results, errors, wasm, usage: settings.usage, report: await capture.stop() };
}

test('by default it times the kernels of an app that runs once, also where a pass mixes them', async () => {
  const { report, ...seen } = await inPage(captureMixed, {});
  assert.deepEqual(seen, { results: [22], errors: [], wasm: false, usage: 0x40 });
  const { dispatchCount, kernels, passes, memory, timeline, overhead } = report.analysis.capture;
  assert.deepEqual([dispatchCount, launches(report), overhead], [6, { scale: [4, 4], shift: [2, 2] }, null]);
  const [scale, shift] = kernels.toSorted((a, b) => a.label.localeCompare(b.label));
  assert.match(shift.label, /^shift#[0-9a-f]{6}$/);
  assert.deepEqual([scale.stats.invocations, shift.time.scaled, passes], [256, false, []]);
  assert.ok(scale.stats.totalTimeNs > 0 && shift.time.totalNs > 0);
  const { frames, verdict, problems, debugGroups } = report.analysis.capture;
  assert.deepEqual([frames, problems, debugGroups.map(({ launchCount }) => launchCount)], [null, [], [3]]);
  assert.match(verdict.summary, /The GPU worked for/);
  assert.deepEqual([memory.peakBytes, memory.liveBytes, memory.neverDestroyedCount], [2560, 1536, 2]);
  const counts = Object.fromEntries(
    timeline.activities.map(({ kind, count, bytes }) => [kind, [count, bytes]]),
  );
  const { compile, ...exact } = counts;
  assert.ok(compile[0] >= 1);
  assert.deepEqual(exact, {
    shader: [1, 0],
    pipeline: [2, 0],
    upload: [2, 1536],
    submit: [3, 0],
    gpu: [3, 0],
    readback: [1, 1024],
  });
  assert.deepEqual(warningsOf(report), []);

  const valid = new Ajv({ strict: false, validateFormats: false }).compile(
    JSON.parse(readFileSync('schema/report.schema.json', 'utf8')),
  );
  assert.ok(valid(report), JSON.stringify(valid.errors));
  assert.deepEqual(await readReport(JSON.stringify({ ...report, analysis: undefined })), report);
  const { traceEvents } = JSON.parse(await exportTrace(report));
  assert.deepEqual(
    traceEvents.filter(({ cat }) => cat === 'GPU work').map(({ name }) => name),
    ['scale', 'scale', shift.label],
  );

  const { source, ...spec } = await exportDispatch(report, dispatchesOf(report, 'shift')[0].id);
  assert.match(source, /fn shift/);
  assert.deepEqual(spec, {
    ...{ name: shift.label, entry: 'shift', params: { WG: 32 }, workgroups: [8, 1, 1] },
    bindings: { values: { bytes: 1024 }, settings: { bytes: 8, words: [bits(3), 256] } },
  });
  await assert.rejects(exportDispatch(report, 9), { code: 'bad-input', message: /the capture has 2/ });
  await assert.rejects(exportDispatch(report, 'scale'), { code: 'bad-input' });
});

test('the detailed mode times each dispatch, in Firefox too, and says what that cost', async (t) => {
  const firefox = await captureIn('firefox');
  t.after(firefox.close);
  for (const run of [inPage, firefox.inPage]) {
    const { report, results, errors } = await run(captureMixed, { detailed: true });
    const { passes, overhead } = report.analysis.capture;
    assert.deepEqual([results, errors, passes, overhead.addedPasses], [[22], [], [], 4]);
    assert.deepEqual(launches(report), { scale: [4, 4], shift: [2, 2] });
    assert.equal(overhead.gpuTime.launches, 4);
  }
});

test('stop restores every method, and work that is then open still runs', async () => {
  const seen = await inPage(async ({ startCapture, setUp }) => {
    const types = Object.getOwnPropertyNames(globalThis).filter((name) => name.startsWith('GPU'));
    const members = () =>
      types.flatMap((name) =>
        Object.values(Object.getOwnPropertyDescriptors(globalThis[name].prototype ?? {})),
      );
    const before = members();
    const capture = startCapture({ detailed: true });
    const refusals = [{}, { detail: true }].map((options) => {
      try {
        return startCapture(options);
      } catch ({ message }) {
        return message;
      }
    });
    const app = await setUp();
    app.run((pass) => pass.dispatchWorkgroups(8));
    let stopped;
    const open = app.encode((pass) => {
      pass.dispatchWorkgroups(8);
      pass.dispatchWorkgroups(8);
      stopped = capture.stop();
      pass.dispatchWorkgroups(8);
    });
    const counts = [await stopped, await capture.stop()].map(
      (report) => report.analysis.capture.dispatchCount,
    );
    app.device.queue.submit([open]);
    const changed = members().filter(
      (each, at) => each.value !== before[at].value || each.get !== before[at].get,
    );
    return { refusals, counts, changed: changed.length, result: (await app.read())[0], errors: app.errors };
  });
  assert.match(seen.refusals.join(), /already running.*no option detail\./);
  assert.deepEqual(
    { ...seen, refusals: 0 },
    { refusals: 0, counts: [1, 1], changed: 0, result: 16, errors: [] },
  );
  assert.throws(() => startCapture(), { code: 'no-webgpu' });
});

test("the app's timestamps, error scopes and exceptions are as they are without a capture", async () => {
  const work = async ({ startCapture, setUp }, options) => {
    const capture = options && startCapture(options);
    const { device, run, read, encode, errors } = await setUp({ requiredFeatures: ['timestamp-query'] });
    const querySet = device.createQuerySet({ type: 'timestamp', count: 4 });
    const resolved = device.createBuffer({
      size: 32,
      usage: GPUBufferUsage.QUERY_RESOLVE | GPUBufferUsage.COPY_SRC,
    });
    device.pushErrorScope('validation');
    const twice = (pass) => [1, 2].forEach(() => pass.dispatchWorkgroups(8));
    run(twice, { timestampWrites: { querySet, beginningOfPassWriteIndex: 3, endOfPassWriteIndex: 1 } });
    const encoder = device.createCommandEncoder();
    encoder.resolveQuerySet(querySet, 0, 4, resolved, 0);
    device.queue.submit([encoder.finish()]);
    encode(twice);
    const stamps = await read(resolved, BigUint64Array);
    // Long enough for the recorder to read its own timestamps inside the app's scope.
    await new Promise((resolve) => setTimeout(resolve, 300));
    const scopes = [await device.popErrorScope()];
    device.pushErrorScope('validation');
    run((pass) => pass.dispatchWorkgroups(70_000));
    scopes.push(await device.popErrorScope());
    const thrown = await Promise.allSettled([
      (async () => device.createBuffer())(),
      (async () => device.queue.submit(7))(),
      device.popErrorScope(),
      resolved.mapAsync(GPUMapMode.READ),
    ]);
    const result = (await read())[0];
    const seen = {
      result,
      errors: errors.length,
      scopes: scopes.map((each) => each?.message),
      thrown: thrown.map(({ reason }) => String(reason)),
    };
    return { seen, ownNs: Number(stamps[1] - stamps[3]), report: await capture?.stop() };
  };
  const plain = await inPage(work, null);
  assert.deepEqual([plain.seen.result, plain.seen.scopes[0]], [4, null]);
  for (const detailed of [false, true]) {
    const { seen, ownNs, report } = await inPage(work, { detailed });
    assert.deepEqual(seen, plain.seen);
    assert.ok(ownNs > 0);
    // The pass that was never submitted does not count, and the refused one has no time.
    assert.deepEqual(launches(report), { scale: [3, 2] });
    assert.equal(report.analysis.capture.kernels[0].time.totalNs, ownNs);
    assert.deepEqual([report.capture.dropped.rejectedPasses, report.capture.dropped.calls], [1, 0]);
    assert.deepEqual(
      dispatchesOf(report, 'scale').map(({ exportable }) => exportable),
      [true, false],
    );
  }
});

test('indirect dispatches, render passes, textures and several devices are followed', async () => {
  const { report, result } = await inPage(async ({ startCapture, setUp, mixed }) => {
    const earlier = await setUp();
    const capture = startCapture();
    earlier.run((pass) => pass.dispatchWorkgroups(8));
    const { device, run, read } = await setUp();
    const counts = device.createBuffer({
      size: 16,
      usage: GPUBufferUsage.INDIRECT | GPUBufferUsage.COPY_DST,
    });
    device.queue.writeBuffer(counts, 0, Uint32Array.of(0, 5, 1, 1));
    run((pass) => pass.dispatchWorkgroupsIndirect(counts, 4));
    const usage = GPUTextureUsage.RENDER_ATTACHMENT;
    const target = device.createTexture({
      label: 'target',
      size: [64, 32],
      format: 'rgba16float',
      mipLevelCount: 2,
      usage,
    });
    const encoder = device.createCommandEncoder();
    const colorAttachments = [
      { view: target.createView({ mipLevelCount: 1 }), loadOp: 'clear', storeOp: 'store' },
    ];
    encoder.beginRenderPass({ label: 'clear', colorAttachments }).end();
    device.queue.submit([encoder.finish()]);
    const result = (await read()).filter((value) => value === 2).length;
    const second = await mixed();
    second.device.destroy();
    second.settings.destroy();
    await second.device.lost;
    return { result, report: await capture.stop() };
  });
  const { passes, memory } = report.analysis.capture;
  assert.deepEqual([result, report.capture.devices.length, warningsOf(report)], [160, 2, []]);
  assert.deepEqual(launches(report), { scale: [5, 5], shift: [2, 2] });
  assert.deepEqual(
    dispatchesOf(report, 'scale')
      .map(({ workgroups }) => workgroups[0])
      .sort(),
    [5, 8],
  );
  assert.deepEqual(
    passes.filter(({ render }) => render).map(({ label, time }) => [label, time.launches]),
    [['clear', 1]],
  );
  const textureBytes = (64 * 32 + 32 * 16) * 8;
  assert.deepEqual([memory.byLabel[0].label, memory.byLabel[0].liveBytes], ['target', textureBytes]);
  assert.equal(memory.liveBytes, textureBytes + 1536 + 16);
});

test('under a 65,536 ns clock, rounding is never shown as a time', async () => {
  const report = await inPage(
    faulty(async ({ startCapture, setUp }) => {
      // Every pass takes 5 µs, and starts at a seeded moment.
      let [now, seed] = [10n ** 12n, 1];
      globalThis.faults.stamps = () => {
        now += BigInt(10_000 + ((seed = (seed * 48_271) % 2_147_483_647) % 200_000));
        return [now & ~0xffffn, (now + 5000n) & ~0xffffn];
      };
      const capture = startCapture();
      const { run, read, shift } = await setUp();
      for (let launch = 0; launch < 1510; launch++) {
        run((pass) => (launch < 10 && pass.setPipeline(shift), pass.dispatchWorkgroups(1)));
      }
      await read();
      return capture.stop();
    }),
  );
  const [many, few] = report.analysis.capture.kernels;
  assert.deepEqual([report.clock.stepNs, many.launchCount, few.launchCount], [65_536, 1500, 10]);
  assert.ok(Math.abs(many.time.totalNs - 1500 * 5000) <= many.time.uncertaintyNs, JSON.stringify(many.time));
  assert.deepEqual([many.stats.greatestTimeNs, few.time.totalNs, few.stats.averageTimeNs], [0, null, 0]);
  const { rows } = (await summarize(report)).find(({ id }) => id === 'capture-kernels');
  assert.match(`${rows[0][4]}, ${rows[1][4]}`, /µs ±\d+.*, under /);
  assert.ok(warningsOf(report).includes('coarse-clock'));
});

test('a device without timestamps is counted and not timed', async () => {
  const { report, results } = await inPage(
    {
      setUp: `(${faulty().setUp})(); faults.without = ['timestamp-query']`,
      run: captureMixed,
    },
    { detailed: true },
  );
  assert.deepEqual([results, launches(report)], [[22], { scale: [4, 0], shift: [2, 0] }]);
  assert.deepEqual([warningsOf(report), report.analysis.capture.gpuTime], [['no-timestamps'], null]);
});

test('it works inside a worker', async () => {
  const report = await inPage(() => {
    const script = `import { startCapture } from '${location.origin}/dist/capture.js';
      import { mixed } from '${location.origin}/tests/fixtures/capture/app.js';
      const capture = startCapture();
      await mixed();
      postMessage(await capture.stop());`;
    const worker = new Worker(URL.createObjectURL(new Blob([script], { type: 'text/javascript' })), {
      type: 'module',
    });
    return new Promise((resolve, onerror) =>
      Object.assign(worker, { onerror, onmessage: ({ data }) => resolve(data) }),
    );
  });
  assert.deepEqual(launches(report), { scale: [4, 4], shift: [2, 2] });
});

test('a dispatch with textures, a sampler and a small table exports whole, and runs', async () => {
  const { spec, timed } = await inPage(async ({ startCapture, exportDispatch, openDevice }) => {
    const capture = startCapture();
    const device = await openDevice();
    const code = `@group(0) @binding(0) var image: texture_2d<f32>;
      @group(0) @binding(1) var blend: sampler;
      @group(1) @binding(0) var half: texture_storage_2d<rgba8unorm, write>;
      @group(1) @binding(1) var<storage> steps: array<u32>;
      @id(3) override flip = false;
      @compute @workgroup_size(8, 8) fn halve(@builtin(global_invocation_id) id: vec3u) {
        let at = vec2f(select(id.xy, id.yx, flip) * steps[1]) / 64;
        textureStore(half, id.xy, textureSampleLevel(image, blend, at, 0));
      }`;
    const compute = { module: device.createShaderModule({ code }), constants: { 3: true } };
    const pipeline = device.createComputePipeline({ layout: 'auto', compute });
    const usage = GPUTextureUsage.TEXTURE_BINDING | GPUTextureUsage.STORAGE_BINDING;
    const pyramid = device.createTexture({ size: [64, 32], format: 'rgba8unorm', mipLevelCount: 2, usage });
    const level = (baseMipLevel) => pyramid.createView({ baseMipLevel, mipLevelCount: 1 });
    const buffer = device.createBuffer({ size: 8, usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST });
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    [
      [level(0), device.createSampler({ magFilter: 'linear' })],
      [level(1), { buffer }],
    ].forEach((resources, group) => {
      const entries = resources.map((resource, binding) => ({ binding, resource }));
      pass.setBindGroup(
        group,
        device.createBindGroup({ layout: pipeline.getBindGroupLayout(group), entries }),
      );
    });
    pass.dispatchWorkgroups(4, 2);
    pass.end();
    // A write after the encoding still comes before the dispatch, and one after the submit does not.
    device.queue.writeBuffer(buffer, 0, Uint32Array.of(1, 2));
    device.queue.submit([encoder.finish()]);
    device.queue.writeBuffer(buffer, 0, Uint32Array.of(8, 9));
    const spec = await exportDispatch(await capture.stop(), 0);
    const { analysis } = await (await (await import('/dist/index.js')).createProfiler()).profileKernel(spec);
    return { spec, timed: analysis.cases.some(({ id }) => id.startsWith('kernel/halve')) };
  });
  assert.deepEqual([spec.entry, spec.params, spec.workgroups, timed], ['halve', { 3: 1 }, [4, 2, 1], true]);
  assert.deepEqual(spec.bindings, {
    image: { size: [64, 32], format: 'rgba8unorm' },
    blend: { filter: 'linear' },
    half: { size: [32, 16], format: 'rgba8unorm' },
    steps: { bytes: 8, words: [1, 2] },
  });
});

test('launches are told apart by every member of a uniform, whichever was written last', async () => {
  const report = await inPage(async ({ startCapture }) => {
    const capture = startCapture();
    const device = await (await navigator.gpu.requestAdapter()).requestDevice();
    const code =
      '@group(0) @binding(0) var<uniform> u: vec2u; @compute @workgroup_size(1) fn main() { _ = u; }';
    const pipeline = device.createComputePipeline({
      layout: 'auto',
      compute: { module: device.createShaderModule({ code }) },
    });
    const buffer = device.createBuffer({ size: 8, usage: GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST });
    const group = device.createBindGroup({
      layout: pipeline.getBindGroupLayout(0),
      entries: [{ binding: 0, resource: { buffer } }],
    });
    for (const count of [1, 500, 500]) {
      device.queue.writeBuffer(buffer, 0, Uint32Array.of(count));
      device.queue.writeBuffer(buffer, 4, Uint32Array.of(7));
      const encoder = device.createCommandEncoder();
      const pass = encoder.beginComputePass();
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(1);
      pass.end();
      device.queue.submit([encoder.finish()]);
    }
    return capture.stop();
  });
  const exported = dispatchesOf(report, 'main').map(async ({ id }) =>
    (await exportDispatch(report, id)).bindings.u.words.join(),
  );
  assert.deepEqual((await Promise.all(exported)).sort(), ['1,7', '500,7']);
});
