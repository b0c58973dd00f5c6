// The page's view of a saved capture.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { scratch } from './harness.mjs';
import { MARKUP, SHOWN, checkLooks, drawn, openFile, pageIn, press, saved, says } from './page.mjs';

const CAPTURE = 'tests/fixtures/reports/format-1-capture.json';
const { visit, close } = await pageIn('chromium');
after(close);
const path = scratch();

test('a capture opens on its own tab, saves its trace, and sends a dispatch to the workbench', async (t) => {
  const page = await visit(t);
  await openFile(page, CAPTURE);
  await says(page, `${SHOWN} [data-block=capture-kernels]`, 'scale');
  await drawn(page);
  assert.equal(await page.$$eval(`${SHOWN} .chart`, (charts) => charts.length), 2);
  await checkLooks(page);
  const { traceEvents } = JSON.parse((await saved(page, 'Save trace')).text);
  assert.equal(traceEvents.filter(({ cat }) => cat === 'GPU work').length, 6);
  assert.equal(JSON.parse((await saved(page, 'Save spec: dispatch 1')).text).entry, 'shift');
  await press(page, 'Open in the workbench: dispatch 0');
  await says(page, '#view-kernel:not([hidden])', 'This kernel came in a link.');
  await page.waitForSelector('#view-kernel >>> ::-p-text(fn scale)');
});

test('a long capture shows its problems, verdict and frames, sorts and filters, and survives a reload', async (t) => {
  const report = JSON.parse(readFileSync(CAPTURE, 'utf8'));
  const { capture } = report;
  const label = (index) => ({
    ...capture.resources[0],
    label: `layer ${index}`,
    peakBytes: 100 * (index + 1),
  });
  capture.resources = Array.from({ length: 60 }, (_, index) => label(index));
  capture.problems = [{ code: 'failed-load', message: MARKUP, count: 1 }];
  const idle = {
    waitMs: 0,
    gpuMs: 1,
    compileMs: 0,
    uploadMs: 0,
    uploadBytes: 0,
    pipelines: 0,
    addedPasses: 0,
  };
  const frame = (index, ms = index === 20 ? 60 : 10) => ({
    ...{ ...idle, dispatches: 1, passes: 1, timedPasses: 1, liveBytes: 0 },
    ...{ startMs: 10 * index + (index > 20 ? 50 : 0), durationMs: ms, scriptMs: ms },
  });
  const list = Array.from({ length: 50 }, (_, index) => frame(index));
  capture.frames = { kind: 'readback', count: 50, list, refreshGapsMs: [] };
  writeFileSync(path('long.json'), JSON.stringify(report));
  const page = await visit(t);
  await openFile(page, path('long.json'));
  await says(page, `${SHOWN} [data-block=capture-verdict]`, 'The host limits this app.');
  await says(page, `${SHOWN} [data-block=identity] + [data-block=capture-problems]`, MARKUP);
  await says(page, `${SHOWN} [data-block=capture-slow-frames]`, 'Scripts ran for 60');
  await says(page, `${SHOWN} [data-block=frames]`, 'Steps over time');
  await drawn(page);
  await checkLooks(page);

  const memory = `${SHOWN} [data-block=capture-memory]`;
  const labels = () => page.$$eval(`${memory} tbody th`, (cells) => cells.map((cell) => cell.textContent));
  await press(page, 'Show all: Memory');
  assert.equal((await labels()).length, 60);
  // The sizes run from bytes to KiB, which sorting by text would mix up.
  for (const order of [(index) => 59 - index, (index) => index]) {
    await press(page, 'Peak: sort Memory');
    assert.deepEqual(
      await labels(),
      Array.from({ length: 60 }, (_, index) => `layer ${order(index)}`),
    );
  }
  await page.type(`${memory} input`, 'LAYER 47');
  assert.deepEqual(await labels(), ['layer 47']);
  assert.match((await saved(page, 'Export', 'CSV')).text, /^kernel,scale,4,/m);
  assert.match((await saved(page, 'Export', 'Markdown')).text, /layer 59[^]*layer 0/);
  await page.reload();
  await says(page, `${SHOWN} .identity`, 'From long.json');
  await says(page, memory, 'layer 59');
});

test("an app's labels stay text", async (t) => {
  const report = JSON.parse(readFileSync(CAPTURE, 'utf8'));
  const { pipelines, resources, events } = report.capture;
  for (const each of [...pipelines, ...resources, ...events]) each.label = MARKUP;
  writeFileSync(path('marked.json'), JSON.stringify(report));
  const page = await visit(t);
  await openFile(page, path('marked.json'));
  await says(page, `${SHOWN} [data-block=capture-memory]`, MARKUP);
  await drawn(page);
  assert.equal(await page.$('.injected'), null);
  for (const format of ['SVG', 'HTML']) {
    const { text } = await saved(page, 'Export', format);
    assert.match(text, />Timeline<[^]*>Memory over time</);
    assert.doesNotMatch(text, /<img|<script|NaN/);
  }
  await checkLooks(page);
});
