// Drives the page as a visitor would, for the tests of its views.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import axe from 'axe-core';
import { launch, scratch, serve } from './harness.mjs';

export const PHONE = { width: 390, height: 844 };
export const DESKTOP = { width: 1280, height: 900 };
/** A software adapter on a busy machine. */
const PATIENCE_MS = 120_000;
/** The view on show. */
export const SHOWN = '.screen:not([hidden])';

/** Keeps each download's text in the page, and notes each breach of the security policy. */
function watch() {
  globalThis.breaches = [];
  addEventListener('securitypolicyviolation', (event) => globalThis.breaches.push(event.violatedDirective));
  const blobs = new Map();
  const create = URL.createObjectURL;
  URL.createObjectURL = (blob) => {
    const url = create(blob);
    blobs.set(url, blob);
    return url;
  };
  HTMLAnchorElement.prototype.click = function () {
    globalThis.downloaded = { name: this.download, blob: blobs.get(this.href) };
  };
}

/** A browser, and `visit`, which opens the page under a sub-path. A visit that threw or broke the policy fails. */
export async function pageIn(name) {
  const [browser, { url, close }] = await Promise.all([launch(name), serve('dist')]);
  const home = `${url}www/`;
  async function visit(test, { hash = '', setUp, viewport = DESKTOP } = {}) {
    // A context of its own has empty stores.
    const context = await browser.createBrowserContext();
    const page = await context.newPage();
    const [errors, requests] = [[], []];
    page.setDefaultTimeout(PATIENCE_MS);
    page.on('pageerror', (error) => errors.push(error.message));
    page.on('request', (request) => requests.push(request.url().split('#')[0]));
    test.after(async () => {
      const breaches = await page.evaluate(() => globalThis.breaches ?? []).finally(() => context.close());
      assert.deepEqual([...errors, ...breaches], []);
    });
    await page.setViewport(viewport);
    for (const script of [watch, setUp]) if (script) await page.evaluateOnNewDocument(script);
    await page.goto(home + hash);
    // Both arrive late and move what is below them, which a click would then miss.
    for (const late of ['.adapter:not([hidden])', '[name=format]']) await page.waitForSelector(late);
    return Object.assign(page, { requests });
  }
  return { home, visit, close: () => browser.close().finally(close) };
}

/** Clicks the button or link whose words, or spoken name, begin with `words`. */
export async function press(page, words) {
  const find = (words) =>
    [...document.querySelectorAll('button:enabled, a, summary')].find(
      (each) => each.checkVisibility() && (each.ariaLabel ?? each.textContent).startsWith(words),
    );
  const found = await page.waitForFunction(find, {}, words);
  await found.evaluate((element) => element.scrollIntoView({ block: 'center' }));
  await found.click();
}

export async function fill(page, selector, text) {
  await page.waitForSelector(selector);
  await page.$eval(selector, (input) => (input.focus(), input.select()));
  await page.keyboard.type(text);
}

/** Waits for `words` in what `selector` names, and gives all its text. */
export async function says(page, selector, words) {
  const find = (selector, words) =>
    [...document.querySelectorAll(selector)]
      .map((each) => each.textContent)
      .find((text) => text.includes(words));
  return (await page.waitForFunction(find, {}, selector, words)).jsonValue();
}

/** Waits until the view on show has drawn its report and every chart in it. */
export function drawn(page) {
  const done = (shown) =>
    document.querySelector(`${shown}:not([aria-busy]) .identity`) &&
    !document.querySelector(`${shown} .chart:empty`);
  return page.waitForFunction(done, {}, SHOWN);
}

export async function openFile(page, path) {
  await (await page.waitForSelector('#report-file')).uploadFile(path);
}

export const textsOf = (page, selector) =>
  page.$$eval(selector, (all) => all.map((each) => each.textContent));

/** Presses a button, and waits for the run that it starts to end. */
export async function measure(page, words) {
  await page.$eval('.spoken', (status) => (status.textContent = ''));
  await press(page, words);
  await page.waitForFunction(
    () => document.querySelector('.spoken').textContent && document.querySelector('.progress').hidden,
  );
}

export async function chooseFormats(page, formats, sides = {}) {
  await press(page, 'None');
  for (const format of formats) await page.click(`[name=format][value=${format}]`);
  for (const [name, length] of Object.entries(sides))
    await fill(page, `${SHOWN} [name=${name}]`, String(length));
}

/** A report of this kind that version 0.1.0 saved. */
export const fixtureReport = (kind) =>
  JSON.parse(readFileSync(`tests/fixtures/reports/format-1-${kind}.json`, 'utf8'));

const inScratch = scratch();
let filesWritten = 0;

export function fileOfReport(report) {
  const path = inScratch(`report-${++filesWritten}.json`);
  writeFileSync(path, JSON.stringify(report));
  return path;
}

export async function openReport(page, report) {
  const path = fileOfReport(report);
  await openFile(page, path);
  await says(page, `${SHOWN} .badge`, basename(path));
  await drawn(page);
}

export async function openComparison(page, base, head) {
  await openReport(page, head);
  await (await page.$('[name=base]')).uploadFile(fileOfReport(base));
  await page.waitForSelector(`${SHOWN} [data-block=comparison]`);
  await drawn(page);
}

/** The tables within `place`, in the page or in an exported document. Cells of buttons are left out. */
export function readTables(place, root = document) {
  const texts = (elements) => [...elements].map((each) => each.textContent);
  return [...root.querySelectorAll(`${place} table`)].map((table) => ({
    block: table.closest('[data-block]')?.dataset.block,
    title: table.closest('.card').firstElementChild.textContent,
    conditions: texts(table.closest('.card').querySelectorAll('.conditions li')),
    columns: [...table.querySelectorAll('thead th')].map((head) => head.firstChild?.textContent.trim()),
    rows: [...table.querySelectorAll('tbody tr')].map((row) =>
      texts([...row.children].filter((cell) => !cell.querySelector('button'))),
    ),
  }));
}

export const tablesOn = (page) => page.evaluate(readTables, SHOWN);

/** The file that pressing each of `buttons` in turn saves. */
export async function saved(page, ...buttons) {
  await page.evaluate(() => delete globalThis.downloaded);
  for (const words of buttons) await press(page, words);
  await page.waitForFunction(() => globalThis.downloaded);
  return page.evaluate(async () => ({
    name: globalThis.downloaded.name,
    text: await globalThis.downloaded.blob.text(),
  }));
}

/** Pairs of texts in one chart that cover each other. Sloping labels are compared letter by letter. */
export function overlappingLabels(selector) {
  const boxes = (text) =>
    [...text.textContent].map((_, index) => {
      const { x, y, width, height } = text.getExtentOfChar(index);
      const centre = new DOMPoint(x + width / 2, y + height / 2).matrixTransform(text.getScreenCTM());
      return { x: centre.x, y: centre.y };
    });
  const touch = (a, b) => Math.abs(a.x - b.x) < 6 && Math.abs(a.y - b.y) < 9;
  return [...document.querySelectorAll(selector)].flatMap((chart) => {
    const texts = [...chart.querySelectorAll('text')].map((text) => ({
      words: text.textContent,
      at: boxes(text),
    }));
    return texts.flatMap((a, index) =>
      texts
        .slice(0, index)
        .filter((b) => a.at.some((one) => b.at.some((other) => touch(one, other))))
        .map((b) => `${a.words} covers ${b.words}`),
    );
  });
}

export async function seriousFindings(page) {
  await page.evaluate(axe.source);
  // Preloading would fetch the style sheet again, for rules that do not apply here.
  const { violations } = await page.evaluate(() =>
    globalThis.axe.run({ preload: false, resultTypes: ['violations'] }),
  );
  return violations
    .filter(({ impact }) => ['serious', 'critical'].includes(impact))
    .map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
}

/** The view on show is legible and accessible: light on a desktop, and dark on a phone. Chromium only. */
export async function checkLooks(page) {
  for (const [viewport, value] of [
    [PHONE, 'dark'],
    [DESKTOP, 'light'],
  ]) {
    await page.mouse.move(0, 0);
    await page.setViewport(viewport);
    await page.emulateMediaFeatures([{ name: 'prefers-color-scheme', value }]);
    const fitted = (charts) =>
      [...document.querySelectorAll(charts)].every(
        (each) => each.firstChild?.width.baseVal.value === each.clientWidth,
      );
    await page.waitForFunction(fitted, {}, `${SHOWN} .chart`);
    const spare = await page.$eval('html', (root) => root.clientWidth - root.scrollWidth);
    assert.ok(spare >= 0, `it scrolls ${-spare} px sideways at ${viewport.width} px`);
    assert.deepEqual(await page.evaluate(overlappingLabels, `${SHOWN} .chart`), []);
    assert.deepEqual(await seriousFindings(page), []);
  }
}

export const MARKUP = `<img src=x class=injected>"'></text><script>alert(1)</script>&amp;]]>`;

/** A report with markup in every name and message. */
export function withMarkup(report) {
  const marked = structuredClone(report);
  for (const name of ['vendor', 'architecture', 'device', 'description']) marked.environment[name] = MARKUP;
  marked.version = MARKUP;
  for (const measurement of marked.measurements) {
    measurement.variant = MARKUP;
    if (['kernel', 'matmul', 'elementwise'].includes(measurement.subject.kind))
      measurement.id += '<b class=injected>';
  }
  for (const encoding of marked.encodings ?? []) encoding.source = MARKUP;
  marked.skipped.push({ id: MARKUP, code: 'unsupported', message: MARKUP });
  marked.warnings.push({ code: MARKUP, message: `${MARKUP}\u0000\u001b` });
  return marked;
}
