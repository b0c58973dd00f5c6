// Reports to and from files.

import { readReport, type Report } from 'ridgepoint';
import { h } from '../dom.js';

/** Far above what `readReport` accepts. It keeps a model file, dropped by mistake, from being read into memory. */
const MOST_BYTES = 2 ** 28;
/** Browsers read a download's address some time after the click, and do not say when. */
const DOWNLOAD_GRACE_MS = 60_000;

export async function readFile(file: File): Promise<Report> {
  if (file.size > MOST_BYTES) throw new Error('It is far too large to be a Ridgepoint report.');
  return readReport(await file.text());
}

export async function readExample(): Promise<Report> {
  const response = await fetch(new URL('example.json', import.meta.url));
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  return readReport(await response.text());
}

export function saveReport(report: Report): void {
  const href = URL.createObjectURL(new Blob([JSON.stringify(report)], { type: 'application/json' }));
  // A date beyond the calendar gives null.
  const stamp = (new Date(report.createdAt).toJSON() as string | null)?.slice(0, 19).replace(/[T:]/g, '-');
  h('a', { href, download: `ridgepoint-${report.kind}-${stamp ?? 'undated'}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_GRACE_MS);
}
