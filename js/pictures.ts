// The exports that hold charts. This is large, so it is built apart as dist/pictures.js and loaded on demand.
// The page imports it as `#pictures`.

import type { Report, Section } from './generated/types.js';
import {
  frames,
  kernelRoofline,
  memory,
  roofline,
  timeline,
  tradeOff,
  tuningChart,
  workingSet,
} from './charts/index.js';
import type { Chart } from './charts/plot.js';
import { shapeSectionId, sourceOf } from './display/sections.js';
import { page, type PageContents } from './pictures/html.js';
import { picture } from './pictures/svg.js';

export { page, picture, type PageContents };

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
    return [roofline(report, sections), workingSet(report, sections), ...tradeOffs];
  };
  return charts().flatMap((each) => each?.chart() ?? []);
}

/** Undefined for a report that has no chart. */
export function toSvg(report: Report, sections: Section[]): string | undefined {
  const charts = chartsOf(report, sections);
  return charts.length > 0 ? picture(charts, sourceOf(report, sections)) : undefined;
}

/** The first sections, which say what was measured and the outcome, come before the charts. */
const LEADING = 2;
/** In a capture those run up to the section with this id. */
const CAPTURE_HEADLINE = 'capture';

export function toHtml(report: Report, sections: Section[]): string {
  const leading = sections.findIndex(({ id }) => id === CAPTURE_HEADLINE) + 1 || LEADING;
  return page({
    kind: report.kind,
    source: sourceOf(report, sections),
    software: report.environment.software,
    parts: [...sections.slice(0, leading), ...chartsOf(report, sections), ...sections.slice(leading)],
  });
}
