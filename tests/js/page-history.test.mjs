// The page's History: nothing in it is lost by accident, and its rows can be told apart.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import {
  SHOWN,
  checkLooks,
  chooseFormats,
  drawn,
  fill,
  fixtureReport,
  measure,
  openReport,
  pageIn,
  press,
  saved,
  says,
  textsOf,
} from './page.mjs';

const chromium = await pageIn('chromium');
after(chromium.close);

const kept = (page) => textsOf(page, '.profiles li:not(.deleted) strong');

/** Opens a report and begins to keep it under `name`. History is left open. */
async function offer(page, kind, name) {
  await page.keyboard.press('Escape');
  await openReport(page, fixtureReport(kind));
  await press(page, 'History');
  await fill(page, '[name=profile]', name);
  await press(page, 'Keep');
}

async function keep(page, kind, name) {
  await offer(page, kind, name);
  await says(page, '.profiles strong', name);
}

test('a double click deletes one report, and that can be undone', async (t) => {
  const page = await chromium.visit(t);
  await keep(page, 'kernel', 'first');
  await keep(page, 'tune', 'second');
  const before = await kept(page);
  const { x, y } = await (await page.$(`[aria-label="Delete ${before[0]}"]`)).clickablePoint();
  // The second click comes once the list has changed, as a hand's would.
  await page.mouse.click(x, y);
  await page.waitForSelector('.profiles .deleted');
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await checkLooks(page);
  assert.deepEqual(await kept(page), [before[1]]);
  await press(page, 'Undo');
  await page.waitForSelector('.profiles .deleted', { hidden: true });
  assert.deepEqual(await kept(page), before);
  await press(page, `Open ${before[0]}`);
  await says(page, `${SHOWN} .badge`, `From ${before[0]}`);
});

test('a name in use brings a question, in any letter case', async (t) => {
  const page = await chromium.visit(t);
  await keep(page, 'kernel', 'Before');
  await offer(page, 'tune', ' BEFORE');
  await says(page, '.history .notice', 'Replace “Before”?');
  await press(page, 'Choose another name');
  await page.waitForSelector('.history .notice', { hidden: true });
  assert.match((await textsOf(page, '.profiles .subject'))[0], /^matmul-naive/);
  await press(page, 'Keep');
  await press(page, 'Replace it');
  await says(page, '.profiles .subject', 'matmul-tiled');
  assert.deepEqual(await kept(page), ['BEFORE']);
});

test('a row names its kernel and shape, and an open list follows another tab', async (t) => {
  const page = await chromium.visit(t);
  await press(page, 'History');
  await says(page, '.profiles', 'Nothing is saved');
  const other = await page.browserContext().newPage();
  await other.goto(chromium.home);
  await keep(other, 'kernel', 'elsewhere');
  await page.bringToFront();
  const row = await says(page, '.profiles li', 'elsewhere');
  assert.match(row, /matmul-naive, \d+ × \d+ invocations on \d+ MiB: [\d.]+ .s.*Stale roofs/);
});

/** Runs in the page. It writes random bytes, which do not compress, until the origin has no room for any more. */
async function fillStorage() {
  const opening = indexedDB.open('filler');
  opening.onupgradeneeded = () => opening.result.createObjectStore('bytes', { autoIncrement: true });
  await new Promise((onsuccess) => Object.assign(opening, { onsuccess }));
  for (let size = 2 ** 15; size >= 256;) {
    const writing = opening.result.transaction('bytes', 'readwrite');
    writing.objectStore('bytes').add(crypto.getRandomValues(new Uint8Array(size)));
    await new Promise((done) => Object.assign(writing, { oncomplete: done, onabort: done }));
    if (writing.error) size /= 2;
  }
}

test('a store that is really full loses nothing that it had, and says what was not kept', async (t) => {
  const page = await chromium.visit(t);
  const session = await page.createCDPSession();
  const origin = new URL(chromium.home).origin;
  await session.send('Storage.overrideQuotaForOrigin', { origin, quotaSize: 2 ** 19 });
  await keep(page, 'kernel', 'safe');
  await page.evaluate(fillStorage);
  await offer(page, 'device', 'too much');
  await says(page, '.history .notice', 'storage is full');
  assert.deepEqual(await kept(page), ['safe']);
  await press(page, 'Close');

  await press(page, 'Quantization');
  await chooseFormats(page, ['Q8_0'], { m: 32, k: 64 });
  await measure(page, 'Measure formats');
  assert.match(await says(page, `${SHOWN} .messages`, 'not in the history'), /storage is full/);
  await drawn(page);
  assert.equal(JSON.parse((await saved(page, 'Save report')).text).complete, true);
  await press(page, 'Compare');
  await says(page, `${SHOWN} .problem`, 'a reload will lose this comparison');
});
