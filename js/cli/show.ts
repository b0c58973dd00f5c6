import { extname } from 'node:path';
import { Option, type Command } from 'commander';
import { failure, normalized } from '../errors.js';
import { EXPORT_FORMATS, exportReport, type ExportFormat } from '../export.js';
import type { Report } from '../generated/types.js';
import { readReport } from '../offline.js';
import { readText, writeAtomically } from './disk.js';
import { emitReport, type OutputFlags } from './output.js';

export interface ShowFlags extends OutputFlags {
  format?: ExportFormat;
}

const BY_EXTENSION = new Map<string, ExportFormat>([
  ['.csv', 'csv'],
  ['.md', 'markdown'],
  ['.svg', 'svg'],
  ['.html', 'html'],
]);

export async function openReport(path: string): Promise<Report> {
  return readReport(await readText(path)).catch((thrown: unknown) => {
    const { code, message } = normalized(thrown);
    throw failure(code, `${path}: ${message}`);
  });
}

export function withShowFlags(command: Command): Command {
  const format = new Option('--format <name>', 'print or save this in place of the tables or the JSON')
    .choices(EXPORT_FORMATS)
    .conflicts('json');
  const strict = format.parseArg;
  return command
    .option('--json', 'print only JSON')
    .option('--out <file>', 'save it: as JSON, unless the name ends in .csv, .md, .svg or .html')
    .addOption(format.argParser((text, previous) => strict?.(text.toLowerCase(), previous)));
}

export async function showReport(report: Report, flags: ShowFlags): Promise<void> {
  const { out, json } = flags;
  const format = flags.format ?? BY_EXTENSION.get(extname(out ?? '').toLowerCase());
  if (format === undefined) return emitReport(report, flags);
  const text = await exportReport(report, format);
  if (out === undefined) return void process.stdout.write(text);
  await writeAtomically(out, text);
  if (json) await emitReport(report, { json });
}

export function addShow(program: Command): void {
  withShowFlags(program.command('show'))
    .description('print or export a saved report; needs no GPU')
    .argument('<report>', 'a saved report')
    .action(async (path: string, flags: ShowFlags) => showReport(await openReport(path), flags));
}
