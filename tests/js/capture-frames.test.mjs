// Frames, verdicts and sampled kernels, on apps that are built to have one answer. The margins are wide,
// because the machine may be busy. The rules themselves are tested in Rust, on made-up recordings.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { captureIn, launches } from './capturing.mjs';
import { install } from './faults.mjs';

const { inPage, close } = await captureIn('chromium');
after(close);

/** Captures `app(tools)` in a page that has `faults` and the tools of loops.js, and returns the report. */
const captured = (app, options = {}) =>
  inPage({
    setUp: install,
    run: `async ({ startCapture }) => {
      const { loopTools, spin } = await import('/tests/fixtures/capture/loops.js');
      const capture = startCapture(${JSON.stringify(options)});
      await (${app})({ ...(await loopTools()), spin, faults });
      return capture.stop();
    }`,
  });

function assertVerdict(report, kind, limit, firstGain) {
  const { frames, verdict } = report.analysis.capture;
  assert.deepEqual([frames.kind, verdict.limit], [kind, limit], verdict.summary);
  const gains = verdict.gains.filter(({ code }) => code !== 'slow-frames');
  if (firstGain) assert.equal(gains[0].code, firstGain, JSON.stringify(gains));
  assert.equal(report.capture.dropped.calls, 0);
}

test('an app with a long kernel is limited by the GPU', async () => {
  const report = await captured(async ({ kernel, submit, read }) => {
    const [long, short] = [kernel('long', 600, 256), kernel('short', 1)];
    for (let step = 0; step < 9; step++) await (submit(short, long), read());
  });
  assertVerdict(report, 'readback', 'gpu', 'kernel');
  const { frames, verdict } = report.analysis.capture;
  assert.deepEqual([frames.count, frames.dispatchesPerFrame], [8, 2]);
  assert.match(verdict.gains.find(({ code }) => code === 'kernel').message, /kernel long/);
});

test('an app with a long script is limited by the host, whatever drives it', async () => {
  const stepped = await captured(async ({ kernel, submit, read, spin }) => {
    const short = kernel('short', 1);
    for (let step = 0; step < 9; step++) await (spin(80), submit(short), read());
  });
  assertVerdict(stepped, 'readback', 'host', 'script');
  const animated = await captured(async ({ kernel, submit, spin }) => {
    const short = kernel('short', 1);
    for (let frame = 0; frame < 9; frame++)
      (await new Promise(requestAnimationFrame), submit(short), spin(80));
  });
  assertVerdict(animated, 'animation', 'host', 'script');
  const timed = await captured(async ({ kernel, submit, spin }) => {
    const short = kernel('short', 1);
    for (let step = 0; step < 9; step++)
      (await new Promise((done) => setTimeout(done, 10)), spin(100), submit(short));
  });
  assertVerdict(timed, 'task', 'host', 'script');
});

test('an app that awaits each small step is limited by its waits', async () => {
  const report = await captured(async ({ kernel, submit, read, faults }) => {
    // Firefox completes waits on such a poll.
    faults.pollMs = 100;
    const short = kernel('short', 1);
    for (let step = 0; step < 9; step++) await (submit(short), read());
  });
  assertVerdict(report, 'readback', 'waits', 'waits');
});

test('an animation with little to do is limited by the display', async () => {
  const report = await captured(async ({ kernel, submit, read }) => {
    const short = kernel('short', 1);
    for (let frame = 0; frame < 90; frame++) (await new Promise(requestAnimationFrame), submit(short));
    await read();
  });
  assertVerdict(report, 'animation', 'display');
  assert.equal(report.analysis.capture.frames.count, 89);
});

test('an app that a slow timer paces has no known limit', async () => {
  const report = await captured(async ({ kernel, submit, read }) => {
    const short = kernel('short', 1);
    for (let step = 0; step < 7; step++)
      (await (submit(short), read()), await new Promise((done) => setTimeout(done, 150)));
  });
  assertVerdict(report, 'readback', 'unknown', 'idle');
  assert.match(report.analysis.capture.verdict.summary, /not known.*timer/);
});

test('planted stutters are found, each with its cause', async () => {
  const report = await captured(async ({ device, kernel, submit, read, spin, faults }) => {
    const [short, long] = [kernel('short', 1), kernel('long', 3000, 256)];
    const buffer = device.createBuffer({ label: 'scenery', size: 2 ** 26, usage: GPUBufferUsage.COPY_DST });
    const scenery = new Uint8Array(buffer.size).fill(1);
    const sines = Array.from({ length: 1500 }, (_, at) => `value = sin(value + ${at});`).join('');
    const code = `@group(0) @binding(0) var<storage, read_write> value: f32;
      @compute @workgroup_size(1) fn main() { ${sines} }`;
    const compile = () => {
      const compute = { module: device.createShaderModule({ code }) };
      device.createComputePipeline({ label: 'late', layout: 'auto', compute });
    };
    const stutters = {
      5: () => spin(300),
      10: () => [1, 2, 3].forEach(() => device.queue.writeBuffer(buffer, 0, scenery)),
      15: compile,
      20: () => submit(long),
      25: () => (faults.delayMs = 300),
    };
    for (let frame = -1; frame < 30; frame++) {
      faults.delayMs = 0;
      stutters[frame]?.();
      submit(short);
      await read();
    }
  });
  const { slow, worstNs, medianNs } = report.analysis.capture.frames;
  const causes = [5, 10, 15, 20, 25].map((at) => slow.find(({ index }) => index === at)?.causes ?? []);
  ['script', 'upload', 'compile', 'gpu', 'wait'].forEach((planted, at) =>
    assert.ok(
      causes[at].some(({ code }) => code === planted),
      `${planted}: ${JSON.stringify(slow)}`,
    ),
  );
  assert.match(JSON.stringify(causes), /uploaded 192 MiB \(scenery\).*pipeline was compiled \(late\)/);
  assert.ok(worstNs === slow[0].durationNs && worstNs >= 300e6 && medianNs < 150e6);
});

test('hundreds of dispatches a step are split in only some steps, and their kernels are ranked', async () => {
  const report = await captured(async ({ kernel, submit, read }) => {
    const [small, large, rare] = [kernel('small', 1), kernel('large', 400, 4), kernel('rare', 1)];
    const grouped = (pass) => (pass.pushDebugGroup('heavy'), large(pass), pass.popDebugGroup());
    const other = kernel('other', 2);
    const step = Array.from({ length: 400 }, (_, at) => (at % 100 === 50 ? grouped : at % 2 ? small : other));
    for (let token = 0; token < 30; token++) await (submit(...step, ...(token === 20 ? [rare] : [])), read());
  });
  const { kernels, debugGroups, passes, gpuTime } = report.analysis.capture;
  const { large, small, rare } = launches(report);
  assert.deepEqual([large[0], small[0], rare, passes], [120, 6000, [1, 1], []]);
  assert.ok(small[1] >= 1000 && small[1] < 6000, `${small}`);
  const { time, stats } = kernels.find(({ label }) => label === 'large');
  assert.deepEqual([time.scaled, time.launches], [true, 120]);
  assert.ok(stats.averageTimeNs > kernels.find(({ label }) => label === 'small').stats.averageTimeNs);
  const totalNs = kernels.reduce((sum, each) => sum + each.time.totalNs, 0);
  assert.ok(Math.abs(totalNs / gpuTime.totalNs - 1) < 1e-6, `${totalNs} of ${gpuTime.totalNs}`);
  assert.deepEqual(
    debugGroups.map(({ label, launchCount, time }) => [label, launchCount, time.scaled]),
    [['heavy', 120, true]],
  );
});

test("a replay's time in the app is that of its dispatch's row, and says when it is scaled", async () => {
  const app = async ({ kernel, submit, read }) => {
    // The replay is timed beside the restoring of its input, so it must take far longer than that.
    const [small, other, large] = [kernel('small', 1), kernel('other', 2), kernel('large', 1600, 4)];
    const step = Array.from({ length: 400 }, (_, at) => (at === 50 ? large : at % 2 ? small : other));
    for (let token = 0; token < 30; token++) await (submit(...step), read());
  };
  const { kernels } = (await captured(app, { replay: true })).analysis.capture;
  const { replay, notReplayed, dispatches } = kernels.find(({ label }) => label === 'large');
  assert.equal(notReplayed, null);
  const { time } = dispatches.find(({ id }) => id === replay.dispatch);
  assert.deepEqual([time.scaled, replay.inAppScaled], [true, true]);
  assert.ok(Math.abs((replay.inAppNs * time.launches) / time.totalNs - 1) < 1e-9);
});

test('a leak is named by its growth, and leads the memory table', async () => {
  const report = await captured(async ({ device, kernel, submit, read }) => {
    const create = (label, size) => device.createBuffer({ label, size, usage: GPUBufferUsage.STORAGE });
    const short = kernel('short', 1);
    create('weights', 2 ** 24);
    for (let step = 0; step < 20; step++) {
      create('scratch', 2 ** 20).destroy();
      create('', 2 ** 16).label = 'logits';
      await (submit(short), read());
    }
  });
  const { memory, advice } = report.analysis.capture;
  assert.deepEqual(
    [memory.growthBytesPerFrame, ...memory.byLabel.map(({ label }) => label)],
    [2 ** 16, 'logits', 'weights', 'scratch', 'values', 'result'],
  );
  assert.match(advice.find(({ code }) => code === 'never-destroyed').message, /64.* KiB a step.*logits/);
});
