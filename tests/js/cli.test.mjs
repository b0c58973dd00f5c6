import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { cli, scratch } from './harness.mjs';

const FIXTURE = 'tests/fixtures/reports/format-1-device.json';
const path = scratch();

test('a full run has every case right, prints only JSON, and saves what show opens', async () => {
  const { status, stdout, stderr } = await cli(['--preset', 'full', '--json', '--out', path('full.json')]);
  assert.equal(status, 0, stderr);
  assert.match(stderr, /Read bandwidth/);
  assert.equal(readFileSync(path('full.json'), 'utf8'), stdout);
  const { measurements, skipped, analysis } = JSON.parse(stdout);
  assert.deepEqual(
    measurements.filter(({ check }) => check.status !== 'passed'),
    [],
  );
  assert.deepEqual(
    skipped.filter(({ id }) => !id.includes('f16')),
    [],
  );
  assert.equal(analysis.quant.length, 19);
  assert.ok(analysis.launch.dispatchNs > 0);
  assert.ok(analysis.roofline.measuredKnee > 0 && Object.values(analysis.launch).every(Number.isFinite));
  assert.equal((await cli(['show', path('full.json'), '--json'])).stdout, stdout);
});

test("quant takes its shape and error from a file's tensor", async () => {
  const weights = ['--weights', 'tests/fixtures/gguf/formats.gguf', '--tensor', 'source'];
  const { status, stdout, stderr } = await cli([
    'quant',
    '--formats',
    'q4_0',
    ...weights,
    '--error-budget',
    '9%',
    '--json',
  ]);
  assert.equal(status, 0, stderr);
  const { quant, recommendations } = JSON.parse(stdout).analysis;
  assert.deepEqual([quant[0].dimensions, recommendations[0].errorBudget], [[16, 1, 1536], 0.09]);
  assert.ok(Math.abs(quant[0].error.rmse / 0.016276942 - 1) < 0.03);
});

test('doctor describes both browsers', async () => {
  const { status, stdout } = await cli(['doctor']);
  assert.equal(status, 0);
  assert.match(
    stdout,
    /chromium \(.*\n {2}Adapter.*\n {2}Features {2}timestamps yes[^]*firefox \(.*\n {2}Adapter/,
  );
});

test('show labels its figures, keeps control characters out, and fails on a wrong output', async () => {
  const { status, stdout } = await cli(['show', FIXTURE]);
  assert.equal(status, 0);
  assert.match(stdout, /Memory bandwidth +3\.16 TB\/s +derived/);
  const report = JSON.parse(readFileSync(FIXTURE, 'utf8'));
  report.environment.description = '\x1b[2Jcard';
  report.measurements[0].check.status = 'failed';
  writeFileSync(path('wrong.json'), `\ufeff${JSON.stringify(report, null, 1).replaceAll('\n', '\r\n')}`);
  const wrong = await cli(['show', path('wrong.json')]);
  assert.equal(wrong.status, 1);
  assert.ok(wrong.stdout.includes('WRONG') && !wrong.stdout.includes('\x1b'));
});

test('bad input exits with 2 and its cause, before any browser is needed', async () => {
  const env = { ...process.env, RIDGEPOINT_CHROMIUM: path('none') };
  for (const [args, cause] of [
    [['show', path('none.json')], /no such file/],
    [['show', 'package.json'], /package.json: This is JSON, but not a Ridgepoint report/],
    [['--preset', 'slow'], /quick, full/],
    [['devcie'], /unknown command 'devcie'/],
    [
      ['compare', FIXTURE, 'tests/fixtures/reports/format-1-capture.json'],
      /Only one of the reports is a capture/,
    ],
    [['--browser', 'lynx'], /chromium, firefox/],
    [['--out', path('none/report.json')], /Cannot write/],
    [['quant', '--formats', 'Q4_K_M'], /Q4_K/],
    [['quant', '--shape', '4096x4096'], /MxNxK/],
    [['quant', '--formats', 'Q4_K', '--shape', '8x1x100'], /256/],
    [['quant', '--weights', 'package.json'], /GGUF/],
    [['quant', '--weights', 'tests/fixtures/gguf/formats.gguf', '--tensor', 'sorce'], /`source`/],
    [['serve', '--port', '99999'], /65535/],
  ]) {
    const { status, stdout, stderr } = await cli(args, { env });
    assert.deepEqual([status, stdout], [2, ''], args.join(' '));
    assert.match(stderr, cause);
  }
  const missing = await cli(['device'], { env });
  assert.deepEqual([missing.status, /RIDGEPOINT_CHROMIUM/.test(missing.stderr)], [3, true]);
});

test('--out writes through a link', async () => {
  writeFileSync(path('real.json'), '');
  symlinkSync(path('real.json'), path('link.json'));
  await cli(['show', FIXTURE, '--out', path('link.json')]);
  assert.equal(JSON.parse(readFileSync(path('real.json'), 'utf8')).schemaVersion, 1);
});

test('serve gives the page and nothing outside it', async (t) => {
  const child = spawn(process.execPath, ['dist/cli.js', 'serve', '--port', '0']);
  t.after(() => child.kill());
  const [url] = String(await once(child.stdout, 'data')).match(/http:\/\/127\.0\.0\.1:\d+\//);
  assert.match(await (await fetch(url)).text(), /<title>Ridgepoint/);
  assert.equal((await fetch(`${url}ridgepoint_bg.wasm`)).headers.get('content-type'), 'application/wasm');
  assert.equal((await fetch(`${url}..%2fcli.js`)).status, 404);
});

test('Ctrl-C leaves no browser profile and no file', async () => {
  mkdirSync(path('tmp'));
  const env = { ...process.env, TMPDIR: path('tmp') };
  const child = spawn(process.execPath, ['dist/cli.js', '--out', path('never.json')], { env });
  await once(child.stderr, 'data');
  child.kill('SIGINT');
  assert.deepEqual(await once(child, 'exit'), [130, null]);
  assert.deepEqual([readdirSync(path('tmp')), existsSync(path('never.json'))], [[], false]);
});
