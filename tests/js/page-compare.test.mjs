// The compare view: its headline says what was measured, and its reports outlast a reload.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { cli } from './harness.mjs';
import {
  SHOWN,
  checkLooks,
  drawn,
  fileOfReport,
  fill,
  fixtureReport,
  openComparison,
  pageIn,
  says,
  tablesOn,
  textsOf,
} from './page.mjs';

const chromium = await pageIn('chromium');
after(chromium.close);

const base = fixtureReport('kernel');
const OUTCOME = `${SHOWN} [data-block=outcome]`;

/** A later run, with `kernel` applied to each of the kernel's cases and `roof` to each of the others. */
function later(kernel, roof = () => {}) {
  const head = { ...structuredClone(base), createdAt: base.createdAt + 60_000 };
  for (const each of head.measurements) (each.subject.kind === 'user' ? kernel : roof)(each);
  return head;
}
const scale = (factor) => (each) => (each.samplesNs = each.samplesNs.map((ns) => ns * factor));

async function comparing(t, head) {
  const page = await chromium.visit(t, { hash: '#/compare' });
  await openComparison(page, base, head);
  return page;
}
const onTheCommandLine = (head) => cli(['compare', fileOfReport(base), fileOfReport(head)]);

test('the headline names the kernel and its change, whatever the roofs did', async (t) => {
  const head = later(scale(0.5), (roof) => scale(roof.id === 'compute/f32' ? 1.6 : 1.001)(roof));
  const page = await comparing(t, head);
  assert.match((await textsOf(page, `${OUTCOME} strong`))[0], /^matmul-naive is 2\.00× as fast, from /);
  const [{ title, rows }] = await tablesOn(page);
  assert.deepEqual(
    [title, rows.find(([id]) => id === 'compute/f32')[1]],
    ['Head against base: passed', 'roof: slower'],
  );
  await checkLooks(page);
});

test('a noisy change is not decided', async (t) => {
  const head = later(
    (each) => (each.samplesNs = [0.9, 2.05, 4.67].map((factor) => factor * each.samplesNs[0])),
  );
  const page = await comparing(t, head);
  assert.match(await says(page, `${OUTCOME} .warning`, 'Not decided'), /matmul-naive reads \+10\d\.\d%/);
  assert.equal((await tablesOn(page))[0].title, 'Head against base: not decided');
  assert.doesNotMatch((await onTheCommandLine(head)).stdout, /passed/i);
});

test('runs with no case in common have nothing to compare, and do not pass', async (t) => {
  const head = later((each) => (each.id = each.id.replace('naive', 'other')));
  await says(await comparing(t, head), `${OUTCOME} .error`, 'Nothing to compare');
  const { status, stdout } = await onTheCommandLine(head);
  assert.deepEqual([status, /nothing to compare/.test(stdout)], [1, true]);
});

test('copied roofs and different work are each said', async (t) => {
  const page = await comparing(
    t,
    later((each) => ((each.flops *= 4), scale(4)(each))),
  );
  await says(page, OUTCOME, "It does 4.00× the base's work.");
  await says(page, `${SHOWN} [data-block=comparison-warnings]`, 'measured once and copied');
  const [{ rows }] = await tablesOn(page);
  assert.deepEqual(rows.find(([id]) => id === 'bandwidth/read').slice(1), ['roof: copied', ...'––––']);
  assert.equal(rows[0][1], 'SLOWER with 4.00× the work');
});

test('a reload keeps both reports and the threshold, in that tab alone', async (t) => {
  const page = await comparing(t, later(scale(0.5)));
  await fill(page, '[name=threshold]', '7');
  await says(page, OUTCOME, '7.00%');
  await page.waitForSelector('.sides:not([aria-busy])');
  const before = await tablesOn(page);
  await page.reload();
  await says(page, OUTCOME, 'as fast');
  await drawn(page);
  assert.deepEqual(await tablesOn(page), before);

  const other = await page.browserContext().newPage();
  await other.goto(`${chromium.home}#/compare`);
  await other.waitForSelector('.sides:not([aria-busy])');
  assert.equal(await other.$(`${SHOWN} .identity`), null);
});
