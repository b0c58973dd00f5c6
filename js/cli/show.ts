import type { Command } from 'commander';
import { failure, normalized } from '../errors.js';
import type { Report } from '../generated/types.js';
import { readReport } from '../offline.js';
import { readText } from './disk.js';
import { emitReport, withOutputFlags, type OutputFlags } from './output.js';

export async function openReport(path: string): Promise<Report> {
  return readReport(await readText(path)).catch((thrown: unknown) => {
    const { code, message } = normalized(thrown);
    throw failure(code, `${path}: ${message}`);
  });
}

export function addShow(program: Command): void {
  withOutputFlags(program.command('show'))
    .description('print a saved report; needs no GPU')
    .argument('<report>', 'a saved report')
    .action(async (path: string, flags: OutputFlags) => emitReport(await openReport(path), flags));
}
