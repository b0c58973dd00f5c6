// What a run counted is shown on the lines of the editors, and never on the wrong ones.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { checkLooks, drawn, pageIn, press, saved, says } from './page.mjs';
import { MESSAGES, editorAt, inEditor, openWorkbench, pasteOverAll, retype, run } from './workbench.mjs';

const LOAD = '  let value = given[id.x + 1];';
const RACE = '  tile[0] = value;';
const ARITHMETIC = '  let square = value * value + value;';
const STORE = '  out[id.x] = square;';
const FAULTY = `@group(0) @binding(0) var<storage, read> given: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
var<workgroup> tile: array<f32, 64>;
@compute @workgroup_size(64)
fn faulty(@builtin(global_invocation_id) id: vec3u) {
${[LOAD, RACE, ARITHMETIC, STORE].join('\n')}
}`;
const SPEC = {
  source: FAULTY,
  workgroups: [64],
  bindings: { given: { length: 4096 }, out: { length: 4096 } },
};

const chromium = await pageIn('chromium');
after(chromium.close);

/** The two shares that stand beside each line of an editor, by the line's text. */
function sharesIn(page, editor = '.editor') {
  return page.$eval(editor, async ({ shadowRoot }) => {
    // The gutter is laid out in the frame after an edit.
    for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
    const lines = [...shadowRoot.querySelectorAll('.cm-line')];
    const beside = (marker) =>
      lines.find(
        (line) => Math.abs(line.getBoundingClientRect().top - marker.getBoundingClientRect().top) < 4,
      );
    const markers = [...shadowRoot.querySelectorAll('.shares')];
    return Object.fromEntries(
      markers.map((marker) => [
        beside(marker)?.textContent,
        [...marker.children].map((cell) => cell.textContent),
      ]),
    );
  });
}

/** The text of each line that has an error underlined. */
const faultsIn = (page, editor = '.editor') => inEditor(page, '.cm-line:has(.cm-lintRange-error)', editor);

test('lines show their shares and faults, which follow an edit or go with it', async (t) => {
  const page = await openWorkbench(chromium, t, SPEC);
  await run(page);
  await drawn(page);
  const shares = await sharesIn(page);
  const { lines } = JSON.parse((await saved(page, 'Save report')).text).analysis.verdicts[0];
  const trafficOf = (text) =>
    `${Math.round(100 * lines.find((line) => line.text === text.trim()).trafficShare)}%`;
  // The multiply-add is two thirds of the arithmetic, and the addition in the load's index is the rest.
  assert.deepEqual(
    [shares[LOAD][0], shares[STORE][0], shares[ARITHMETIC]],
    [trafficOf(LOAD), trafficOf(STORE), ['', '67%']],
  );
  assert.deepEqual(await faultsIn(page), [LOAD, RACE]);
  await checkLooks(page);

  await retype(page, 'var<workgroup> ', '// Two\n// lines.\nvar<workgroup> ');
  assert.deepEqual([await sharesIn(page), await faultsIn(page)], [shares, [LOAD, RACE]]);
  await says(page, '.shares-caption', 'before your edits');
  await press(page, 'Show line 7');
  await page.keyboard.type('tile[id.x % 64] = value;');
  assert.deepEqual(await faultsIn(page), [LOAD]);
  await press(page, 'Show line 7');
  await says(page, MESSAGES, 'not in the editor as it was run');

  await retype(page, `${LOAD}\n`, '');
  assert.deepEqual([Object.keys(await sharesIn(page)), await faultsIn(page)], [[ARITHMETIC, STORE], []]);
  await pasteOverAll(page, `\n${FAULTY}`);
  assert.deepEqual([await sharesIn(page), await faultsIn(page)], [{}, []]);
  await pasteOverAll(page, FAULTY);
  assert.deepEqual([await sharesIn(page), await faultsIn(page)], [shares, [LOAD, RACE]]);

  await press(page, 'Load example');
  assert.deepEqual([await sharesIn(page), await faultsIn(page)], [{}, []]);
});

test('an edit during the run moves the marks that the run brings', async (t) => {
  // Holds the run back until the edit is made.
  const setUp = () => {
    const { postMessage } = Worker.prototype;
    Worker.prototype.postMessage = function (message, ports) {
      const post = () => postMessage.call(this, message, ports);
      if (message.job) globalThis.proceed = post;
      else post();
    };
  };
  const page = await openWorkbench(chromium, t, SPEC, { setUp });
  await press(page, 'Profile kernel');
  await page.waitForFunction(() => globalThis.proceed);
  await retype(page, 'var<workgroup> ', '// A line.\nvar<workgroup> ');
  await page.evaluate(() => globalThis.proceed());
  await says(page, '.spoken', 'finished');
  assert.deepEqual(await faultsIn(page), [LOAD, RACE]);
});

test('a dispatch’s own shader gets its own marks', async (t) => {
  const sound = FAULTY.replace('id.x + 1', 'id.x').replace('tile[0]', 'tile[id.x % 64]');
  const page = await openWorkbench(chromium, t, {
    ...SPEC,
    source: sound,
    dispatches: [{}, { source: FAULTY }],
  });
  await run(page);
  const second = editorAt('dispatches[1].source');
  await (await page.$(second)).scrollIntoView();
  assert.deepEqual([await faultsIn(page), await faultsIn(page, second)], [[], [LOAD, RACE]]);
  // Each multiply-add is a third of the arithmetic, and the two shaders' indices are the rest.
  for (const editor of ['.editor', second])
    assert.deepEqual((await sharesIn(page, editor))[ARITHMETIC], ['', '33%']);
});
