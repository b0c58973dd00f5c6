// Runs one benchmark, and turns its rows into a table and a pass or a failure.
import { crashed } from './rows.mjs';

/** How a figure that is absent reads once it has been put into text. */
const ABSENT = /\b(undefined|null|NaN|Infinity)\b/;

function outcomeOf({ value, target, met, leftOutBy }) {
  if (leftOutBy) return 'left out';
  if (met === false || String(value) === '' || ABSENT.test(String(value))) return 'MISSED';
  if (target === undefined) return '';
  return met === true ? 'met' : 'MISSED';
}

function lineOf(row) {
  const { figure, value, target = '', leftOutBy } = row;
  const cells = [figure, leftOutBy ? `left out by \`${leftOutBy}\`` : value, target, outcomeOf(row)];
  // A cell may hold an error's message, whose bars and line breaks would end the row.
  return `| ${cells.map((cell) => String(cell).replace(/\s+/g, ' ').replaceAll('|', '\\|')).join(' | ')} |\n`;
}

/** `run` resolves to rows. The benchmark fails if it throws, misses a target, lacks a figure or has no target at all. */
export async function tableOf(name, run) {
  const rows = await run().catch((error) => {
    console.error(error);
    return [crashed('The benchmark', error?.message ?? error)];
  });
  if (!rows.some(({ target }) => target !== undefined))
    rows.push(crashed('The benchmark', 'it held no figure to a target'));
  return {
    markdown: `\n## ${name}\n\n| Figure | Result | Target | |\n|---|---|---|---|\n${rows.map(lineOf).join('')}`,
    passed: rows.every((row) => outcomeOf(row) !== 'MISSED'),
  };
}
