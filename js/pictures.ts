// The exports that hold charts. This is large, so it is built apart as dist/pictures.js and loaded on demand.
// The page imports it as `#pictures`.

import type { Report, Section } from './generated/types.js';
import {
  frames,
  kernelRoofline,
  memory,
  overlay,
  roofline,
  sustained,
  timeline,
  tradeOff,
  tuningChart,
  workingSet,
} from './charts/index.js';
import type { Chart } from './charts/plot.js';
import {
  shapeSectionId,
  sourceOf,
  sourceOfBoth,
  type SummarizedComparison,
  type SummarizedReport,
} from './display/sections.js';
import { page } from './pictures/html.js';
import { picture } from './pictures/svg.js';

export { picture };

function chartsOf(report: Report, sections: Section[]): Chart[] {
  const tradeOffs = report.analysis.recommendations.map((advice) => {
    const table = sections.find(({ id }) => id === shapeSectionId(advice.dimensions));
    return table && tradeOff(report, advice, table);
  });
  const charts = () => {
    if (report.kind === 'capture') return [frames(report), timeline(report), memory(report)];
    if (report.kind === 'quant') return [...tradeOffs, roofline(report, sections, 'formats')];
    if (report.kind === 'kernel' || report.kind === 'tune')
      return [tuningChart(report), kernelRoofline(report)];
    return [roofline(report, sections), workingSet(report, sections), sustained(report), ...tradeOffs];
  };
  return charts().flatMap((each) => each?.chart() ?? []);
}

/** These sections say what was measured. They come before the charts, as does the outcome that follows them. */
const INTRODUCTORY = ['environment', 'conditions'];

/** It is undefined for a picture of a report that has no chart. */
export function reportAs(format: 'svg' | 'html', { report, sections }: SummarizedReport): string | undefined {
  const charts = chartsOf(report, sections);
  const credit = { source: sourceOf(report, sections), conditions: report.analysis.conditions };
  if (format === 'svg') return charts.length > 0 ? picture(charts, credit) : undefined;
  const outcomeAt = sections.findIndex(({ id }) =>
    report.kind === 'capture' ? id === 'capture' : !INTRODUCTORY.includes(id),
  );
  const leading = outcomeAt + 1;
  return page(report.kind, credit, [...sections.slice(0, leading), ...charts, ...sections.slice(leading)]);
}

/** It is undefined for a picture of two reports that do not both have roofs. */
export function comparisonAs(format: 'svg' | 'html', compared: SummarizedComparison): string | undefined {
  const charts = [overlay(compared)?.chart() ?? []].flat();
  const credit = { source: sourceOfBoth(compared), conditions: compared.comparison.conditions };
  if (format === 'svg') return charts.length > 0 ? picture(charts, credit) : undefined;
  return page('comparison', credit, [...compared.sections, ...charts]);
}
