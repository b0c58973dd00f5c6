// The whole engine in a real browser whose WebGPU has been made to misbehave.
/* global faults */
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { faulty } from './faults.mjs';
import { packageIn } from './harness.mjs';

const ROOFS = 'bandwidth/read,compute/f32';
const { inPage, close } = await packageIn('chromium');
after(close);

/** A report from a page in which `breakIt` ran first. */
const measure = (breakIt, only = ROOFS) =>
  inPage(
    faulty(async ({ createProfiler }, source, only) => {
      (0, eval)(source)();
      return (await createProfiler()).profileDevice({ only });
    }),
    `(${breakIt})`,
    only,
  );

const codes = (report) => report.warnings.map(({ code }) => code);

let honest;
before(async () => (honest = await measure(() => {})));

/** A software adapter's speed moves with the machine's load, so this tells only right figures from absurd ones. */
function assertSound(report) {
  assert.ok(
    report.measurements.every(({ check, samplesNs }) => check.status === 'passed' && samplesNs.length >= 3),
  );
  const ratio = report.analysis.roofline.peakComputeGflops / honest.analysis.roofline.peakComputeGflops;
  assert.ok(ratio > 1 / 12 && ratio < 12, `the f32 roof moved by ${ratio}`);
  // JSON has no NaN or infinity, and would show either as null.
  for (const { time, stats, metrics } of report.analysis.cases) {
    assert.ok(
      [time, stats, metrics]
        .flatMap(Object.values)
        .flat()
        .every((value) => value !== null),
    );
  }
}

test('a clock that steps by 65,536 ns is found, and each sample spans many steps', async () => {
  const report = await measure(
    () => (faults.stamps = (pair) => pair.map((time) => time & ~0xffffn)),
    `${ROOFS},dispatch`,
  );
  assert.deepEqual([report.clock.source, report.clock.stepNs], ['timestamp', 65536]);
  assertSound(report);
  for (const { id, launchesPerSample } of report.measurements) {
    const steps =
      (report.analysis.cases.find((each) => each.id === id).time.medianNs * launchesPerSample) / 65536;
    // A batch is kept while it spans 60% of its aim, which for a quick run's dispatch cost is 33 steps.
    assert.ok(steps >= 0.6 * (id === 'launch/dispatch' ? 33 : 100), `${id}: ${steps}`);
  }
});

for (const [name, breakIt, reason] of [
  ['zero stamps', () => (faults.stamps = () => [0n, 0n]), /zero/],
  ['backward stamps', () => (faults.stamps = (pair) => pair.reverse()), /backwards/],
  [
    'stamps in ticks',
    () => (faults.stamps = (pair) => pair.map((time) => time / 42n)),
    /times the wall clock/,
  ],
  [
    'stamps that run fast',
    () => (faults.stamps = (pair) => pair.map((time) => time * 42n)),
    /times the wall clock/,
  ],
  ['no timestamp feature', () => (faults.without = ['timestamp-query']), /no timestamp-query/],
]) {
  test(`${name}: the wall clock takes over, and is labelled`, async () => {
    const report = await measure(breakIt);
    assert.equal(report.clock.source, 'wall');
    assert.match(report.warnings.find(({ code }) => code === 'wall-clock').message, reason);
    assertSound(report);
  });
}

test('a 100 ms poll is found, and is not reported as transfer speed', async () => {
  const report = await measure(() => (faults.pollMs = 100), `${ROOFS},upload`);
  assert.ok(report.clock.polled && codes(report).includes('polled-waits'));
  assertSound(report);
  const upload = report.measurements.find(({ id }) => id.includes('upload'));
  assert.ok(upload.method === 'slope' && upload.launchesPerSample > 1);
});

test('a browser without the four newest limits gives a device', async () => {
  const report = await measure(() => {
    faults.without = ['Buffers', 'Textures'].flatMap((kind) =>
      ['Vertex', 'Fragment'].map((stage) => `maxStorage${kind}In${stage}Stage`),
    );
    faults.without.forEach((name) => delete GPUSupportedLimits.prototype[name]);
  });
  assertSound(report);
});

test('a rejected submit becomes a skip, never a time', async () => {
  const report = await inPage(
    faulty(async ({ createProfiler }, only) => {
      const onProgress = ({ label }) => (faults.reject = label === 'f32 arithmetic');
      return (await createProfiler()).profileDevice({ only, onProgress });
    }),
    ROOFS,
  );
  assert.deepEqual(
    report.skipped.map(({ id, code }) => [id, code]),
    [['compute/f32', 'gpu-rejected']],
  );
  assert.deepEqual(
    [report.measurements.map(({ id }) => id), report.analysis.roofline],
    [['bandwidth/read'], null],
  );
});

test('a kernel that is wrong on this device is shown as wrong, with no speed', async () => {
  const report = await measure(
    () => (faults.source = (code) => code.replace('return a[at] + b[at]', 'return a[at] - b[at]')),
    'elementwise/add',
  );
  const [{ check, samplesNs }] = report.measurements;
  assert.deepEqual([check.status, samplesNs, report.analysis.cases], ['failed', [], []]);
  assert.ok(codes(report).includes('wrong-output'));
});

test('a lost device rejects with the partial report, and the next call opens a new one', async () => {
  const { error, next, devices, live } = await inPage(
    faulty(async ({ createProfiler }, only) => {
      const profiler = await createProfiler();
      const onProgress = ({ done }) => done === 1 && setTimeout(() => faults.devices[0].destroy(), 5);
      const error = await profiler
        .profileDevice({ only, onProgress })
        .catch(({ code, report }) => ({ code, report }));
      return {
        error,
        next: await profiler.profileDevice({ only }),
        devices: faults.devices.length,
        live: faults.live.size,
      };
    }),
    ROOFS,
  );
  assert.deepEqual(
    [error.code, error.report.complete, error.report.measurements.length],
    ['device-lost', false, 1],
  );
  assert.deepEqual([devices, live], [2, 0]);
  assertSound(next);
});

test('overlapping calls take turns, and cancels and disposal leave nothing pending or allocated', async () => {
  const { outcomes, order, live } = await inPage(
    faulty(async ({ createProfiler }, only) => {
      const profiler = await createProfiler();
      const order = [];
      const [running, waiting] = [new AbortController(), new AbortController()];
      const noting = (name, then) => (progress) => {
        if (order.at(-1) !== name) order.push(name);
        if (progress.done === 1) then?.();
      };
      const calls = [
        profiler.profileDevice({ only, onProgress: noting('whole') }),
        profiler.profileDevice({
          signal: running.signal,
          onProgress: noting('cancelled', () => running.abort()),
        }),
        profiler.profileDevice({ signal: waiting.signal, onProgress: noting('never') }),
        profiler.profileDevice({ onProgress: noting('disposed', () => profiler.dispose()) }),
        profiler.measureBandwidth(1024),
      ];
      waiting.abort();
      const outcome = (call) =>
        call.then(
          () => 'done',
          ({ code, report }) => `${code} ${report?.measurements.length}`,
        );
      const outcomes = await Promise.all(calls.map(outcome));
      outcomes.push(await outcome(profiler.profileDevice()));
      await faults.devices[0].lost;
      return { outcomes, order, live: faults.live.size };
    }),
    ROOFS,
  );
  assert.deepEqual(outcomes, [
    'done',
    'cancelled 1',
    'cancelled undefined',
    'cancelled 1',
    'cancelled undefined',
    'disposed undefined',
  ]);
  assert.deepEqual([order, live], [['whole', 'cancelled', 'disposed'], 0]);
});
