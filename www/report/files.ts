// Reports to and from files.

import { exportReport, readReport, type ExportFormat, type Report } from 'ridgepoint';
import { stampOf } from '#display';
import { download } from './download.js';

/** Far above what `readReport` accepts. It keeps a model file, dropped by mistake, from being read into memory. */
const MOST_BYTES = 2 ** 28;

export async function readFile(file: File): Promise<Report> {
  if (file.size > MOST_BYTES) throw new Error('It is far too large to be a Ridgepoint report.');
  return readReport(await file.text());
}

export async function readExample(): Promise<Report> {
  const response = await fetch(new URL('example.json', import.meta.url));
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  return readReport(await response.text());
}

export const fileName = (stem: string, format: ExportFormat): string =>
  `${stem}.${format === 'markdown' ? 'md' : format}`;

export async function saveReport(report: Report, format: ExportFormat = 'json'): Promise<void> {
  const name = `ridgepoint-${report.kind}-${stampOf(report).replace(/[ :]/g, '-')}`;
  download(fileName(name, format), await exportReport(report, format));
}
