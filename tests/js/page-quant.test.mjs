// The quantization view: the user's own tensors, the recommendation and the error budget.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { formatNames, quantize } from '../../dist/index.js';
import { gguf } from './gguf.mjs';
import { cli, scratch } from './harness.mjs';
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
  tablesOn,
  textsOf,
} from './page.mjs';

const inScratch = scratch();
const MODEL = inScratch('model.gguf');
const weights = Float32Array.from({ length: 32 * 576 }, (_, index) => Math.sin(index * index) / 50);
const { header, fileBytes } = gguf({ 'general.architecture': 'llama' }, [
  ['blk.0.ffn_up.weight', [576, 32], 'Q4_0'],
  ['blk.0.ffn_norm.weight', [576], 'F32'],
  ['blk.0.attn_q.weight', [256, 8], 'F16'],
]);
writeFileSync(MODEL, Buffer.concat([header, await quantize('Q4_0', weights)], fileBytes));

const chromium = await pageIn('chromium');
after(chromium.close);
const quantView = (t) => chromium.visit(t, { hash: '#/quant' });

test('a tensor is found in a list, the formats that fit it run, and its lost weights are said', async (t) => {
  const page = await quantView(t);
  await (await page.$('[name=weights]')).uploadFile(MODEL);
  await says(page, '.tensors', 'ffn_up');
  assert.deepEqual(await textsOf(page, '.tensors option'), [
    'blk.0.ffn_up.weight · 32 × 576 · Q4_0',
    'blk.0.attn_q.weight · 8 × 256 · F16',
  ]);
  await press(page, 'Measure formats');
  await says(page, `${SHOWN} .messages`, 'Choose a tensor');
  await fill(page, '[name=tensor]', 'FFN');
  assert.equal((await textsOf(page, '.tensors option')).length, 1);

  await chooseFormats(page, ['Q4_0', 'Q8_0', 'Q4_K', 'Q6_K', 'NF4']);
  await measure(page, 'Measure formats');
  await drawn(page);
  await says(page, `${SHOWN} .notice`, 'already quantized to Q4_0. Its original weights are gone');
  const tables = await tablesOn(page);
  const rowsOf = (start) => tables.find(({ title }) => title.startsWith(start)).rows;
  const errors = Object.fromEntries(
    rowsOf('Weight formats').map((row) => [row[0].replace(' *', ''), row[7]]),
  );
  assert.deepEqual([Object.keys(errors).sort(), errors.Q4_0], [['NF4', 'Q4_0', 'Q8_0'], 'as stored']);
  for (const format of ['Q4_K', 'Q6_K'])
    assert.match(rowsOf('Skipped').find(([id]) => id.includes(format))[1], /multiple of 256, and 576 is not/);
  assert.doesNotMatch(await page.$eval(`${SHOWN} .report`, (report) => report.textContent), /lossless/);
  // Which format is fastest here depends on the machine, but these two can never be the advice.
  assert.match((await textsOf(page, '.advice strong'))[0], /^(Keep it|Q8_0)$/);
  await checkLooks(page);
});

test('the command line lists a file’s tensors, and knows a type that it does not measure', async () => {
  assert.match((await cli(['tensors', MODEL])).stdout, /^blk\.0\.ffn_norm\.weight +576 +F32$/m);
  assert.deepEqual(JSON.parse((await cli(['tensors', MODEL, 'FFN_UP', '--json'])).stdout), [
    { name: 'blk.0.ffn_up.weight', shape: [32, 576], format: 'Q4_0', readable: true },
  ]);
  assert.equal((await cli(['tensors', 'package.json'])).status, 2);

  const measured = await formatNames();
  const type = ['IQ2_XXS', 'Q8_K'].find((name) => !measured.includes(name));
  const { status, stderr } = await cli(['quant', '--formats', type]);
  assert.deepEqual([status, /known GGUF type, but is not measured yet/.test(stderr)], [2, true]);
});

test('a tie goes to the smaller error, among the formats that the file can hold', async (t) => {
  const page = await quantView(t);
  const times = { NF4: [5e3, 5e3, 5e3], Q4_K: [9e3, 10e3, 11e3], Q6_K: [10.5e3, 11e3, 12e3] };
  const report = fixtureReport('device');
  for (const each of report.measurements) each.samplesNs = times[each.subject.format] ?? each.samplesNs;
  await openReport(page, report);
  assert.deepEqual(await textsOf(page, '.advice strong'), ['NF4']);
  await openReport(page, { ...report, weightsFile: { format: 'F16', gguf: true } });
  assert.match(await says(page, '.advice', 'Q6_K ties with Q4_K'), /GGUF file cannot hold NF4/);
});

test('the error budget stays through the example, a reload and a run', async (t) => {
  const page = await quantView(t);
  const budget = () => page.$eval('[name=budget]', (input) => input.value);
  await press(page, 'See an example');
  await fill(page, '[name=budget]', '2');
  await says(page, '.advice', '2.00%');
  await page.reload();
  await press(page, 'See an example');
  await drawn(page);
  assert.equal(await budget(), '2');
  await chooseFormats(page, ['Q8_0'], { m: 32, k: 64 });
  await measure(page, 'Measure formats');
  await drawn(page);
  const { errorBudget } = JSON.parse((await saved(page, 'Save report')).text);
  assert.deepEqual([await budget(), errorBudget], ['2', 0.02]);
});

test('a side that is not a whole number is refused by its field', async (t) => {
  const page = await quantView(t);
  await chooseFormats(page, ['Q8_0'], { m: 1.5, k: 256 });
  await press(page, 'Measure formats');
  await says(page, `${SHOWN} .messages`, '“M, rows” takes a whole number from 1 to 1048576.');
  assert.deepEqual(await page.$$eval('[aria-invalid=true]', (all) => all.map(({ name }) => name)), ['m']);
});
