// What the commands print and save.

import type { Command } from 'commander';
import type { Progress, Report } from '../generated/types.js';
import { reportText } from '../offline.js';
import { writeAtomically } from './disk.js';

export const EXIT = { failed: 1, badInput: 2, noGpu: 3 } as const;

export interface OutputFlags {
  json?: boolean;
  out?: string;
}

export function withOutputFlags(command: Command): Command {
  return command
    .option('--json', 'print only JSON; progress goes to standard error')
    .option('--out <file>', 'also save the JSON');
}

/** Replaces control characters, so that text from a file cannot control the terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n]/gu, ' ');
}

/** Lines up a list in columns, under their titles. */
export function aligned(titles: string[], rows: string[][]): string {
  const lines = [titles, ...rows].map((row) => row.map((cell) => cell.replaceAll('\n', ' ')));
  const widths = titles.map((_, index) =>
    lines.reduce((most, row) => Math.max(most, row[index]?.length ?? 0), 0),
  );
  const line = (row: string[]) => row.map((cell, index) => cell.padEnd(widths[index] ?? 0)).join('  ');
  return lines.map((row) => line(row).trimEnd()).join('\n');
}

/**
 * Prints a value as JSON or as `text`, and then saves it. Printing comes first, so a failed save loses
 * nothing.
 */
export async function emit(
  value: unknown,
  text: () => string | Promise<string>,
  flags: OutputFlags,
): Promise<void> {
  const json = `${JSON.stringify(value)}\n`;
  process.stdout.write(flags.json ? json : await text());
  if (flags.out !== undefined) await writeAtomically(flags.out, json);
}

export async function emitReport(report: Report, flags: OutputFlags): Promise<void> {
  if (report.warnings.some(({ code }) => code === 'wrong-output')) process.exitCode = EXIT.failed;
  if (report.analysis.against?.passed === false) process.exitCode = EXIT.failed;
  await emit(report, () => reportText(report), flags);
}

/**
 * Shows progress. On a terminal it rewrites one line. In a log, and where several browsers run at once and
 * `source` names one, it writes a line for each step.
 */
export function showProgress({ done, total, label }: Omit<Progress, 'report'>, source?: string): void {
  const line = done < total ? `[${done + 1}/${total}] ${printable(label)}` : '';
  if (process.stderr.isTTY && !source) process.stderr.write(`\r\x1b[K${line}`);
  else if (line) console.error(source ? `${source}: ${line}` : line);
}
