// The page's shell, and its device and quantization views.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { scratch } from './harness.mjs';
import {
  MARKUP,
  PHONE,
  SHOWN,
  checkLooks,
  drawn,
  fill,
  openFile,
  pageIn,
  press,
  saved,
  says,
  seriousFindings,
  textsOf,
  withMarkup,
} from './page.mjs';

const example = JSON.parse(readFileSync('www/example.json', 'utf8'));
const fixture = (kind) => `tests/fixtures/reports/format-1-${kind}.json`;
const inScratch = scratch();
const chromium = await pageIn('chromium');
after(chromium.close);

function fileOf(name, text) {
  writeFileSync(inScratch(name), text);
  return inScratch(name);
}

async function showingExample(t, options) {
  const page = await chromium.visit(t, options);
  await press(page, 'See an example');
  await drawn(page);
  return page;
}

async function measuresAndKeeps(t, { visit }) {
  const page = await visit(t);
  await press(page, 'Measure this GPU');
  await page.waitForSelector(`${SHOWN} .report:has(.badge.running) [data-block=roofline] svg`);
  await says(page, `${SHOWN} .badge`, 'Measured here');
  await drawn(page);
  const { name, text } = await saved(page, 'Save report');
  const report = JSON.parse(text);
  assert.match(name, /^ridgepoint-device-[\d-]+\.json$/);
  assert.ok(report.complete && report.analysis.roofline.peakComputeGflops > 0);
  const [header] = await textsOf(page, `${SHOWN} .identity`);
  assert.equal(header.includes('Software adapter, not a GPU'), report.environment.software);

  await page.reload();
  await press(page, 'History');
  await press(page, 'Open Run ');
  await drawn(page);
  assert.deepEqual(JSON.parse((await saved(page, 'Save report')).text), report);
}

test('one button measures, results come as they are made, and the run is in the history: chromium', (t) =>
  measuresAndKeeps(t, chromium));

test('one button measures, results come as they are made, and the run is in the history: firefox', async (t) => {
  const firefox = await pageIn('firefox');
  try {
    await t.test('visit', (visit) => measuresAndKeeps(visit, firefox));
  } finally {
    await firefox.close();
  }
});

test('the keyboard starts and cancels a run, which keeps what it had', async (t) => {
  const page = await chromium.visit(t);
  await page.focus(`${SHOWN} .primary`);
  await page.keyboard.press('Enter');
  await page.waitForFunction(() => document.querySelector('progress').value >= 1);
  assert.equal(page.workers().length, 1);
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await says(page, `${SHOWN} .messages`, 'The run was cancelled.');
  await says(page, `${SHOWN} .badge`, 'Partial');
  await says(page, '.spoken', 'did not finish');
  assert.equal(await page.evaluate(() => document.activeElement.textContent), 'Measure this GPU');
});

test('a file is refused during a run, and the refusal goes when the run ends', async (t) => {
  // Holds the run after its first step.
  const setUp = () => {
    Worker.prototype.postMessage = (message, ports) => message.job && ([globalThis.port] = ports);
  };
  const page = await chromium.visit(t, { setUp });
  await press(page, 'Measure this GPU');
  await page.waitForFunction(() => globalThis.port);
  const send = (message) => page.evaluate((message) => globalThis.port.postMessage(message), message);
  await send({ progress: { done: 1, total: 2, label: '', report: example } });
  await openFile(page, fixture('kernel'));
  await says(page, `${SHOWN} .messages`, 'A run is in progress');
  await press(page, 'Compare');
  await says(page, `${SHOWN} .badge`, 'Measuring');
  await (await page.$('[name=head]')).uploadFile(fixture('kernel'));
  await says(page, `${SHOWN} .messages`, 'A run is in progress');
  await send({ report: example });
  await says(page, `${SHOWN} .badge`, 'Measured here');
  assert.deepEqual(await textsOf(page, '.messages > *'), []);
});

test('a report that is slow to arrive does not push out a later one', async (t) => {
  const page = await chromium.visit(t);
  await page.evaluate((text) => {
    const arrival = new Promise((resolve) => (globalThis.arrive = resolve));
    globalThis.fetch = () => arrival.then(() => ({ ok: true, text: () => text }));
  }, JSON.stringify(example));
  await press(page, 'See an example');
  await openFile(page, fixture('device'));
  await drawn(page);
  await page.evaluate(() => globalThis.arrive());
  await drawn(page);
  assert.deepEqual(await textsOf(page, `${SHOWN} span.badge`), ['From format-1-device.json']);
});

test('chosen formats are measured, a bad shape is explained, and a blocked store costs a warning', async (t) => {
  const setUp = () => {
    IDBFactory.prototype.open = () => {
      throw new DOMException('Access is denied.', 'SecurityError');
    };
  };
  const page = await chromium.visit(t, { hash: '#/quant', setUp });
  await press(page, 'None');
  await page.click('[name=format][value=Q4_K]');
  await fill(page, `${SHOWN} [name=m]`, '64');
  await fill(page, `${SHOWN} [name=k]`, '100');
  await press(page, 'Measure formats');
  await says(page, `${SHOWN} .messages`, '256');
  await fill(page, `${SHOWN} [name=k]`, '256');
  await press(page, 'Measure formats');
  assert.match(await says(page, `${SHOWN} .messages`, 'not in the history'), /Access is denied/);
  await says(page, `${SHOWN} .badge`, 'Measured here');
  await says(page, `${SHOWN} h3`, 'Weight formats at 64 × 1 × 256');
});

test('without WebGPU it says how to get it, and still opens the example', async (t) => {
  const page = await showingExample(t, { setUp: () => delete Navigator.prototype.gpu });
  assert.match(await says(page, `${SHOWN} .adapter`, 'WebGPU is not available'), /hardware acceleration/);
  assert.equal(await page.$eval(`${SHOWN} .primary`, (button) => button.disabled), true);
  await says(page, `${SHOWN} .badge`, 'Example, not your device');
  const labels = (await textsOf(page, `${SHOWN} [data-block=roofline] .labels text`)).join('\n');
  for (const label of [/^Main memory, /m, /^f32, /m, /^Ridge, /m, /^Cache to /m, /^Q4_K$/m, /^matmul f32$/m])
    assert.match(labels, label);
});

test('it asks only for its own files, and for the charts and the editor only when they are needed', async (t) => {
  const page = await chromium.visit(t);
  await page.waitForNetworkIdle();
  const scripts = () =>
    page.requests
      .filter((url) => url.endsWith('.js'))
      .map((url) => readFileSync(`dist/www/${url.slice(chromium.home.length)}`, 'utf8'))
      .join('');
  const marks = { charts: 'plot-d6a7b5', editor: 'cm-content', exports: 'linkedom' };
  const loaded = () => Object.keys(marks).filter((name) => scripts().includes(marks[name]));
  assert.deepEqual(loaded(), []);
  await press(page, 'See an example');
  await drawn(page);
  assert.deepEqual(loaded(), ['charts']);
  assert.deepEqual(
    page.requests.filter((url) => !url.startsWith(chromium.home)),
    [],
  );
});

test('a point tells its figures under the pointer', async (t) => {
  const page = await showingExample(t);
  await page.hover(`${SHOWN} [data-block=working-set] circle`);
  assert.match(await says(page, `${SHOWN} [aria-label=tip]`, 'working-set/'), /Time: .*\(measured\)/);
});

test('the error budget changes the recommendation, with no new run', async (t) => {
  const page = await showingExample(t, { hash: '#/quant' });
  const ticks = await textsOf(page, `${SHOWN} [data-block^=trade-off] [aria-label="x-axis tick label"] text`);
  assert.deepEqual([ticks[0], ticks.includes('0.5%')], ['lossless', true]);
  await fill(page, '[name=budget]', '0');
  await says(page, '.advice strong', 'F32');
  await fill(page, '[name=budget]', '1');
  await says(page, '.advice strong', 'Q8_0');
  await press(page, 'History');
  await fill(page, '[name=profile]', 'strict');
  await press(page, 'Keep');
  await press(page, 'Open strict');
  await says(page, `${SHOWN} .badge`, 'From strict');
  assert.deepEqual(await textsOf(page, '.advice strong'), ['Q8_0']);
});

test('both views are legible and accessible, light and dark, wide and narrow', async (t) => {
  const page = await showingExample(t);
  await checkLooks(page);
  await press(page, 'Quantization');
  await drawn(page);
  await checkLooks(page);
});

test('a file opens, with a byte-order mark too, and a bad one is refused with its cause', async (t) => {
  const page = await chromium.visit(t);
  const text = JSON.stringify(example);
  for (const [content, cause] of [
    [text.slice(0, 5000), 'cut off'],
    ['{"a":1}', 'not a Ridgepoint report'],
    [JSON.stringify({ ...example, schemaVersion: 2 }), 'newer'],
  ]) {
    await openFile(page, fileOf('bad.json', content));
    await says(page, `${SHOWN} .messages`, cause);
  }
  await openFile(page, fileOf('good.json', `\ufeff${text}`));
  await says(page, `${SHOWN} .badge`, 'From good.json');
  assert.deepEqual(await textsOf(page, `${SHOWN} .messages`), ['']);
});

test('an opened report is brought into sight, and Back returns to the view before', async (t) => {
  const page = await chromium.visit(t, { viewport: PHONE });
  await openFile(page, fixture('model'));
  await drawn(page);
  const inSight = (header) => header.getBoundingClientRect().bottom < innerHeight;
  assert.ok(await page.$eval('#view-model .identity', inSight));
  await page.goBack();
  await page.waitForSelector('#view-device:not([hidden])');
});

test('reports that share only their roofs are not called free of regressions', async (t) => {
  const page = await chromium.visit(t, { hash: '#/compare' });
  await openFile(page, fixture('kernel'));
  await drawn(page);
  await (await page.$('[name=base]')).uploadFile(fixture('tune'));
  await says(page, `${SHOWN} [data-block=outcome]`, 'no kernel is in both reports');
});

test('a negative amount is refused by the name of its field', async (t) => {
  const page = await chromium.visit(t, { hash: '#/model' });
  await fill(page, '#view-model textarea', 'model.gguf');
  await fill(page, '[name=memory]', '-1');
  await press(page, 'Sizes only');
  await says(page, `${SHOWN} .messages`, '“Memory, GiB” must be a number, and not negative');
});

test('the example is offered only by the views that show it', async (t) => {
  const page = await chromium.visit(t);
  const offering = await page.$$eval('.screen:has(.placeholder button)', (all) => all.map(({ id }) => id));
  assert.deepEqual(offering, ['view-device', 'view-quant', 'view-compare']);
});

test('markup in every name stays text, in the views and in the history', async (t) => {
  const page = await chromium.visit(t);
  await openFile(page, fileOf('marked.json', JSON.stringify(withMarkup(example))));
  await drawn(page);
  assert.deepEqual(await textsOf(page, `${SHOWN} .identity h2`), [MARKUP]);
  await says(page, `${SHOWN} .labels text`, '<b class=injected>');
  await press(page, 'Quantization');
  await drawn(page);
  await press(page, 'History');
  await fill(page, '[name=profile]', MARKUP);
  await press(page, 'Keep');
  await says(page, '.profiles strong', MARKUP);
  assert.deepEqual(await textsOf(page, '.injected, body script'), []);
  assert.deepEqual(await seriousFindings(page), []);
  await press(page, 'Delete');
  await says(page, '.profiles', 'Nothing is saved');
});

test('each export, and a single chart, is saved from the page', async (t) => {
  const page = await showingExample(t);
  for (const [format, extension, start] of [
    ['HTML', '.html', '<!doctype html>'],
    ['SVG', '.svg', '<svg '],
    ['CSV', '.csv', 'id,check,'],
    ['Markdown', '.md', '### Device'],
  ]) {
    const { name, text } = await saved(page, 'Export', format);
    assert.ok(name.endsWith(extension) && text.startsWith(start), `${name}: ${text.slice(0, 40)}`);
  }
  const { name, text } = await saved(page, 'Save as SVG: Roofline');
  assert.equal(name, 'roofline.svg');
  assert.ok(text.includes(example.environment.description) && !text.includes('working set'));
});

test('a comparison is exported with both its sides named, and shows the head’s own warnings', async (t) => {
  const page = await chromium.visit(t, { hash: '#/compare' });
  const head = withMarkup(example);
  await openFile(page, fileOf('head.json', JSON.stringify(head)));
  await says(page, `${SHOWN} [data-block=warnings]`, MARKUP);
  await (await page.$('[name=base]')).uploadFile(fixture('device'));
  await page.waitForSelector(`${SHOWN} .chart svg`);
  await says(page, `${SHOWN} [data-block=warnings]`, 'The head’s warnings');
  for (const buttons of [['Export', 'HTML'], ['Export', 'SVG'], ['Save as SVG']]) {
    const { text } = await saved(page, ...buttons);
    for (const words of ['>Rooflines<', 'Base: nvidia', 'Head:']) assert.ok(text.includes(words), words);
    assert.equal(text.includes('Head against base'), buttons.includes('HTML'));
    assert.doesNotMatch(text, /<img|<script|<b /);
  }
  assert.equal(JSON.parse((await saved(page, 'Save report')).text).createdAt, head.createdAt);
});
