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
