// What the command line and the page do for Windows, for a page that was closed, and for a long load.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { readReport } from '../../dist/index.js';
import { DEVICES, mocking } from './devices.mjs';
import { cli, scratch } from './harness.mjs';
import { SHOWN, checkLooks, drawn, openFile, pageIn, press, says } from './page.mjs';

const REPORT = readFileSync('tests/fixtures/reports/format-1-device.json', 'utf8');
const path = scratch();
const { visit, close } = await pageIn('chromium');
after(close);

test('patterns are expanded with no shell, with either kind of slash', async () => {
  mkdirSync(path('runs (2)'));
  for (const name of ['10.json', '2.json', 'notes.txt']) writeFileSync(path(`runs (2)/${name}`), REPORT);
  for (const pattern of ['runs (2)/*.json', 'runs (2)\\*.js?n']) {
    const { stdout, stderr } = await cli(['merge', path(pattern)]);
    assert.match(stdout, /\/2\.json[^]*\/10\.json/, stderr);
    assert.doesNotMatch(stdout, /notes/);
  }
  for (const command of ['merge', 'model']) {
    const { status, stderr } = await cli([command, path('*.absent')]);
    assert.deepEqual([status, /No file matches/.test(stderr)], [2, true], stderr);
  }
});

test("a report that PowerShell's > wrote is refused with the cause", async () => {
  const bytes = Buffer.from(`\ufeff${REPORT}`, 'utf16le');
  for (const form of [bytes, bytes.subarray(2), Buffer.from(bytes).swap16()]) {
    writeFileSync(path('wide.json'), form);
    const { status, stderr } = await cli(['show', path('wide.json')]);
    assert.deepEqual([status, /UTF-16.*PowerShell.*--out/.test(stderr)], [2, true], stderr);
    await assert.rejects(readReport(form.toString()), { message: /UTF-16.*PowerShell.*--out/ });
  }
});

test('a visitor with integrated graphics on Windows is told of the flag', async (t) => {
  // The mock reaches only the page's own thread, so the page is given no worker.
  const setUp = `${mocking(DEVICES['an Intel laptop on Windows'])}; Worker = undefined;`;
  await says(await visit(t, { setUp }), `${SHOWN} .adapter`, 'force-high-performance-gpu');
});

test('after a run that never ended, the next visit says so and offers a smaller budget', async (t) => {
  // A page that the browser ends gets no event.
  const setUp = () => addEventListener('pagehide', (event) => event.stopImmediatePropagation());
  const page = await visit(t, { setUp });
  const marked = () =>
    page.waitForFunction(() => localStorage.getItem('ridgepoint-running'), { polling: 50 });
  await press(page, 'Measure this GPU');
  const first = Number(await (await marked()).jsonValue());
  await page.reload();
  await says(page, `${SHOWN} .adapter`, 'The last run never ended.');
  await press(page, 'Allow only');
  await says(page, `${SHOWN} .adapter`, 'Runs are allowed');
  await press(page, 'Measure this GPU');
  assert.equal(Number(await (await marked()).jsonValue()), first / 4);
  await press(page, 'Cancel');
  await page.waitForFunction(() => !localStorage.getItem('ridgepoint-running'), { polling: 50 });
});

test('a sustained run is measured, and a fall in one is charted', async (t) => {
  const { status, stdout, stderr } = await cli([
    'device',
    '--only',
    'bandwidth/read',
    '--sustain',
    '1',
    '--json',
  ]);
  assert.equal(status, 0, stderr);
  const { sustained } = JSON.parse(stdout);
  assert.ok(sustained.at(-1).atSeconds >= 1 && sustained.every(({ gbps, gflops }) => gbps > 0 && gflops > 0));

  const point = (atSeconds, share = atSeconds < 20 ? 1 : 0.6) => ({
    atSeconds,
    gbps: 50 * share,
    gflops: 900 * share,
  });
  const points = Array.from({ length: 60 }, (_, index) => point(index + 1));
  writeFileSync(path('hot.json'), JSON.stringify({ ...JSON.parse(REPORT), sustained: points }));
  const page = await visit(t);
  await openFile(page, path('hot.json'));
  await says(page, `${SHOWN} [data-block=sustained]`, 'It fell after 20 s.');
  await says(page, `${SHOWN} [data-block=sustained-chart]`, 'Speed over time');
  await drawn(page);
  await checkLooks(page);
});
