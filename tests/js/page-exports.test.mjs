// Every export, and the terminal, is set against the screen for each kind of report.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { parse as parseCsv } from 'csv-parse/sync';
import { DOMParser, parseHTML } from 'linkedom';
import { marked } from 'marked';
import { cli } from './harness.mjs';
import {
  SHOWN,
  drawn,
  fileOfReport,
  fixtureReport,
  openComparison,
  openReport,
  pageIn,
  press,
  readTables,
  saved,
  tablesOn,
  textsOf,
} from './page.mjs';

const chromium = await pageIn('chromium');
after(chromium.close);

const example = JSON.parse(readFileSync('www/example.json', 'utf8'));

/** The report as it would be after a run that was hidden and then cancelled. */
function troubled(report) {
  const changed = { ...structuredClone(report), complete: false };
  for (const each of changed.measurements.slice(0, 1)) each.hidden = 1;
  return changed;
}

const squeezed = (text) => text.replaceAll('\u2060', '').replace(/\s+/g, ' ').trim();

/** The screen may add cells to a row, such as buttons, and may give a table another title. */
function assertHolds(tables, { title, rows, conditions }, format) {
  const sameRows = (table) =>
    table.rows.length >= rows.length &&
    rows.every((row, index) =>
      table.rows[index].every((cell, at) => squeezed(cell) === squeezed(row[at] ?? '')),
    );
  const found = tables.find(sameRows);
  assert.ok(found, `${format} lacks the rows of “${title}”`);
  assert.deepEqual(found.conditions, conditions, `${format}: the conditions of “${title}”`);
}

function tablesOfMarkdown(text) {
  return text.split(/^(?=### )/m).map((part) => {
    const { document } = parseHTML(`<html><body>${marked(part)}</body></html>`);
    const rows = [...document.querySelectorAll('tbody tr')].map((row) =>
      [...row.children].map((cell) => cell.textContent),
    );
    return { rows, conditions: document.querySelector('p > strong')?.textContent.split(' · ') ?? [] };
  });
}

function assertTerminalHolds(text, { title, rows, conditions }) {
  const cells = squeezed(rows.map((row) => row.join(' ')).join(' '));
  const table = text.split('\n\n').find((part) => squeezed(part).includes(cells));
  assert.ok(table, `the terminal lacks the rows of “${title}”`);
  assert.deepEqual(/^ {2}\[(.*)\]$/m.exec(table)?.[1].split(' · ') ?? [], conditions);
}

const SCALES = { µs: 1e3, ms: 1e6, s: 1e9, 'TB/s': 1e3, 'TFLOP/s': 1e3, KiB: 1024 };
/** The columns of the CSV of cases, by the title that their figures have on the screen, and each one's factor. */
const CSV_COLUMNS = {
  Time: ['median_ns', 1],
  Bandwidth: ['gbps', 1],
  Rate: ['gbps', 1],
  Arithmetic: ['gflops', 1],
  'Of roof': ['percent_of_roof', 1],
  Bits: ['bits_per_weight', 1],
  'Over floor': ['over_floor', 1],
  'Speed-up': ['speed_up', 1],
  Error: ['product_error', 100],
  Tuned: ['median_ns', 1],
};

/** Whether `value` rounds to the figure in `cell`, which has three digits or more. */
function roundsTo(value, cell) {
  const [, digits, unit] = /^([\d.e+-]+) ?(\S*)/.exec(cell);
  const shown = Number(digits) * (SCALES[unit] ?? 1);
  return Math.abs(value - shown) <= Math.abs(shown) * 0.00501;
}

/** The id of the case in a row, for a table that does not show it. */
function caseOf({ block }, [name, format, shape], ids) {
  if (block.startsWith('quant/')) return block.replace('/', `/${name.replace(' *', '')}/`);
  if (block === 'tuning') return ids.find((id) => id.endsWith(`/${name}`));
  return block.endsWith('/products') ? `model/${format}/${shape.replace(' × ', 'x1x')}` : name;
}

function checkCases(records, table) {
  const ids = records.map(({ id }) => id);
  return checkFigures(table, CSV_COLUMNS, (row) => records.find(({ id }) => id === caseOf(table, row, ids)));
}

/** Checks each figure of a table on the screen against its row of the CSV, and counts them. */
function checkFigures(table, columns, recordOf) {
  const checks = table.rows.flatMap((row) => {
    const record = recordOf(row);
    return table.columns.flatMap((title, at) => {
      const [column, factor] = columns[title] ?? [];
      if (!record || !column || row[at] === '–') return [];
      assert.ok(roundsTo(record[column] * factor, row[at]), `${row[0]}: ${record[column]} for ${row[at]}`);
      return column;
    });
  });
  return checks.length;
}

/** The tables of a capture that its CSV holds: the column there, and its factor, by each title on the screen. */
const CAPTURE_COLUMNS = {
  'capture-kernels': { Launches: ['count', 1], Total: ['gpu_ns', 1], 'Of GPU time': ['share_of_gpu', 100] },
  'capture-memory': { Created: ['count', 1], Peak: ['peak_bytes', 1], 'Live at the end': ['live_bytes', 1] },
};

function checkCapture(records, table) {
  const recordOf = ([label]) => records.find(({ name }) => name === label);
  return checkFigures(table, CAPTURE_COLUMNS[table.block] ?? {}, recordOf);
}

/** Checks each cell on the screen against its row of the CSV of cells, and counts them. */
function checkCells(records, { block, rows, columns }) {
  const own = records.filter(({ table }) => table === block);
  assert.ok(own.length > 0, `the CSV lacks ${block}`);
  const shown = own.filter(({ row }) => row <= rows.length);
  for (const { row, column, text } of shown)
    assert.equal(
      text.replace(/^'/, ''),
      rows[row - 1][column === '' ? 1 : columns.indexOf(column, 1)],
      `${block}, ${column}`,
    );
  return shown.length;
}

/** `command` prints the same thing in a terminal, and `kinds` are the conditions that every export must have. */
async function checkExports(page, command, kinds) {
  const tables = await tablesOn(page);
  const charts = await textsOf(page, `${SHOWN} .card:has(.chart) > h3`);
  const labels = tables.find(({ conditions }) => conditions.length > 0).conditions;
  assert.equal(labels.length, kinds.length);
  const exported = async (format) => (await saved(page, 'Export', format)).text;

  const [html, markdown] = [
    parseHTML(await exported('HTML')).document,
    tablesOfMarkdown(await exported('Markdown')),
  ];
  const { stdout } = await cli(command);
  for (const table of tables) {
    assertHolds(readTables('main', html), table, 'HTML');
    assertHolds(markdown, table, 'Markdown');
    assertTerminalHolds(stdout, table);
  }

  const records = parseCsv(await exported('CSV'), { columns: true });
  const check = 'table' in records[0] ? checkCells : 'kind' in records[0] ? checkCapture : checkCases;
  const checked = tables.reduce((sum, table) => sum + check(records, table), 0);
  assert.ok(checked >= 5, `only ${checked} figures of the CSV were found on the screen`);
  assert.deepEqual(
    [...new Set(records.map(({ conditions }) => conditions).filter(Boolean))],
    [kinds.join(' ')],
  );

  for (const title of charts) {
    const figure = [...html.querySelectorAll('.card:has(svg)')].find(
      (card) => card.firstChild.textContent === title,
    );
    assert.deepEqual(
      [...figure.querySelectorAll('.conditions li')].map((mark) => mark.textContent),
      labels,
    );
    for (const text of [await exported('SVG'), (await saved(page, `Save as SVG: ${title}`)).text]) {
      const lines = [...new DOMParser().parseFromString(text, 'image/svg+xml').querySelectorAll('text')];
      const at = lines.findIndex((line) => line.textContent === title);
      assert.deepEqual([at >= 0, lines[at + 1].textContent], [true, labels.join(' · ')]);
    }
  }
}

const HIDDEN_AND_PARTIAL = ['partial', 'hidden-tab'];
const measuredModel = fixtureReport('model');
const { model } = measuredModel;
const REPORTS = {
  device: [troubled(fixtureReport('device')), HIDDEN_AND_PARTIAL],
  quant: [{ ...example, kind: 'quant' }, ['example']],
  kernel: [troubled(fixtureReport('kernel')), [...HIDDEN_AND_PARTIAL, 'copied', 'stale']],
  tune: [troubled(fixtureReport('tune')), [...HIDDEN_AND_PARTIAL, 'copied', 'stale']],
  model: [{ ...troubled(measuredModel), complete: true }, ['hidden-tab']],
  'inspected model': [
    troubled({ ...measuredModel, measurements: [], model: { ...model, onDevice: false } }),
    ['partial'],
  ],
  capture: [fixtureReport('capture'), ['software-adapter']],
};

for (const [name, [report, kinds]] of Object.entries(REPORTS)) {
  test(`the exports agree with the screen: ${name}`, async (t) => {
    const page = await chromium.visit(t, { hash: name === 'quant' ? '#/quant' : '' });
    await openReport(page, report);
    await checkExports(page, ['show', fileOfReport(report)], kinds);
  });
}

test('the exports agree with the screen: comparison', async (t) => {
  const page = await chromium.visit(t, { hash: '#/compare' });
  const sides = [example, troubled(fixtureReport('device'))];
  await openComparison(page, ...sides);
  await checkExports(page, ['compare', ...sides.map(fileOfReport)], ['example', ...HIDDEN_AND_PARTIAL]);
});

test('the page’s own example keeps its mark in its exports, and when it is opened again', async (t) => {
  const page = await chromium.visit(t);
  await press(page, 'See an example');
  await drawn(page);
  assert.match((await saved(page, 'Export', 'SVG')).text, />Example, not your device</);
  assert.match((await saved(page, 'Export', 'CSV')).text, /^bandwidth\/read,.*,example,/m);
  await openReport(page, JSON.parse((await saved(page, 'Save report')).text));
  assert.ok((await textsOf(page, `${SHOWN} .identity .badge`)).includes('Example, not your device'));
});
