import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { check, compare, draftContract, merge, route } from '../../dist/index.js';
import { cli, launch, packageIn, scratch, serve } from './harness.mjs';

const FIXTURE = 'tests/fixtures/reports/format-1-device.json';
const text = readFileSync(FIXTURE, 'utf8');
const base = JSON.parse(text);
const path = scratch();

/** A later run, in which the matmul takes `factor` times as long. */
function later(factor, environment = {}) {
  const report = JSON.parse(text);
  const matmul = report.measurements.find(({ id }) => id === 'matmul/f32');
  matmul.samplesNs = matmul.samplesNs.map((ns) => ns * factor);
  return {
    ...report,
    createdAt: report.createdAt + 60_000,
    environment: { ...report.environment, ...environment },
  };
}

function saved(name, value) {
  writeFileSync(path(name), typeof value === 'string' ? value : JSON.stringify(value));
  return path(name);
}

test('the package compares, checks and merges in Node', async () => {
  const slower = (await compare(base, later(1.5))).results.filter(({ verdict }) => verdict === 'slower');
  assert.deepEqual(
    slower.map(({ id, ratio }) => [id, ratio.toFixed(2)]),
    [['matmul/f32', '1.50']],
  );
  assert.equal((await compare(base, later(1.5), { threshold: 0.6 })).passed, true);
  const contract = await draftContract(base, { tolerance: 0.2 });
  assert.deepEqual(
    [(await check(later(1.1), contract)).passed, (await check(later(1.3), contract)).passed],
    [true, false],
  );
  const regression = { baseline: base, bounds: [{ id: 'matmul/*', maxRegression: 0.1 }] };
  assert.equal((await check(later(1.3), regression)).results[0].status, 'broken');
  const { devices, cases } = await merge([base, later(2, { vendor: 'amd' })]);
  assert.deepEqual(
    devices.map(({ identity }) => identity.adapter),
    ['nvidia', 'amd'],
  );
  assert.deepEqual(
    cases.find(({ id }) => id === 'matmul/f32').cells.map(({ medianNs }) => medianNs),
    [3014656, 6029312],
  );
});

test('bad arguments reject with their cause', async () => {
  const job = { kind: 'reduction', elements: 4 };
  for (const [call, code, message] of [
    [() => compare(base, { schemaVersion: 2 }), 'bad-report', /The head: .*format 2/],
    [() => compare(undefined, base), 'bad-report', /The base/],
    [() => compare(base, base, { threshold: 5 }), 'bad-input', /from 0 to 1/],
    [() => compare(base, base, { threshold: NaN }), 'bad-input', /from 0 to 1/],
    [() => compare(base, base, { threshold: '5%' }), 'bad-input', /number/],
    [() => compare(base, base, { treshold: 0.1 }), 'bad-input', /Use threshold/],
    [() => check(base, null), 'bad-input', /an object/],
    [() => check(base, { bounds: [{ id: 'a', maxTimeNs: Infinity }] }), 'bad-input', /maxTimeNs is Infinity/],
    [() => merge([]), 'bad-input', /from 1 to/],
    [() => merge([base, {}]), 'bad-report', /Report 2/],
    [() => route(base, { ...job, kind: 'sort' }), 'bad-input', /elementwise/],
    [() => route(null, { ...job, elements: 1.5 }), 'bad-input', /elements/],
    [() => route(base, job, { maxAgeMs: NaN }), 'bad-input', /maxAgeMs/],
  ]) {
    await assert.rejects(call(), { code, message });
  }
});

test('compare exits with 1 for a regression on the same device only, and keeps text as text', async () => {
  const slow = await cli(['compare', FIXTURE, saved('slow.json', later(1.5)), '--out', path('out.json')]);
  assert.equal(slow.status, 1);
  assert.match(slow.stdout, /FAILED[^]*matmul\/f32 +SLOWER +3\.01 ms +4\.52 ms +\+50\.0%/);
  assert.equal(JSON.parse(readFileSync(path('out.json'), 'utf8')).passed, false);
  assert.equal((await cli(['compare', FIXTURE, path('slow.json'), '--threshold', '60%'])).status, 0);

  const elsewhere = saved('elsewhere.json', later(1.5, { description: '<img src=x>|\x1b[2J' }));
  const flagged = await cli(['compare', FIXTURE, elsewhere, '--markdown']);
  assert.equal(flagged.status, 0);
  assert.match(flagged.stdout, /^#+ .*passed[^]*\| matmul\/f32 \| SLOWER \|[^]*different-device/);
  assert.ok(!/[^\\]<img/.test(flagged.stdout) && !flagged.stdout.includes('\x1b'));
  assert.match(
    (await cli(['merge', FIXTURE, elsewhere])).stdout,
    /matmul\/f32 +45\.6 TFLOP\/s +30\.4 TFLOP\/s/,
  );
});

test('check takes a generated contract, and a baseline beside a written one', async () => {
  const head = saved('head.json', later(1.3));
  assert.equal(
    (await cli(['contract', FIXTURE, '--tolerance', '20%', '--out', path('made.json')])).status,
    0,
  );
  assert.equal((await cli(['check', FIXTURE, path('made.json')])).status, 0);
  const broken = await cli(['check', head, path('made.json'), '--markdown']);
  assert.deepEqual([broken.status, /matmul\/f32 \| BROKEN \| minGflops/.test(broken.stdout)], [1, true]);

  mkdirSync(path('ci'));
  saved('ci/main.json', base);
  const bounds = [{ id: 'MATMUL/f32', maxRegression: 0.1 }];
  const written = saved(
    'ci/contract.json',
    `\ufeff${JSON.stringify({ baseline: 'main.json', bounds }, null, 1)}`.replaceAll('\n', '\r\n'),
  );
  assert.equal((await cli(['check', head, written])).status, 1);
  assert.equal((await cli(['check', head, written, '--baseline', head])).status, 0);
});

test('a cut-off, foreign or newer file exits with 2 and its cause', async () => {
  const cut = saved('cut.json', text.slice(0, 9000));
  for (const [args, cause] of [
    [['compare', FIXTURE, cut], /cut.json: The report is cut off/],
    [['compare', 'package.json', FIXTURE], /not a Ridgepoint report/],
    [['merge', FIXTURE, saved('new.json', { ...base, schemaVersion: 2 })], /new.json: .*format 2/],
    [['check', FIXTURE, cut], /cut.json is not valid JSON/],
    [['check', FIXTURE, FIXTURE], /is a report, not a contract/],
    [['check', FIXTURE, 'package.json'], /unknown field/],
    [['compare', FIXTURE, FIXTURE, '--threshold', '5'], /0.05 for 5%/],
  ]) {
    const { status, stdout, stderr } = await cli(args);
    assert.deepEqual([status, stdout], [2, ''], args.join(' '));
    assert.match(stderr, cause);
  }
});

test('a kernel that does eight times the work of its base fails, and so does a saved report of it', async () => {
  const source = `
    override ROUNDS: u32;
    @group(0) @binding(0) var<storage, read_write> values: array<f32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
      for (var round = 0u; round < ROUNDS; round++) { values[id.x] = fract(values[id.x] * 1.37 + 0.1); }
    }`;
  const spec = (name, ROUNDS) =>
    saved(`${name}.json`, {
      name,
      source,
      params: { ROUNDS },
      workgroups: [64],
      bindings: { values: { length: 4096 } },
    });
  const args = ['kernel', spec('new', 800), '--against', spec('old', 100), '--threshold', '10%'];
  const { status, stdout, stderr } = await cli([...args, '--out', path('against.json')]);
  assert.equal(status, 1, stdout + stderr);
  assert.match(stdout, /Against the base: FAILED\n {2}At a threshold of 10.0%[^]*kernel\/new\/warm +SLOWER/);
  const shown = await cli(['show', path('against.json'), '--json']);
  const { interleaved, threshold, results } = JSON.parse(shown.stdout).analysis.against;
  assert.deepEqual([shown.status, interleaved, threshold, results[0].drift], [1, true, 0.1, 0]);
});

test("a profile's CPU baseline is checked, and routes by it only on its own real GPU", async (t) => {
  const { inPage, close } = await packageIn('chromium');
  t.after(close);
  const { cpu, answers } = await inPage(async ({ createProfiler, route }, base) => {
    const profiler = await createProfiler();
    const own = await profiler.profileDevice({ only: 'cpu/' });
    const real = {
      ...base,
      createdAt: Date.now(),
      measurements: [...base.measurements, ...own.measurements],
    };
    const pretend = { ...real, environment: { ...profiler.environment, software: false } };
    const job = (side) => ({ kind: 'matmul', dimensions: [side, side, side] });
    const asked = [
      route(pretend, job(4096)),
      route(pretend, job(8)),
      route(real, job(4096)),
      route(real, job(4096), { environment: real.environment }),
      route({ ...pretend, createdAt: 0 }, job(4096)),
      route({ ...real, environment: { ...real.environment, software: true } }, job(4096)),
      route(undefined, job(4096)),
    ];
    return { cpu: own.measurements, answers: await Promise.all(asked) };
  }, base);
  assert.deepEqual(
    cpu.map(({ check, samplesNs }) => [check.status, check.compared > 0, samplesNs.length]),
    Array(6).fill(['passed', true, 7]),
  );
  assert.deepEqual(
    answers.map(({ target, reason }) => `${target} ${reason}`),
    [
      'gpu faster',
      'cpu faster',
      'cpu other-device',
      'gpu faster',
      'cpu stale',
      'cpu software-adapter',
      'cpu no-profile',
    ],
  );
  const [side] = answers[0].crossover.dimensions;
  assert.ok(side > 8 && side < 4096 && answers[0].gpu.totalNs < answers[0].cpu.totalNs);
  const old = await route({ ...base, createdAt: Date.now() }, { kind: 'reduction', elements: 1e9 });
  assert.deepEqual([old.target, old.reason, /cpu\/sum/.test(old.message)], ['cpu', 'inconclusive', true]);
});

test('the page compares two files, overlays their rooflines, and follows the threshold and a swap', async (t) => {
  const [browser, { url, close }] = await Promise.all([launch(), serve('dist/www')]);
  t.after(() => browser.close().finally(close));
  const page = await browser.newPage();
  await page.goto(`${url}#/compare`);
  const choose = async (name, file) =>
    (await page.waitForSelector(`#view-compare [name=${name}]`)).uploadFile(file);
  const shows = (words) =>
    page.waitForFunction(
      (words) => document.querySelector('#view-compare').innerText.includes(words),
      {},
      words,
    );
  await choose('base', saved('torn.json', text.slice(0, 500)));
  await shows('cut off');
  await choose('base', FIXTURE);
  await choose('head', saved('page.json', later(1.5)));
  await shows('The head is slower.');
  const labels = await page.waitForSelector('#view-compare .chart .labels');
  assert.match(
    await labels.evaluate((group) => group.textContent),
    /Base, 3.16 TB\/s.*Head, 3.16 TB\/s.*matmul\/f32/,
  );
  await page.click('#view-compare ::-p-text(Swap)');
  await shows('1 faster');
  await page.type('#view-compare [name=threshold]', '600');
  await shows('from 0 to 100');
  await page.keyboard.press('Backspace');
  await shows('At a threshold of 60.0%: 32 the same.');
});
