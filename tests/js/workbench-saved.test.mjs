// What the page of version 0.1.0 stored and shared opens whole. That page itself made these fixtures.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { SHOWN, drawn, pageIn, press, saved, says } from './page.mjs';
import { MESSAGES, listed, openWorkbench, reload, run, specOf, valueOf } from './workbench.mjs';

const [storage, links] = ['storage', 'links'].map((name) =>
  JSON.parse(readFileSync(`tests/fixtures/page/0.1.0-${name}.json`, 'utf8')),
);

const chromium = await pageIn('chromium');
after(chromium.close);

/** The whole text. The editor draws only the lines that are in view. */
const wholeShader = (page) =>
  page.$eval('.editor', ({ shadowRoot }) =>
    shadowRoot.querySelector('.cm-content').cmTile.view.state.doc.toString(),
  );

/** Runs in the page. */
async function restore({ localStorage: items, database: { name, version, stores } }) {
  Object.assign(localStorage, items);
  const opening = indexedDB.open(name, version);
  opening.onupgradeneeded = () => {
    for (const [store, entries] of Object.entries(stores)) {
      const created = opening.result.createObjectStore(store);
      for (const [key, value] of entries) created.put(value, key);
    }
  };
  await new Promise((onsuccess, onerror) => Object.assign(opening, { onsuccess, onerror }));
  opening.result.close();
}

test('its stored kernel joins the list once, and its runs and History are kept', async (t) => {
  const page = await chromium.visit(t);
  await page.evaluate(restore, storage);
  await press(page, 'Kernel');
  const { source, spec } = JSON.parse(storage.localStorage['ridgepoint/workbench']);
  for (let turn = 0; turn < 2; turn++) {
    await reload(page);
    await says(page, '[name=kernel]', 'twice');
    assert.deepEqual(
      [await wholeShader(page), await valueOf(page, 'spec'), await listed(page)],
      [source, spec, ['twice']],
    );
  }

  await press(page, 'History');
  await says(page, '.profiles', storage.database.stores.profiles[1][1].name);
  await press(page, 'Open Before the change');
  await drawn(page);
  const [then, now] = [
    new Map(storage.database.stores.reports).get('before the change'),
    (await saved(page, 'Save report')).text,
  ].map((text) =>
    JSON.parse(text).measurements.map(({ id, samplesNs, flops, bytes }) => ({ id, samplesNs, flops, bytes })),
  );
  assert.ok(then.length > 0);
  assert.deepEqual(now, then);

  await run(page);
  await says(page, `${SHOWN} .verdict`, 'twice');
  await page.waitForSelector('.forget');
});

test('its links open with their whole spec', async (t) => {
  const page = await openWorkbench(chromium, t);
  assert.equal(links.length, 3);
  for (const { hash, source, spec } of links) {
    await page.goto(chromium.home + hash);
    await reload(page);
    await says(page, MESSAGES, 'came in a link');
    assert.deepEqual([await wholeShader(page), await specOf(page)], [source, spec]);
  }
});
