// Runs on the page: which roofs they reuse, the conditions that they are marked with, and how they start and fail.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { SHOWN, chooseFormats, drawn, fill, measure, pageIn, press, saved, says, textsOf } from './page.mjs';
import { SPEC, hashOf, retype } from './workbench.mjs';

const chromium = await pageIn('chromium');
after(chromium.close);

/** Measures one small format, and gives the report's conditions but the software adapter, and its warnings. */
async function measureFormat(page) {
  await measure(page, 'Measure formats');
  await drawn(page);
  const { analysis, warnings } = JSON.parse((await saved(page, 'Save report')).text);
  const labels = analysis.conditions.map(({ label }) => label);
  // Each table and chart has them all.
  for (const block of ['^="quant/"', '^=trade-off', '=roofline', '=quant-errors'])
    assert.deepEqual(await textsOf(page, `${SHOWN} [data-block${block}] .conditions li`), labels, block);
  return {
    labels: labels.filter((label) => !label.startsWith('Software')),
    warnsOfHiddenTab: warnings.some(({ code }) => code === 'hidden-tab'),
  };
}

function setHidden(page, value) {
  return page.evaluate((value) => {
    Object.defineProperty(document, 'hidden', { value, configurable: true });
    document.dispatchEvent(new Event('visibilitychange'));
  }, value);
}

test('only recent roofs from a whole run in view are reused, and their age is shown', async (t) => {
  const page = await chromium.visit(t);
  await press(page, 'Measure this GPU');
  await page.waitForSelector(`${SHOWN} [data-block=roofline] svg`);
  await press(page, 'Cancel');
  await says(page, `${SHOWN} .messages`, 'The run was cancelled.');
  await says(page, `${SHOWN} .identity .badge`, 'Partial');
  for (const buttons of [['Export', 'SVG'], ['Save as SVG: Roofline']])
    assert.match((await saved(page, ...buttons)).text, /Partial</);
  assert.match((await saved(page, 'Export', 'CSV')).text, /^bandwidth\/read,.*[, ]partial,/m);

  await press(page, 'Quantization');
  await chooseFormats(page, ['Q8_0'], { m: 32, k: 64 });
  await setHidden(page, true);
  assert.deepEqual(await measureFormat(page), { labels: ['Hidden tab'], warnsOfHiddenTab: true });
  await setHidden(page, false);
  assert.deepEqual(await measureFormat(page), { labels: [], warnsOfHiddenTab: false });
  assert.match(String((await measureFormat(page)).labels), /^Copied roofs, \d+ (s|min) old$/);

  await page.workers()[0].evaluate(() => {
    const { now } = Date;
    Date.now = () => now() + 11 * 60_000;
  });
  assert.deepEqual((await measureFormat(page)).labels, []);
  await press(page, 'History');
  for (const label of ['Hidden tab', 'Copied roofs']) await says(page, '.profiles .badge', label);
});

test('a second press of Enter does not cancel a run, and a later error marks its verdict as earlier', async (t) => {
  const page = await chromium.visit(t, { hash: hashOf(JSON.stringify(SPEC)) });
  await page.waitForSelector('.spec-fields input');
  await page.focus(`${SHOWN} .primary`);
  await page.keyboard.press('Enter');
  await page.waitForSelector('.progress:not([hidden])');
  await page.keyboard.press('Enter');
  await page.waitForSelector('.progress', { hidden: true });
  assert.deepEqual(await textsOf(page, '.spoken'), ['The run is finished.']);
  await says(page, `${SHOWN} .verdict`, 'scale');
  const isMarked = () => page.$eval(`${SHOWN} .earlier-note`, (note) => note.checkVisibility());
  assert.equal(await isMarked(), false);

  await retype(page, 'given[', 'missing[');
  await measure(page, 'Profile kernel');
  await says(page, `${SHOWN} .messages`, 'does not compile');
  assert.equal(await isMarked(), true);
  await retype(page, 'missing[', 'given[');
  await measure(page, 'Profile kernel');
  assert.equal(await isMarked(), false);
  await fill(page, '[name="params.N"]', '1,000');
  await press(page, 'Profile kernel');
  await says(page, `${SHOWN} .messages`, 'digits alone');
  assert.equal(await isMarked(), true);
});

test('a kernel is profiled, marked and exported in Firefox', async (t) => {
  const firefox = await pageIn('firefox');
  try {
    await t.test('visit', async (visit) => {
      const page = await firefox.visit(visit, { hash: hashOf(JSON.stringify({ ...SPEC, reference: SPEC })) });
      await page.waitForSelector('.spec-fields input');
      await measure(page, 'Profile kernel');
      await says(page, `${SHOWN} [data-block=verdict]`, 'passed');
      await says(page, '.shares-caption', 'as counted in the last run');
      await drawn(page);
      assert.match((await saved(page, 'Export', 'CSV')).text, /^kernel\/scale\/warm,passed,/m);
    });
  } finally {
    await firefox.close();
  }
});
