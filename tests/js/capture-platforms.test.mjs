// Names, the app's own problems, and the ways in which platforms' timestamps and query sets differ.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { captureIn, launches } from './capturing.mjs';
import { faulty } from './faults.mjs';

const { inPage, close } = await captureIn('chromium');
after(close);

test('render passes are named by label, debug group, pipeline or attachments', async () => {
  const report = await inPage(async ({ startCapture, setUp }) => {
    const capture = startCapture();
    const { device, shift, run, read } = await setUp();
    shift.label = 'late-pipeline';
    run((pass) => (pass.setPipeline(shift), pass.dispatchWorkgroups(1)));
    const format = 'rgba8unorm';
    const texture = device.createTexture({
      size: [32, 16],
      format,
      usage: GPUTextureUsage.RENDER_ATTACHMENT,
    });
    texture.label = 'late-texture';
    const module = device.createShaderModule({
      code: `@vertex fn corner() -> @builtin(position) vec4f { return vec4f(); }
        @fragment fn shade() -> @location(0) vec4f { return vec4f(); }`,
    });
    const stages = { vertex: { module }, fragment: { module, targets: [{ format }] } };
    const pipeline = device.createRenderPipeline({ label: 'sky', layout: 'auto', ...stages });
    const bundle = device.createRenderBundleEncoder({ colorFormats: [format] });
    bundle.setPipeline(pipeline);
    [1, 2].forEach(() => bundle.draw(3));
    const encoder = device.createCommandEncoder();
    const render = (fill) => {
      const colorAttachments = [{ view: texture.createView(), loadOp: 'clear', storeOp: 'store' }];
      const pass = encoder.beginRenderPass({ colorAttachments });
      fill?.(pass);
      pass.end();
    };
    render((pass) => (pass.label = 'late-pass'));
    ['scene', 'shadows'].forEach((label) => encoder.pushDebugGroup(label));
    render();
    [1, 2].forEach(() => encoder.popDebugGroup());
    render((pass) => (pass.executeBundles([bundle.finish()]), pass.setPipeline(pipeline), pass.draw(3)));
    render();
    device.queue.submit([encoder.finish()]);
    await read();
    // Nothing is drawn to the canvas, because this browser's software adapter cannot present.
    const context = new OffscreenCanvas(100, 50).getContext('webgpu');
    context.configure({ device, format });
    [1, 2].forEach(() => context.getCurrentTexture());
    return capture.stop();
  });
  const { passes, debugGroups, memory } = report.analysis.capture;
  assert.deepEqual(passes.map((pass) => [pass.label, pass.namedBy, pass.drawsPerPass, pass.target]).sort(), [
    ['late-pass', null, 0, [32, 16]],
    ['late-texture', 'attachments', 0, [32, 16]],
    ['scene / shadows', 'debug-group', 0, [32, 16]],
    ['sky', 'pipeline', 3, [32, 16]],
  ]);
  assert.deepEqual(debugGroups.map(({ label, launchCount }) => [label, launchCount]).sort(), [
    ['scene / shadows', 1],
    ['scene', 1],
  ]);
  assert.deepEqual(launches(report), { 'late-pipeline': [1, 1] });
  const peaks = Object.fromEntries(memory.byLabel.map(({ label, peakBytes }) => [label, peakBytes]));
  assert.deepEqual([peaks['late-texture'], peaks['(canvas)'], peaks['']], [2048, 20_000, undefined]);
});

test("the app's errors are listed with their counts, and the app still gets them", async () => {
  const { report, errors } = await inPage(async ({ startCapture, setUp }) => {
    const capture = startCapture();
    const { device, run, read, errors } = await setUp();
    for (const type of ['error', 'unhandledrejection'])
      addEventListener(type, (event) => event.preventDefault());
    [1, 2].forEach(() => run((pass) => pass.dispatchWorkgroups(70_000)));
    device.pushErrorScope('validation');
    device.createShaderModule({ code: 'not wgsl' });
    errors.push((await device.popErrorScope()).message);
    // Errors from a script that the test injects would be hidden from the page, as another origin's are.
    const textContent = `Promise.reject(new RangeError('rejected')); throw new TypeError('thrown');`;
    document.head.append(Object.assign(document.createElement('script'), { textContent }));
    const missing = Object.assign(document.createElement('script'), { src: '/missing.js?key=secret' });
    await new Promise((onerror) => document.head.append(Object.assign(missing, { onerror })));
    await read();
    return { report: await capture.stop(), errors };
  });
  const listed = (code, words) =>
    report.analysis.capture.problems
      .filter((each) => each.code === code && words.test(each.message))
      .map(({ count }) => count);
  const found = [
    listed('validation-error', /70000/),
    listed('validation-error', /parsing WGSL/),
    listed('uncaught-exception', /^TypeError: thrown$/),
    listed('unhandled-rejection', /^RangeError: rejected$/),
    listed('failed-load', /missing\.js: the server answered 404$/),
    listed('failed-load', /./),
  ];
  assert.deepEqual(found, [[2], [1], [1], [1], [1], [1]], JSON.stringify(report.analysis.capture.problems));
  assert.equal(errors.filter((message) => /70000|parsing WGSL/.test(message)).length, 3);
});

test('passes that overlap are counted once', async () => {
  const report = await inPage(
    faulty(async ({ startCapture, setUp }) => {
      // Four passes start together, and one ends every 100 µs.
      let passes = 0n;
      globalThis.faults.stamps = () => [10n ** 9n + 1n, 10n ** 9n + 1n + 100_001n * ++passes];
      const capture = startCapture();
      const { device, encode } = await setUp();
      device.queue.submit([1, 2, 3, 4].map(() => encode((pass) => pass.dispatchWorkgroups(8))));
      return capture.stop();
    }),
  );
  assert.equal(
    report.analysis.capture.kernels[0].time.atMostNs - report.analysis.capture.kernels[0].time.uncertaintyNs,
    400_004,
  );
});

test('a clock that jumps between readbacks does not stretch the timeline', async () => {
  const report = await inPage(
    faulty(async ({ startCapture, setUp }) => {
      const capture = startCapture();
      const { run, read } = await setUp();
      for (const seconds of [100n, 500n, 0n]) {
        globalThis.faults.stamps = (pair) => pair.map((stamp) => stamp + seconds * 10n ** 9n);
        run((pass) => pass.dispatchWorkgroups(8));
        await new Promise((resolve) => setTimeout(resolve, 250));
        await read();
      }
      return capture.stop();
    }),
  );
  assert.deepEqual(launches(report), { scale: [3, 3] });
  assert.ok(report.analysis.capture.timeline.activeMs <= report.durationMs + 1000);
});

test("a pass with only one of the app's own timestamps is timed, and the app gets its own", async () => {
  const { report, stamps, result } = await inPage(async ({ startCapture, setUp }) => {
    const capture = startCapture();
    const { device, run, read } = await setUp({ requiredFeatures: ['timestamp-query'] });
    const querySet = device.createQuerySet({ type: 'timestamp', count: 2 });
    for (const write of [{ beginningOfPassWriteIndex: 0 }, { endOfPassWriteIndex: 1 }]) {
      run((pass) => pass.dispatchWorkgroups(8), { timestampWrites: { querySet, ...write } });
    }
    const usage = GPUBufferUsage.QUERY_RESOLVE | GPUBufferUsage.COPY_SRC;
    const [resolved, encoder] = [device.createBuffer({ size: 16, usage }), device.createCommandEncoder()];
    encoder.resolveQuerySet(querySet, 0, 2, resolved, 0);
    device.queue.submit([encoder.finish()]);
    const stamps = (await read(resolved, BigUint64Array)).map(Number);
    return { stamps, result: (await read())[0], report: await capture.stop() };
  });
  assert.deepEqual([launches(report), result], [{ scale: [2, 2] }, 4]);
  assert.ok(stamps[0] > 0 && stamps[1] > stamps[0]);
});

test('a device that is short of query sets gives them to the app, whose work still runs', async () => {
  const run = async ({ startCapture, setUp }, room, taken) => {
    // Past its room, the device hands out invalid sets, as Metal does.
    const [{ createQuerySet }, { destroy }, alive] = [GPUDevice.prototype, GPUQuerySet.prototype, new Set()];
    GPUDevice.prototype.createQuerySet = function (descriptor) {
      if (alive.size >= room) return createQuerySet.call(this, { ...descriptor, count: 5000 });
      const querySet = createQuerySet.call(this, descriptor);
      return (alive.add(querySet), querySet);
    };
    GPUQuerySet.prototype.destroy = function () {
      alive.delete(this);
      destroy.call(this);
    };
    const capture = startCapture();
    const app = await setUp({ requiredFeatures: ['timestamp-query'] });
    app.run((pass) => pass.dispatchWorkgroups(8));
    for (let set = 0; set < taken; set++) app.device.createQuerySet({ type: 'timestamp', count: 2 });
    app.run((pass) => pass.dispatchWorkgroups(8));
    return { result: (await app.read())[0], errors: app.errors, report: await capture.stop() };
  };
  for (const [room, taken, timed] of [
    [32, 32, 1],
    [32, 31, 2],
    [0, 0, 0],
  ]) {
    const { result, errors, report } = await inPage(run, room, taken);
    assert.deepEqual([result, errors, launches(report)], [4, [], { scale: [2, timed] }], `${room}, ${taken}`);
  }
});
