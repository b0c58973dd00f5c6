// A report or a comparison in the formats that other programs read.

import { compare, comparing, decideWithText, summarizeComparison, type CompareOptions } from './decisions.js';
import { expect, failure, messageOf, normalized } from './errors.js';
import type { Report } from './generated/types.js';
import { readReport, reportText, summarize } from './offline.js';
import { plainReport } from './plain.js';
import { withWasm } from './wasm.js';

export const EXPORT_FORMATS = ['json', 'csv', 'markdown', 'svg', 'html'] as const;
export type ExportFormat = (typeof EXPORT_FORMATS)[number];

/**
 * A report as the text of a file. `csv` has a row for each case, `svg` every chart in one picture, and `html` the
 * charts and tables in a page that needs nothing else. It needs no GPU, and also works in Node.
 */
export async function exportReport(report: Report, format: ExportFormat): Promise<string> {
  const known = knownFormat(format);
  if (known === 'csv') {
    const csv = await withWasm((wasm) => wasm.toCsv(plainReport(report)));
    expect(
      csv.trimEnd().includes('\n'),
      'This report has no timed case. Export it as html, markdown or json.',
    );
    return csv;
  }
  if (known === 'markdown') return reportText(report, 'markdown');
  if (known === 'json') return `${await toJson(report)}\n`;
  const summarized = await summarizedAgain(report);
  return drawn('report', (pictures) => pictures.reportAs(known, summarized));
}

/** The comparison of two reports as the text of a file, in the same formats. `csv` has a row for each cell. */
export async function exportComparison(
  base: Report,
  head: Report,
  format: ExportFormat,
  options: CompareOptions = {},
): Promise<string> {
  const known = knownFormat(format);
  if (known === 'csv' || known === 'markdown')
    return (await decideWithText(comparing(base, head, options), known))[1];
  const comparison = await compare(base, head, options);
  if (known === 'json') return `${JSON.stringify(comparison)}\n`;
  const sides = [await summarizedAgain(base), await summarizedAgain(head)] as const;
  const sections = await summarizeComparison(base, head, options);
  return drawn('comparison', (pictures) => pictures.comparisonAs(known, { sides, comparison, sections }));
}

function knownFormat(format: ExportFormat): ExportFormat {
  const known = EXPORT_FORMATS.find((each) => each === String(format).toLowerCase());
  expect(known !== undefined, `The format is one of ${EXPORT_FORMATS.join(', ')}, not ${String(format)}.`);
  return known;
}

const toJson = (report: Report) => withWasm((wasm) => wasm.toJson(plainReport(report)));

/** Charts are drawn from the analysis, so it is worked out again and not taken on trust. */
async function summarizedAgain(given: Report) {
  const report = await readReport(await toJson(given));
  return { report, sections: await summarize(report) };
}

const loadPictures = () =>
  import('./pictures.js').catch((cause: unknown) => {
    throw failure('load-failed', `The charts could not be loaded: ${messageOf(cause)}`, cause);
  });

async function drawn(
  what: string,
  draw: (pictures: Awaited<ReturnType<typeof loadPictures>>) => string | undefined,
): Promise<string> {
  const text = await loadPictures()
    .then(draw)
    .catch((thrown: unknown) => Promise.reject(normalized(thrown)));
  expect(text !== undefined, `This ${what} has no chart. Export it as html, markdown or json.`);
  return text;
}
