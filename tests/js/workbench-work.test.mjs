// The workbench keeps its user's work, and runs what it shows.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { SHOWN, checkLooks, drawn, fill, pageIn, press, saved, says } from './page.mjs';
import {
  MESSAGES,
  SCALE,
  SPEC,
  editorAt,
  field,
  hashOf,
  inEditor,
  listed,
  openKernel,
  openWorkbench,
  pasteOverAll,
  reload,
  retype,
  run,
  shaderIn,
  specOf,
  valueOf,
  withControl,
} from './workbench.mjs';

const TWICE = `@group(0) @binding(0) var<storage, read_write> values: array<f32>;
@compute @workgroup_size(256)
fn twice(@builtin(global_invocation_id) id: vec3u) { values[id.x] *= 2; }`;
const CHECKED = { ...SPEC, name: 'checked', reference: SPEC };
const SAXPY = readFileSync('examples/kernels/saxpy.wgsl', 'utf8');

const chromium = await pageIn('chromium');
after(chromium.close);
const workbench = (t, spec, options) => openWorkbench(chromium, t, spec, options);

async function secondTab(page, setUp) {
  const tab = await page.browserContext().newPage();
  if (setUp) await tab.evaluateOnNewDocument(setUp);
  await tab.goto(`${chromium.home}#/kernel`);
  await tab.waitForSelector('.spec-fields input');
  return tab;
}

/** Runs the kernel, and gives its measurement. */
async function measured(page) {
  await run(page);
  await drawn(page);
  const { measurements } = JSON.parse((await saved(page, 'Save report')).text);
  return measurements.find(({ subject }) => subject.kind === 'user');
}

async function clear(page, name) {
  await fill(page, field(name), '');
  await page.keyboard.press('Backspace');
}

/** Each field that is marked as wrong, with the message that it points to. */
const blamed = (page) =>
  page.$$eval('.spec-fields [aria-invalid=true]', (all) =>
    all.map((each) => [
      each.name,
      document.getElementById(each.getAttribute('aria-describedby')).textContent,
    ]),
  );

test('an edit in one tab outlasts a run in another, and each tab comes back to its own kernel', async (t) => {
  const first = await workbench(t, SPEC);
  await fill(first, field('name'), 'shared');
  const second = await secondTab(first);
  await retype(second, 'struct ', '// From the second tab.\nstruct ');
  await first.bringToFront();
  await says(first, MESSAGES, 'changed in another tab');
  await run(first);
  await press(first, 'Duplicate');
  await fill(first, field('name'), 'own');
  await reload(first);
  assert.equal(await valueOf(first, 'name'), 'own');
  await second.bringToFront();
  await reload(second);
  assert.equal(await shaderIn(second), `// From the second tab.\n${SCALE}`);
  assert.deepEqual([await valueOf(second, 'name'), await listed(second)], ['shared', ['shared', 'own']]);
});

test('a tab that missed another’s edit keeps both versions', async (t) => {
  const first = await workbench(t, SPEC);
  await fill(first, field('name'), 'shared');
  const deaf = await secondTab(first, () =>
    addEventListener('storage', (event) => event.stopImmediatePropagation()),
  );
  await first.bringToFront();
  await fill(first, field('params.N'), '111');
  await deaf.bringToFront();
  await deaf.waitForFunction(() => Object.values(localStorage).some((text) => text.includes('111,')));
  await fill(deaf, field('params.N'), '222');
  await says(deaf, MESSAGES, 'Both versions');
  assert.deepEqual(await listed(deaf), ['shared', 'shared (2)']);
  await openKernel(deaf, 'shared');
  assert.equal(await valueOf(deaf, 'params.N'), '111');
});

test('a link’s kernel that is profiled, and an example, open beside the user’s own', async (t) => {
  const page = await workbench(t);
  await press(page, 'New');
  await pasteOverAll(page, TWICE);
  await fill(page, field('params.N'), '4096');
  await page.goto(chromium.home + hashOf(JSON.stringify(CHECKED)));
  await says(page, MESSAGES, 'came in a link');
  assert.deepEqual(await listed(page), ['twice', 'checked (not kept yet)']);
  await run(page);
  await page.select('[name=example]', 'blur');
  await press(page, 'Load example');
  await fill(page, field('name'), 'my blur');
  await reload(page);
  assert.deepEqual(await listed(page), ['twice', 'checked', 'my blur']);
  await openKernel(page, 'twice');
  // An undo must not bring the text of the kernel before into this one.
  await page.click('.editor');
  await withControl(page, 'z');
  assert.deepEqual([await shaderIn(page), await valueOf(page, 'params.N')], [TWICE, '4096']);

  await press(page, 'Delete this kernel');
  assert.deepEqual(await listed(page), ['checked', 'my blur']);
  await press(page, 'Undo');
  assert.deepEqual([await shaderIn(page), await valueOf(page, 'params.N')], [TWICE, '4096']);
});

test('a store that is full costs a warning, and the kernels last until the page is left', async (t) => {
  const setUp = () => {
    Storage.prototype.setItem = () => {
      throw new DOMException('Full', 'QuotaExceededError');
    };
  };
  const page = await workbench(t, SPEC, { setUp });
  await fill(page, field('name'), 'mine');
  await says(page, '.workbench .problem', 'a reload will lose this work');
  await press(page, 'Load example');
  await press(page, 'Bring back');
  assert.deepEqual([await valueOf(page, 'name'), await shaderIn(page)], ['mine', SCALE]);
});

test('the spec survives a shader that is pasted with a slip, and then without it', async (t) => {
  const spec = { ...CHECKED, bindings: { ...SPEC.bindings, given: { length: 'N', init: 'iota' } } };
  const page = await workbench(t, spec);
  const before = await specOf(page);
  const slips = [...SCALE.matchAll(/;/g)].map(({ index }) => SCALE.slice(0, index) + SCALE.slice(index + 1));
  assert.equal(slips.length, 5);
  for (const slip of [...slips, `/*${SCALE}`]) {
    await pasteOverAll(page, slip);
    await run(page);
    await says(page, MESSAGES, 'does not compile');
  }
  await reload(page);
  await pasteOverAll(page, SCALE.replace('factor *', 'factor +'));
  await run(page);
  await says(page, `${SHOWN} .wrong`, 'WRONG');
  assert.deepEqual([await specOf(page), await listed(page)], [before, ['checked']]);
});

test('a shader that is typed over the first example gets a draft of its own', async (t) => {
  const page = await workbench(t);
  await page.click('.editor');
  await withControl(page, 'a');
  await page.keyboard.type(TWICE);
  const { id, check } = await measured(page);
  assert.deepEqual([id, check.status], ['kernel/twice/warm', 'unchecked']);
  await says(page, MESSAGES, 'A spec is drafted');
  assert.deepEqual([await listed(page), (await specOf(page)).reference], [['saxpy', 'twice'], undefined]);
  await openKernel(page, 'saxpy');
  assert.equal(await shaderIn(page), SAXPY);
});

test('another shader with the same bindings brings a question, and nothing runs before its answer', async (t) => {
  const declarations = SCALE.slice(0, SCALE.indexOf('@compute'));
  const other = `${declarations}@compute @workgroup_size(WG) fn offset(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let at = min(group.x * WG + lane, settings.count - 1);
  scaled[at] = given[at] + settings.factor;
}`;
  for (const [answer, names, hasReference] of [
    ['A new version', ['checked'], true],
    ['Another kernel', ['checked', 'offset'], false],
  ]) {
    const page = await workbench(t, CHECKED);
    await pasteOverAll(page, other);
    const question = await page.waitForSelector(`${MESSAGES} .warning`);
    await press(page, 'Profile kernel');
    await page.waitForFunction((notice) => !notice.isConnected, {}, question);
    await says(page, MESSAGES, 'a new version of checked?');
    assert.equal(await page.$eval('.spoken', (status) => status.textContent), '');
    await press(page, answer);
    await page.waitForSelector(`${MESSAGES} .warning`, { hidden: true });
    assert.deepEqual(
      [await listed(page), 'reference' in (await specOf(page)), await shaderIn(page)],
      [names, hasReference, other],
    );
  }
});

test('the grid follows the workgroup size, whether it was drafted now or by version 0.1.0', async (t) => {
  const pasted = await workbench(t);
  await press(pasted, 'New');
  await pasteOverAll(pasted, TWICE);
  await fill(pasted, field('params.N'), '16384');
  const old = {
    source: TWICE,
    params: { N: 16384 },
    workgroups: ['ceil(N / 256)'],
    bindings: { values: { length: 'N' } },
  };
  for (const open of [() => pasted, () => workbench(t, old)]) {
    const page = await open();
    await retype(page, '256', '64');
    const { workgroups, workgroupSize } = (await measured(page)).launch;
    assert.deepEqual([workgroups, workgroupSize], [16384 / 64, 64]);
  }
});

test('each entry point is offered, and the choice outlasts an edit that takes it away', async (t) => {
  const page = await workbench(t);
  await press(page, 'New');
  await pasteOverAll(page, `${TWICE}\n${SCALE.replaceAll('group(0)', 'group(1)')}`);
  await page.waitForSelector(field('entry'));
  assert.deepEqual(await page.$$eval(`${field('entry')} option`, (all) => all.map((each) => each.value)), [
    'twice',
    'scale',
  ]);
  await page.select(field('entry'), 'scale');
  await page.waitForSelector(field('bindings.given.length'));
  await retype(page, 'fn scale', 'fn scaled_up');
  await page.focus(field('flops'));
  await page.waitForFunction(
    (select) => document.querySelector(select).value === 'twice',
    {},
    field('entry'),
  );
  await retype(page, 'fn scaled_up', 'fn scale');
  await fill(page, field('params.N'), '4096');
  assert.equal((await measured(page)).id, 'kernel/scale/warm');
});

test('a typo in the reference is marked in the reference’s own editor', async (t) => {
  const page = await workbench(t, SPEC);
  await press(page, 'Use this version as the reference');
  const reference = editorAt('reference.source');
  await page.waitForSelector(reference);
  await retype(page, 'given[', 'missing[', reference);
  await run(page);
  await says(page, MESSAGES, 'The reference shader does not compile');
  assert.deepEqual(
    [await inEditor(page, '.cm-lintRange-error'), await inEditor(page, '.cm-lintRange-error', reference)],
    [[], ['missing']],
  );
  await checkLooks(page);
  await press(page, 'Line 9');
  await page.keyboard.type('given');
  assert.equal((await measured(page)).check.status, 'passed');

  await press(page, 'Remove the reference');
  assert.equal(await page.$(reference), null);
  await press(page, 'Undo');
  assert.equal(await shaderIn(page, reference), SCALE);
});

test('a sweep’s winner is applied to the dispatches that have params of their own', async (t) => {
  const dispatches = [{ params: { WG: 16 } }, {}];
  const page = await workbench(t, { ...SPEC, params: { N: 4096 }, dispatches, sweep: { WG: [32, 128] } });
  await run(page, 'Tune');
  const WG = Number(/WG = (\d+)/.exec(await says(page, '.winner', 'WG = '))[1]);
  await press(page, 'Use these params');
  const spec = await specOf(page);
  assert.deepEqual([spec.params, spec.dispatches], [{ N: 4096, WG }, [{ params: { WG } }, {}]]);
  assert.equal((await measured(page)).launch.workgroupSize, WG);
  assert.equal(await valueOf(page, 'dispatches.0.params.WG'), String(WG));

  await run(page, 'Tune');
  await press(page, 'Load example');
  await press(page, 'Use these params');
  await says(page, MESSAGES, 'of another kernel');
});

test('every shader that a link would run is shown, and an error is in the one that has it', async (t) => {
  const [second, inReference] = ['missing[', '1 * given['].map((text) => SCALE.replace('given[', text));
  const reference = { ...SPEC, dispatches: [{ source: inReference }] };
  const page = await workbench(t, { ...SPEC, dispatches: [{}, { source: second }], reference });
  const editors = ['.editor', ...['dispatches[1].source', 'reference.dispatches[0].source'].map(editorAt)];
  for (const [index, text] of [SCALE, second, inReference].entries()) {
    await (await page.$(editors[index])).scrollIntoView();
    assert.equal(await shaderIn(page, editors[index]), text);
  }
  await says(page, '.shader-title', 'This one runs in dispatch 1.');
  await run(page);
  await says(page, MESSAGES, 'The shader of dispatch 2 does not compile');
  assert.deepEqual(
    [await inEditor(page, '.cm-lintRange-error'), await inEditor(page, '.cm-lintRange-error', editors[1])],
    [[], ['missing']],
  );

  await page.goto(chromium.home + hashOf(JSON.stringify({ ...SPEC, dispatches: [{ source: TWICE }] })));
  await says(page, '.shader-title', 'This one does not run');
  assert.equal(await shaderIn(page, editorAt('dispatches[0].source')), TWICE);
});

test('a field that is cleared stays, and each error is on the field that caused it', async (t) => {
  const page = await workbench(t, SPEC);
  for (const name of ['params.N', 'bindings.given.length']) await clear(page, name);
  await reload(page);
  assert.deepEqual(await blamed(page), [['params.N', 'Give N a value, since other fields use it.']]);
  await fill(page, field('params.N'), '1,048,576');
  await press(page, 'Profile kernel');
  await says(page, MESSAGES, 'as 1048576');
  assert.deepEqual(await blamed(page), [['params.N', 'Write params.N with digits alone, as 1048576.']]);

  // The package finds these.
  for (const [name, wrong, right] of [
    ['params.N', '2 **', '4096'],
    ['bindings.given.length', '', 'N'],
    ['bindings.scaled.length', 'M', 'N'],
    ['bindings.settings.value.count', 'N +', 'N'],
    ['workgroups.0', 'N / 0', 'N / WG'],
  ]) {
    await fill(page, field(name), wrong);
    await run(page);
    assert.deepEqual(
      (await blamed(page)).map(([name]) => name),
      [name],
    );
    await fill(page, field(name), right);
    assert.deepEqual(await blamed(page), []);
  }
});

test('keys that the form does not know come through edits, drafts and reloads unharmed', async (t) => {
  const bindings = { ...SPEC.bindings, scaled: { length: 'N', reset: true } };
  const known = { ...SPEC, bindings, sweep: { WG: [32, 64] }, constraints: ['WG <= N'] };
  for (const spec of [known, { ...known, fromALaterVersion: { kept: [1, {}] } }]) {
    const page = await workbench(t, spec);
    await retype(page, 'struct ', '// Edited.\nstruct ');
    await fill(page, field('params.N'), '4096');
    await press(page, 'Share as a link');
    await page.waitForSelector(field('link'));
    await reload(page);
    assert.deepEqual(
      { ...(await specOf(page)), source: SCALE },
      { ...spec, params: { ...SPEC.params, N: 4096 } },
    );
  }
});
