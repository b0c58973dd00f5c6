// The page on a phone, and the manual that comes with it.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { after, test } from 'node:test';
import { parseHTML } from 'linkedom';
import { DESKTOP, PHONE, SHOWN, checkLooks, fixtureReport, openReport, pageIn, says } from './page.mjs';

const chromium = await pageIn('chromium');
after(chromium.close);

const AGENTS = {
  iPhone:
    'Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 Version/17.5 Safari/604.1',
  android: 'Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 Chrome/130.0.0.0 Mobile Safari/537.36',
  firefox: 'Mozilla/5.0 (Android 14; Mobile; rv:140.0) Gecko/140.0 Firefox/140.0',
};
const NO_WEBGPU = 'delete Navigator.prototype.gpu;';
const NO_ADAPTER = 'GPU.prototype.requestAdapter = async () => null; Worker = undefined;';

test('a phone with no WebGPU is told the cause, and what to do in its own browser', async (t) => {
  for (const [agent, fault, expected] of [
    [AGENTS.iPhone, NO_WEBGPU, /does not have WebGPU.*iOS or iPadOS 26/],
    [AGENTS.android, NO_ADAPTER, /offers no GPU.*Android 12.*some phones/],
    [AGENTS.firefox, NO_WEBGPU, /does not have WebGPU.*in a current Chrome/],
    [
      AGENTS.android,
      `${NO_WEBGPU} Object.defineProperty(window, 'isSecureContext', { value: false });`,
      /plain http/,
    ],
  ]) {
    const setUp = `Object.defineProperty(navigator, 'userAgent', { value: '${agent}' }); ${fault}`;
    const page = await chromium.visit(t, { setUp, viewport: PHONE });
    const text = await says(page, `${SHOWN} .adapter`, 'WebGPU is not available');
    assert.match(text, expected);
    assert.doesNotMatch(text, /Linux|hardware acceleration|about:config/);
  }
});

/** Runs in the page. The words of tables' names that are split over two lines. */
function brokenWords(shown) {
  const names = [...document.querySelectorAll(`${shown} tbody th`)].flatMap((cell) => [...cell.childNodes]);
  return names.flatMap((node) =>
    [...(node.data ?? '').matchAll(/[\p{L}\d]+/gu)].flatMap(({ 0: word, index }) => {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + word.length);
      return new Set([...range.getClientRects()].map(({ top }) => top)).size > 1 ? word : [];
    }),
  );
}

/** Runs in the page. Whether just those tables that scroll say so. */
function hintsAreRight(shown) {
  return [...document.querySelectorAll(`${shown} .scroller`)].every(
    (each) =>
      each.scrollWidth > each.clientWidth + 1 ===
      each.parentNode.querySelector('.scroll-hint').checkVisibility(),
  );
}

for (const kind of ['device', 'tune', 'model', 'capture']) {
  test(`tables say when they scroll, and no name breaks inside a word: ${kind}`, async (t) => {
    const page = await chromium.visit(t, { viewport: PHONE });
    await openReport(page, fixtureReport(kind));
    await page.waitForSelector(`${SHOWN} .scroll-hint:not([hidden])`);
    for (const viewport of [PHONE, DESKTOP]) {
      await page.setViewport(viewport);
      await page.waitForFunction(hintsAreRight, {}, SHOWN);
      assert.deepEqual(await page.evaluate(brokenWords, SHOWN), []);
    }
  });
}

test('each view links to its page of the manual, which needs nothing but the page’s own files', async (t) => {
  const page = await chromium.visit(t);
  const links = await page.$$eval('.screen', (views) =>
    views.map((view) => view.querySelector('.lede a').href),
  );
  assert.equal(new Set(links).size, 6);
  for (const link of [...links, `${chromium.home}manual/index.html`]) {
    assert.equal((await page.goto(link)).status(), 200);
    assert.ok(await page.$$eval('img', (all) => all.every((image) => image.naturalWidth > 0)));
  }
  await checkLooks(page);
  assert.deepEqual(
    page.requests.filter((url) => !url.startsWith(chromium.home)),
    [],
  );
});

test('every link within the manual leads to a page and a heading that exist', () => {
  const folder = 'dist/www/manual';
  const documentOf = (name) => parseHTML(readFileSync(`${folder}/${name}`, 'utf8')).document;
  const pages = readdirSync(folder).filter((name) => name.endsWith('.html'));
  const links = pages.flatMap((name) =>
    [...documentOf(name).querySelectorAll('a')].map((link) => [name, link.getAttribute('href')]),
  );
  const isBroken = ([name, href]) => {
    const [file, heading] = href.split('#');
    if (!existsSync(`${folder}/${file || name}`)) return true;
    return heading !== undefined && !documentOf(file || name).getElementById(heading);
  };
  assert.ok(links.length > 2 * pages.length);
  assert.deepEqual(links.filter(([, href]) => !href.startsWith('https:')).filter(isBroken), []);
});
