// The workbench, used as a kernel's author would use it.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync, readdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { after, test } from 'node:test';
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
} from './page.mjs';
import {
  MESSAGES,
  SCALE,
  SPEC,
  field,
  hashOf,
  inEditor,
  openWorkbench,
  pasteOverAll,
  retype,
  run,
  valueOf,
  withControl,
} from './workbench.mjs';

const chromium = await pageIn('chromium');
after(chromium.close);

const labelsOf = (page) =>
  page.$$eval(`${SHOWN} [data-block=roofline] .labels text`, (all) => all.map((each) => each.textContent));

const workbench = (t, spec, browser = chromium) => openWorkbench(browser, t, spec);

async function pastedKernelGetsAVerdict(t, browser) {
  const page = await workbench(t, undefined, browser);
  await pasteOverAll(page, SCALE.replace('given[id.x]', 'missing[id.x]').replaceAll('\n', '\r\n'));
  await says(page, MESSAGES, 'no spec yet');
  await run(page);
  assert.match(await says(page, MESSAGES, 'does not compile'), /Line 9:\d+ .*missing/);
  assert.deepEqual(await inEditor(page, '.cm-lintRange-error'), ['missing']);

  // The error's button selects it in the editor.
  await press(page, 'Line 9');
  await page.keyboard.type('given');
  // Leaving the editor for the form drafts the spec, now that the shader parses.
  await page.focus(field('flops'));
  await fill(page, field('params.N'), '16384');
  await run(page);
  await drawn(page);
  const report = JSON.parse((await saved(page, 'Save report')).text);
  await says(page, `${SHOWN} .verdict`, report.analysis.verdicts[0].summary);
  assert.equal(report.measurements.find(({ id }) => id === 'kernel/scale/warm').bytes >= 2 * 4 * 16384, true);
  assert.deepEqual(await inEditor(page, '.cm-lintRange-error'), []);
  await says(page, `${SHOWN} h3`, 'Roofline');
  return page;
}

test('a pasted kernel has its error on its line, gets a verdict from a size alone, and outlasts a reload', async (t) => {
  const page = await pastedKernelGetsAVerdict(t, chromium);
  const colours = await page.$eval('.editor', ({ shadowRoot }) =>
    [...shadowRoot.querySelectorAll('.cm-line span')].map((each) => getComputedStyle(each).color),
  );
  assert.ok(new Set(colours).size >= 3, 'keywords, types and numbers each have a colour');
  await fill(page, field('flops'), 'N');
  await run(page);
  await page.reload();
  await page.waitForSelector('.spec-fields input');
  assert.equal((await inEditor(page, '.cm-line')).join('\n'), SCALE);
  assert.deepEqual([await valueOf(page, 'params.N'), await valueOf(page, 'flops')], ['16384', 'N']);

  await fill(page, field('name'), 'again');
  await run(page);
  await says(page, `${SHOWN} .labels`, 'again');
  assert.ok(
    (await labelsOf(page)).some((label) => label.startsWith('2. scale')),
    'the run before the reload is on the roofline',
  );
  await checkLooks(page);
  await press(page, 'Forget earlier runs');
  await page.waitForFunction(() => !document.querySelector('.forget'));
  await drawn(page);
  assert.ok(!(await labelsOf(page)).some((label) => label.startsWith('2. scale')));
});

test('a pasted kernel gets a verdict in Firefox too', async (t) => {
  const firefox = await pageIn('firefox');
  try {
    await t.test('visit', (visit) => pastedKernelGetsAVerdict(visit, firefox));
  } finally {
    await firefox.close();
  }
});

test('a sweep draws a heat map, or a curve when it changes the size, and both are exported', async (t) => {
  const spec = { ...SPEC, name: MARKUP, params: { ...SPEC.params, F: 2 } };
  // Settings whose outputs differ cannot win, so F is used and changes nothing.
  spec.bindings = { ...SPEC.bindings, settings: { value: { factor: 'F / F', count: 'N' } } };
  const page = await workbench(t, spec);
  await press(page, 'Tune');
  await says(page, MESSAGES, 'values to try');
  await fill(page, field('sweep.WG'), '16, 64, 65536');
  await fill(page, field('sweep.F'), '1 2');
  await run(page, 'Tune');
  await says(page, `${SHOWN} [data-block=heat-map] svg`, '1.00×');
  await says(page, `${SHOWN} [data-block=skipped]`, 'WG=65536');
  await checkLooks(page);
  assert.equal((await page.$$('.injected')).length, 0);
  assert.match((await saved(page, 'Export', 'SVG')).text, /Settings compared/);
  await press(page, 'Use these params');
  await says(page, '.winner', `WG = ${await valueOf(page, 'params.WG')}.`);

  await fill(page, field('sweep.WG'), '64');
  await fill(page, field('sweep.N'), '1024, 4096, 65536');
  await run(page, 'Tune');
  await says(page, `${SHOWN} [data-block=scaling]`, 'Scaling with N');
  await drawn(page);
  await checkLooks(page);
});

test('a binding that leaves the shader has its size again when it comes back', async (t) => {
  const page = await workbench(t, SPEC);
  await fill(page, field('bindings.given.length'), '2 * N');
  await retype(page, '@group(0) @binding(0)', '// @group(0) @binding(0)');
  await retype(page, 'given[id.x]', '1.0');
  await page.focus(field('flops'));
  await page.waitForSelector(field('bindings.given.length'), { hidden: true });
  await retype(page, '// @group', '@group');
  await retype(page, '1.0', 'given[id.x]');
  await page.focus(field('flops'));
  await page.waitForSelector(field('bindings.given.length'));
  assert.equal(await valueOf(page, 'bindings.given.length'), '2 * N');
  assert.equal(await page.evaluate(() => document.activeElement.name), 'flops');
});

test('a wrong kernel shows its first wrong elements, and no speed', async (t) => {
  const page = await workbench(t, {
    ...SPEC,
    reference: { ...SPEC, source: SCALE.replace('factor *', 'factor +') },
  });
  await run(page);
  await says(page, `${SHOWN} [data-block=mismatches]`, 'scaled[0]');
  await says(page, `${SHOWN} .wrong`, 'WRONG');
  assert.equal((await page.$$('.verdict')).length, 0);
});

test('a link carries the kernel, runs nothing, and leaves the reader’s own work alone', async (t) => {
  const author = await workbench(t, SPEC);
  await fill(author, field('params.N'), '777');
  await press(author, 'Share as a link');
  await author.waitForSelector(field('link'));
  const link = await valueOf(author, 'link');
  assert.ok(link.startsWith(`${chromium.home}#/kernel?`));

  const reader = await workbench(t);
  await fill(reader, field('name'), 'mine');
  await reader.goto(link);
  await says(reader, MESSAGES, 'has not been run');
  assert.deepEqual(
    [(await inEditor(reader, '.cm-line')).join('\n'), await valueOf(reader, 'params.N')],
    [SCALE, '777'],
  );
  assert.equal(await reader.$eval('.spoken', (status) => status.textContent), '');
  await reader.goto(`${chromium.home}#/kernel`);
  await reader.reload();
  await reader.waitForSelector(field('name'));
  assert.equal(await valueOf(reader, 'name'), 'mine');

  // Going back to a link opens it a second time.
  await reader.goto(link);
  const first = await reader.waitForSelector(`${MESSAGES} .notice`);
  await press(reader, 'Device');
  await reader.goBack();
  await reader.waitForFunction((notice) => !notice.isConnected, {}, first);
  await press(reader, 'Bring back');
  assert.equal(await valueOf(reader, 'name'), 'mine');
});

test('a link that is damaged, too large or not a kernel is refused with the cause', async (t) => {
  const page = await workbench(t);
  for (const [hash, cause] of [
    [hashOf(JSON.stringify(SPEC)).slice(0, -9), 'cut off or damaged'],
    [hashOf(' '.repeat(2 ** 24)), 'limit of 1 MiB'],
    [`#/kernel?${'A'.repeat(70_000)}`, 'limit of 64000 characters'],
    [hashOf('[1]'), 'holds no kernel'],
    [hashOf(`{"bindings":${'['.repeat(50_000)}${']'.repeat(50_000)}}`), 'nested more than'],
    [hashOf('{"source":7}'), 'not text'],
  ]) {
    await page.evaluate((hash) => (location.hash = hash), hash);
    await says(page, MESSAGES, cause);
  }
  await pasteOverAll(page, `// ${randomBytes(60_000).toString('hex')}`);
  await press(page, 'Share as a link');
  await says(page, MESSAGES, 'too large for a link');
});

test('every example is offered with its shader, and what it replaced can be brought back', async (t) => {
  const page = await workbench(t, SPEC);
  const names = readdirSync('examples/kernels').flatMap((file) => /(.*)\.json$/.exec(file)?.[1] ?? []);
  const offered = await page.$$eval('[name=example] option', (all) => all.map((each) => each.value));
  assert.deepEqual(offered.toSorted(), names.toSorted());
  await page.select('[name=example]', 'matmul-tiled');
  await press(page, 'Load example');
  assert.equal(
    (await inEditor(page, '.cm-line'))[0],
    readFileSync('examples/kernels/matmul-tiled.wgsl', 'utf8').split(/\r?\n/)[0],
  );
  await fill(page, field('params.N'), '64');
  await run(page);
  await says(page, `${SHOWN} [data-block=verdict]`, 'passed');
  for (const name of ['blur', 'reduction']) {
    await page.select('[name=example]', name);
    await press(page, 'Load example');
  }
  await press(page, 'Bring back');
  assert.deepEqual([await valueOf(page, 'name'), await valueOf(page, 'params.N')], ['matmul-tiled', '64']);
});

test('work that is refused as too slow runs when the user insists', async (t) => {
  // Stands in for the engine's estimate, which depends on this machine's speed.
  const setUp = () => {
    const { postMessage } = Worker.prototype;
    Worker.prototype.postMessage = function (message, ports) {
      if (!message.job || message.job.args.at(-1).force) return postMessage.call(this, message, ports);
      const failure = { code: 'too-slow', message: 'One launch would take about 9 s.' };
      globalThis.refuse = () => ports[0].postMessage({ failure });
    };
  };
  const page = await chromium.visit(t, { hash: hashOf(JSON.stringify(SPEC)), setUp });
  await says(page, MESSAGES, 'came in a link');
  await press(page, 'Profile kernel');
  await page.waitForFunction(() => globalThis.refuse);
  // What is typed during the run is not what was refused.
  await fill(page, field('name'), 'later');
  await page.click('.editor');
  await withControl(page, 'Enter');
  await page.evaluate(() => (globalThis.refuse(), delete globalThis.refuse));
  assert.match(await says(page, MESSAGES, 'refused as too slow'), /about 9 s/);
  await run(page, 'Run it anyway');
  assert.match(await says(page, '.verdict', ' takes '), /^scale /);
  await press(page, 'Profile kernel');
  await page.waitForFunction(() => globalThis.refuse);
  await page.evaluate(() => globalThis.refuse());
  await says(page, MESSAGES, 'refused as too slow');
});

test('the winner of another kernel’s sweep is kept out of the spec', async (t) => {
  const page = await workbench(t, SPEC);
  await openFile(page, 'tests/fixtures/reports/format-1-tune.json');
  await press(page, 'Use these params');
  await says(page, MESSAGES, 'has no DEPTH');
  assert.deepEqual(JSON.parse(await valueOf(page, 'spec')).params, SPEC.params);
});

test('the editor takes a dropped shader, and leaves a dropped report to the page', async (t) => {
  const page = await workbench(t, { ...SPEC, source: '' });
  const session = await page.createCDPSession();
  const drop = async (path) => {
    const editor = await page.$('.editor');
    await editor.scrollIntoView();
    const data = { items: [], files: [resolve(path)], dragOperationsMask: 1 };
    const at = await editor.clickablePoint();
    for (const type of ['dragEnter', 'dragOver', 'drop'])
      await session.send('Input.dispatchDragEvent', { type, data, ...at });
  };
  await drop('examples/kernels/saxpy.wgsl');
  await says(page, MESSAGES, 'A spec is drafted');
  const shader = await inEditor(page, '.cm-line');
  await drop('tests/fixtures/reports/format-1-kernel.json');
  await drawn(page);
  assert.deepEqual(await inEditor(page, '.cm-line'), shader);
});

test('a heat map names each of its columns and rows on a phone', async (t) => {
  const page = await chromium.visit(t, { viewport: PHONE });
  await openFile(page, 'tests/fixtures/reports/format-1-tune.json');
  await drawn(page);
  const ticks = await page.$$eval('[data-block=heat-map] [aria-label$="tick label"]', (axes) =>
    axes.map((axis) => [...axis.children].map((each) => each.textContent).join()),
  );
  assert.deepEqual(ticks, ['1,2,4,8', '4,8,16,32']);
});
