// When the benchmarks pass and fail. No GPU is used: the figures here are made up.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { overBestRival, rivalRow, torchRow } from '../../bench/rival-rows.mjs';
import { atLeast, atMost, faultsOf, noneOf, ratio, unlessLeftOut } from '../../bench/rows.mjs';
import { tableOf } from '../../bench/table.mjs';

const MET = atMost('Time', 1, 2, String);
const table = (...rows) => tableOf('made up', async () => [MET, ...rows]);
const passes = async (...rows) => (await table(...rows)).passed;

test('a figure passes up to its limit, and fails past it', async () => {
  assert.equal(
    await passes(atMost('Time', 2, 2, String), atLeast('Rate', 2, 2, String), {
      figure: 'Step',
      value: '1 ns',
    }),
    true,
  );
  assert.equal(await passes(atMost('Time', 2.1, 2, String)), false);
  assert.equal(await passes(atLeast('Rate', 1.9, 2, String)), false);
});

test('an absent figure fails, wherever it stands', async () => {
  for (const absent of [undefined, null, NaN, Infinity]) {
    for (const row of [
      atMost('Time', absent, 2, String),
      atLeast('Rate', absent, 2, String),
      atMost('Ratio', ratio(absent, 1), 2, String),
      atMost('Ratio', ratio(1, absent), 2, String),
      { figure: 'With no target', value: `${absent} ns` },
      { figure: 'With no outcome', value: '1 ns', target: '2 ns', met: absent },
    ]) {
      const { markdown, passed } = await table(row);
      assert.equal(passed, false, markdown);
      assert.match(markdown, /\| MISSED \|\n$/);
    }
  }
});

test('a benchmark that throws, or holds nothing to a target, fails with the cause in its table', async (t) => {
  t.mock.method(console, 'error', () => {});
  const thrown = await tableOf('made up', () => Promise.reject(new Error('lost |\ndevice')));
  assert.equal(thrown.passed, false);
  assert.ok(thrown.markdown.endsWith('| The benchmark | failed: lost \\| device | runs | MISSED |\n'));
  assert.equal((await tableOf('made up', async () => [])).passed, false);
});

test('a run that is unfinished or wrong fails, however quick it was', async () => {
  const sound = { complete: true, warnings: [{ code: 'noisy', message: 'Noisy.' }] };
  const outcome = (report) => passes(noneOf('Faults', faultsOf(sound, report)));
  assert.equal(await outcome(sound), true);
  assert.equal(await outcome({ ...sound, complete: false }), false);
  assert.equal(await outcome({ ...sound, warnings: [{ code: 'wrong-output', message: 'Wrong.' }] }), false);
});

test('a rival that crashes fails, and the others do not stand in for it', async () => {
  const [slow, crashed] = [{ ns: 30 }, { problem: 'out of memory' }];
  assert.equal(overBestRival('Speed', 10, [slow, { ns: 20 }], 1.5).value, '2.00×');
  assert.equal(
    await passes(
      rivalRow(slow, String),
      overBestRival('Speed', 10, [slow], 1.5),
      torchRow({ card: 'A card' }),
    ),
    true,
  );
  for (const row of [
    rivalRow(crashed, String),
    rivalRow({ ns: 0 }, String),
    overBestRival('Speed', 10, [slow, crashed], 1.5),
    overBestRival('Speed', 10, [], 1.5),
    torchRow({ problem: "No module named 'torch'" }),
  ])
    assert.equal(await passes(row), false, JSON.stringify(row));
});

test('a part that a flag left out passes, and the table names the flag', async () => {
  const leftOut = { leftOutBy: '--no-rivals' };
  for (const row of [
    unlessLeftOut('--no-rivals', atLeast('Rate', NaN, 2, String)),
    rivalRow(leftOut, String),
    overBestRival('Speed', 10, [leftOut], 1.5),
    torchRow(leftOut),
  ]) {
    const { markdown, passed } = await table(row);
    assert.equal(passed, true);
    assert.match(markdown, /\| left out by `--no-rivals` \|.*\| left out \|\n$/);
  }
  assert.equal(overBestRival('Speed', 10, [leftOut, { ns: 12 }], 1.5).met, false);
});
