// A report in the formats that other programs read.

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
  const known = EXPORT_FORMATS.find((each) => each === String(format).toLowerCase());
  expect(known !== undefined, `The format is one of ${EXPORT_FORMATS.join(', ')}, not ${String(format)}.`);
  if (known === 'csv') {
    const csv = await withWasm((wasm) => wasm.toCsv(plainReport(report)));
    expect(
      csv.trimEnd().includes('\n'),
      'This report has no timed case. Export it as html, markdown or json.',
    );
    return csv;
  }
  if (known === 'markdown') return reportText(report, 'markdown');
  const json = await withWasm((wasm) => wasm.toJson(plainReport(report)));
  if (known === 'json') return `${json}\n`;

  // Charts are drawn from the analysis, so it is worked out again and not taken on trust.
  const checked = await readReport(json);
  const sections = await summarize(checked);
  const pictures = import('./pictures.js').catch((cause: unknown) => {
    throw failure('load-failed', `The charts could not be loaded: ${messageOf(cause)}`, cause);
  });
  const text = await pictures
    .then(({ toHtml, toSvg }) => (known === 'svg' ? toSvg : toHtml)(checked, sections))
    .catch((thrown: unknown) => Promise.reject(normalized(thrown)));
  expect(text !== undefined, 'This report has no chart. Export it as html, markdown or json.');
  return text;
}
