// Long and rough use leaves nothing behind.
/* global faults, modules */
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { install } from './faults.mjs';
import { BROWSERS, packageIn, scratch } from './harness.mjs';
import { seeded } from './seeded.mjs';

const RUNS = 50;
/** Room for the allocator's scraps. A leak of 200 bytes a run is past it. */
const HEAP_SLACK_BYTES = 8192;
/** Sizes follow the clock, so a later run can need a little more at its peak than the first ones did. */
const MOST_GROWTH_BYTES = 2 ** 21;

const kernelFile = (name) => readFileSync(`examples/kernels/${name}`, 'utf8');
const blur = {
  ...JSON.parse(kernelFile('blur.json')),
  source: kernelFile('blur.wgsl'),
  reference: { source: kernelFile('blur-simple.wgsl'), workgroups: ['ceil(W / 8)', 'ceil(H / 8)'] },
  params: { W: 32, H: 16 },
  sweep: { X: [8, 16] },
};
/** A method's name, its options, and the arguments before them. The small module serves the first three. */
const CALLS = [
  ['profileDevice', { only: 'bandwidth/read' }],
  ['profileQuant', { formats: ['Q4_K'], dimensions: [16, 1, 256], only: 'Q4_K' }],
  ['measureBandwidth', {}, 2 ** 18],
  ['profileKernel', {}, blur],
  ['tune', {}, blur],
];

/** Runs in the page: adds textures to what `faults` counts, and keeps each module's exports. */
function watch() {
  const [create, destroy] = [GPUDevice.prototype.createTexture, GPUTexture.prototype.destroy];
  GPUDevice.prototype.createTexture = function (descriptor) {
    const texture = create.call(this, descriptor);
    faults.live.add(texture);
    return texture;
  };
  GPUTexture.prototype.destroy = function () {
    faults.live.delete(this);
    destroy.call(this);
  };
  const instantiate = WebAssembly.instantiateStreaming;
  globalThis.modules = [];
  WebAssembly.instantiateStreaming = async (...args) => {
    const made = await instantiate(...args);
    modules.push(made.instance.exports);
    return made;
  };
}

/** Runs in the page. The calls of a round overlap. */
async function endure({ createProfiler }, calls, rounds) {
  const uncaught = [];
  addEventListener('error', ({ message }) => uncaught.push(message));
  addEventListener('unhandledrejection', ({ reason }) => uncaught.push(String(reason)));
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  /** Far beyond any run here, so that only a promise that never settles meets it. */
  const settled = (promise) => Promise.race([promise, pause(120_000).then(() => 'pending')]);

  /** A leak can hide in memory's free space, so that space is filled to see how much of it there is. */
  function heapOf({ memory, __wbindgen_malloc: allocate, __wbindgen_free: free }) {
    const [size, piece, pieces] = [memory.buffer.byteLength, 248, []];
    while (memory.buffer.byteLength === size) pieces.push(allocate(piece, 1));
    pieces.forEach((address) => free(address, piece, 1));
    return { size, used: size - pieces.length * (piece + 8) };
  }

  const isSound = (result) =>
    result > 0 ||
    (result.measurements.length > 0 && result.measurements.every(({ check }) => check.status === 'passed'));

  let profiler;
  async function play({ runs, dispose, disposeAfterMs }) {
    const own = (profiler ??= await createProfiler());
    const outcomes = runs.map(({ call, cancelAfterMs, cancelAtStep }) => {
      const [method, options, ...args] = calls[call];
      const stop = new AbortController();
      if (cancelAfterMs !== undefined) setTimeout(() => stop.abort(), cancelAfterMs);
      const onProgress = ({ done }) => done === cancelAtStep && stop.abort();
      return own[method](...args, { ...options, onProgress, signal: stop.signal }).then(
        (result) => (isSound(result) ? 'done' : 'wrong'),
        ({ code, message, report }) =>
          code !== 'cancelled' ? message : report ? 'cut short' : 'never begun',
      );
    });
    if (disposeAfterMs !== undefined) await pause(disposeAfterMs).then(() => own.dispose());
    const all = await Promise.all(outcomes.map(settled));
    if (dispose || disposeAfterMs !== undefined) {
      own.dispose();
      profiler = undefined;
      if ((await settled(Promise.all(faults.devices.map(({ lost }) => lost)))) === 'pending')
        all.push('a device lives');
    }
    return all;
  }

  // Each call to its end, in each module that serves it, so that memory has met its peak.
  const whole = await play({ runs: [...calls.keys(), 0, 1, 2].map((call) => ({ call })), dispose: true });
  await pause(100);
  const before = modules.map(heapOf);
  const [outcomes, live] = [[], []];
  for (const round of rounds) {
    outcomes.push(...(await play(round)));
    live.push(...[...faults.live].map((each) => `${each.constructor.name} ${each.label}`));
  }
  await pause(100);
  return { whole, outcomes, live, uncaught, before, after: modules.map(heapOf) };
}

function plan({ below, pick }) {
  const endings = [() => ({}), () => ({ cancelAfterMs: below(400) }), () => ({ cancelAtStep: below(3) })];
  const runs = Array.from({ length: RUNS }, () => ({ call: below(CALLS.length), ...pick(endings)() }));
  const rounds = [];
  while (runs.length > 0)
    rounds.push({
      runs: runs.splice(0, 1 + below(4)),
      ...(below(3) === 0 && { disposeAfterMs: below(800) }),
    });
  rounds.at(-1).dispose = true;
  return rounds;
}

test('fifty runs with cancels, disposals and overlaps leave nothing alive, pending or allocated', async (context) => {
  const { inPage, close } = await packageIn('chromium');
  context.after(close);
  const work = { setUp: `(${install})(); (${watch})();`, run: endure };
  const { whole, outcomes, live, uncaught, before, after } = await inPage(work, CALLS, plan(seeded(8)));

  assert.deepEqual(new Set(whole), new Set(['done']));
  assert.deepEqual(
    [outcomes.length, new Set(outcomes)],
    [RUNS, new Set(['done', 'cut short', 'never begun'])],
  );
  assert.deepEqual({ live, uncaught }, { live: [], uncaught: [] });
  const account = JSON.stringify({ before, after });
  context.diagnostic(account);
  assert.equal(after.length, 2);
  after.forEach(({ size, used }, index) =>
    assert.ok(
      size <= before[index].size + MOST_GROWTH_BYTES && used <= before[index].used + HEAP_SLACK_BYTES,
      account,
    ),
  );
});

/** Running processes, as pairs of id and parent. One that has ended and awaits its parent does not count. */
function processes() {
  const rows = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat='], { encoding: 'utf8' }).trim().split('\n');
  return rows.map((row) => row.trim().split(/\s+/)).filter(([, , state]) => !state.startsWith('Z'));
}

function descendants(pid, all = processes()) {
  return all.filter(([, parent]) => parent === String(pid)).flatMap(([id]) => [id, ...descendants(id, all)]);
}

const path = scratch();
const MOMENTS = {
  'while it starts': async (child) => {
    while (child.exitCode === null && descendants(child.pid).length < 2) await delay(50);
  },
  'while it measures': (child) => once(child.stderr, 'data'),
};

for (const browser of BROWSERS) {
  for (const [moment, reached] of Object.entries(MOMENTS)) {
    test(`Ctrl-C, twice, ends every process of ${browser} ${moment}, and spares an older file`, async () => {
      const folder = path(`${browser} ${moment}`);
      mkdirSync(folder);
      writeFileSync(`${folder}/report.json`, 'older');
      const args = ['dist/cli.js', '--browser', browser, '--out', `${folder}/report.json`];
      const child = spawn(process.execPath, args, { env: { ...process.env, TMPDIR: folder } });
      const exit = once(child, 'exit');
      await reached(child);
      const started = descendants(child.pid);
      child.kill('SIGINT');
      await delay(20).then(() => child.kill('SIGINT'));
      assert.deepEqual([await exit, started.length > 0], [[130, null], true]);

      // A browser's helpers notice its end a moment later.
      const left = () => processes().filter(([id]) => started.includes(id));
      for (let tries = 0; tries < 100 && left().length > 0; tries++) await delay(100);
      assert.deepEqual(left(), []);
      // Closed as it starts, Chromium sometimes leaves a scratch file of its own.
      const ours = readdirSync(folder).filter((name) => !name.startsWith('org.chromium.'));
      assert.deepEqual([ours, readFileSync(`${folder}/report.json`, 'utf8')], [['report.json'], 'older']);
    });
  }
}
