// The command line drives an app, captures all of its threads, and gates the result.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { launches, warningsOf } from './capturing.mjs';
import { cli, scratch, serve } from './harness.mjs';

const path = scratch();
for (const name of ['app.js', 'loops.js']) copyFileSync(`tests/fixtures/capture/${name}`, path(name));

function file(name, text) {
  writeFileSync(path(name), text);
  return path(name);
}

const page = (name, script, body = '') =>
  file(name, `<!doctype html><link rel=icon href=data:,>${body}<script type=module>${script}</script>`);

async function capture(...args) {
  const { status, stdout, stderr } = await cli(['capture', ...args, '--no-replay', '--json']);
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout);
}

const IMPORT = `import { loopTools } from './loops.js';`;
/** The source of a function that launches a kernel of this label three times. */
const job = (label) => `async () => {
  const { kernel, submit, read } = (globalThis.kept = await loopTools());
  const launch = kernel('${label}', 1);
  submit(launch, launch, launch);
  await read();
}`;

test('steps run in order, --skip leaves out the start, and --frames is exact', async () => {
  const app = page(
    'steps.html',
    `${IMPORT} const { kernel, submit, read } = await loopTools();
    submit(kernel('loading', 1));
    await read();
    const start = document.querySelector('button');
    start.disabled = false;
    start.onclick = async () => {
      for (const launch = kernel(globalThis.chosen, 1); ; await read()) submit(launch, launch);
    };`,
    '<button disabled>Start</button>',
  );
  const script = file('choose.js', `\ufeffawait 0;\r\nglobalThis.chosen = 'token'; // The kernel's label.`);
  const steps = ['--wait-for', 'button:enabled', '--script', script, '--click', 'button'];
  const report = await capture(app, ...steps, '--skip', '0.3', '--frames', '12');
  const { frames, kernels } = report.analysis.capture;
  assert.deepEqual([frames.kind, frames.count, frames.dispatchesPerFrame], ['readback', 12, 2]);
  assert.deepEqual([kernels.map(({ label }) => label), warningsOf(report)], [['token'], []]);

  const { status, stderr } = await cli(['capture', app, '--click', '#stop', '--step-timeout', '0.5']);
  assert.deepEqual([status, /--click #stop failed: no element matches/.test(stderr)], [2, true], stderr);
});

test('a page, its frame and every kind of worker are in one report, and a thread that ended is named', async () => {
  const done = `new BroadcastChannel('done').postMessage(0)`;
  page('frame.html', `${IMPORT} await (${job('frame')})(); ${done}`);
  file('pool.js', `${IMPORT} await (${job('pool')})(); ${done}`);
  file('brief.js', `${IMPORT} await (${job('brief')})(); postMessage(0)`);
  file('shared.js', `${IMPORT} onconnect = () => (${job('shared')})().then(() => ${done})`);
  file(
    'service.js',
    `${IMPORT} onmessage = (event) => event.waitUntil((${job('service')})().then(() => ${done}))`,
  );
  const app = page(
    'threads.html',
    `${IMPORT} const type = 'module';
    let left = 6;
    const finish = () => --left || (document.body.id = 'done');
    (globalThis.channel = new BroadcastChannel('done')).onmessage = finish;
    document.body.append(Object.assign(document.createElement('iframe'), { src: 'frame.html' }));
    globalThis.workers = [1, 2].map(() => new Worker('pool.js', { type }));
    globalThis.shared = new SharedWorker('shared.js', { type });
    const brief = new Worker('brief.js', { type });
    brief.onmessage = () => (brief.terminate(), finish());
    await navigator.serviceWorker.register('service.js', { type });
    (await navigator.serviceWorker.ready).active.postMessage(0);`,
    '<body>',
  );
  const report = await capture(app, '--wait-for', '#done', '--seconds', '0.1');
  assert.deepEqual(launches(report), { frame: [3, 3], pool: [6, 6], shared: [3, 3], service: [3, 3] });
  assert.deepEqual(warningsOf(report), ['threads-left-out', 'several-threads']);
  assert.equal(report.analysis.capture.memory.peakBytes, 5 * (2 ** 16 + 4));
});

test('Firefox captures a page, and says that it cannot reach its worker', async () => {
  file('idle.js', '');
  const app = page(
    'firefox.html',
    `${IMPORT} new Worker('idle.js'); await (${job('page')})(); document.body.id = 'done'`,
    '<body>',
  );
  const report = await capture(app, '--browser', 'firefox', '--wait-for', '#done', '--seconds', '0.1');
  assert.equal(launches(report).page[0], 3);
  assert.ok(warningsOf(report).includes('workers-not-captured'), warningsOf(report).join());
});

test("an app's problems are listed once each, before all else", async () => {
  file('throwing.js', `throw new RangeError('in the worker')`);
  const app = page(
    'broken.html',
    `import './missing.js';`,
    `<script>new Worker('throwing.js').onerror = () => setTimeout(() => (document.documentElement.id = 'done'));
    Promise.reject(new Error('rejected')); null.member;</script>`,
  );
  const flags = ['--wait-for', '#done', '--frames', '5', '--seconds', '0.5', '--out', path('broken.json')];
  const { stdout } = await cli(['capture', app, ...flags]);
  assert.match(stdout, /^Device\n( .*\n)+\nThe app's own problems\n/);
  assert.doesNotMatch(stdout, /Start the capture/i);
  const report = JSON.parse(readFileSync(path('broken.json'), 'utf8'));
  const problems = report.analysis.capture.problems.map(({ message, count }) => `${count} ${message}`).sort();
  assert.match(
    problems.join('\n'),
    /^1 Error: rejected\n1 RangeError: in the worker\n1 TypeError.*\n1 http.*missing.js: the server answered 404$/,
  );
  assert.deepEqual(warningsOf(report), ['no-device', 'too-few-frames']);
});

test('a three.js scene is started by its button, its passes are named, and its capture is gated', async (t) => {
  const { url, close } = await serve('.');
  t.after(close);
  const out = path('three.json');
  const report = await capture(
    `${url}tests/fixtures/capture/three.html`,
    '--click',
    '#start',
    '--frames',
    '8',
    '--out',
    out,
  );
  const { frames, passes, problems, memory } = report.analysis.capture;
  assert.deepEqual([frames.kind, problems, warningsOf(report)], ['animation', [], []]);
  assert.ok(frames.count >= 8 && memory.byLabel.some(({ label }) => label === '(canvas)'));
  assert.ok(
    passes.every(({ label, time, count }) => label && time.totalNs > 0 && count >= 8),
    JSON.stringify(passes),
  );
  assert.deepEqual(passes.map(({ target, drawsPerPass }) => `${target}: ${drawsPerPass}`).sort(), [
    '160,120: 1',
    '160,120: 2',
    '64,64: 1',
  ]);

  assert.match(
    (await cli(['compare', out, out])).stdout,
    /passed[^]*frame\/median +same[^]*memory\/peak +same/,
  );
  await cli(['contract', out, '--out', path('contract.json')]);
  const check = async (...flags) => (await cli(['check', out, path('contract.json'), ...flags])).status;
  assert.deepEqual([await check(), await check('--require-gpu')], [0, report.environment.software ? 3 : 0]);
  if (report.environment.software) {
    const { status, stderr } = await cli(['device', '--require-gpu']);
    assert.deepEqual([status, /is a software one/.test(stderr)], [3, true], stderr);
  }
});

test('bad steps and counts are refused before a browser starts', async () => {
  const app = page('empty.html', '');
  for (const [args, words] of [
    [['--frames', '1.5'], /a whole number from 2/],
    [['--skip', '-1'], /a number above 0/],
    [['--script', path('absent.js')], /Cannot read .*absent.js/],
  ]) {
    const { status, stderr } = await cli(['capture', app, ...args]);
    assert.deepEqual([status, words.test(stderr)], [2, true], stderr);
  }
});
