// A drawing as an SVG element: the axes, the grid and the hover details that all charts share.

import * as Plot from '@observablehq/plot';
import type { Range } from './axes.js';
import type { Point } from './geometry.js';

/** The colours are in styles/theme.css. Each series also has a shape of its own. */
export const COLOR = {
  ink: 'var(--ink)',
  muted: 'var(--muted)',
  surface: 'var(--surface)',
  blue: 'var(--series-blue)',
  orange: 'var(--series-orange)',
  green: 'var(--series-green)',
};

/** A point with its hover details, a line each. */
export interface Dot {
  at: Point;
  details: string[];
}

export const XY = { x: ({ at }: Dot) => at[0], y: ({ at }: Dot) => at[1] };

export interface Axis {
  label: string;
  type: 'log' | 'linear';
  domain: Range;
  /** Given the most that fit. Without it Plot chooses. */
  ticks?(most: number): number[];
  format(value: number): string;
  /** True by default. */
  grid?: boolean;
}

export interface Drawing {
  x: Axis;
  y: Axis;
  marks: Plot.Markish[];
  /** The points that answer to the pointer. */
  dots: Dot[];
}

/** A class in styles/charts.css that draws a swatch, and what it stands for. */
export type LegendEntry = [swatch: string, text: string];

export interface Chart {
  title: string;
  /** What the chart means. */
  sentence: string;
  legend: LegendEntry[];
  drawing: Drawing;
  className?: string;
  /** Whose figures these are, where they are not all from the report on show. */
  source?: string;
}

/** A chart that is built on demand, so that a page can skip one whose data has not changed. */
export interface KeyedChart {
  /** Unique among a report's charts, and the same from one drawing to the next. */
  key: string;
  /** Everything that `chart` reads, as JSON data. */
  state: unknown;
  chart(): Chart;
}

export function keyedChart(key: string, state: unknown, chart: () => Chart): KeyedChart {
  return { key, state, chart };
}

/** Room for a tick's label and the gap to the next, in pixels. */
const TICK_ROOM = { x: 62, y: 44 };
const MARGINS = { marginLeft: 62, marginRight: 18, marginTop: 28, marginBottom: 44 };

/** A chart in a `file` of its own has no script, so its details are titles, which a browser shows on hover. */
export function plot(
  { x, y, marks, dots }: Drawing,
  width: number,
  height: number,
  file?: Document,
): Element {
  const ticks = (axis: Axis, most: number) => axis.ticks?.(most) ?? most;
  const xTicks = ticks(x, (width - MARGINS.marginLeft - MARGINS.marginRight) / TICK_ROOM.x);
  const yTicks = ticks(y, (height - MARGINS.marginTop - MARGINS.marginBottom) / TICK_ROOM.y);
  const axis = { tickSize: 0, tickPadding: 8, labelArrow: 'none', fill: COLOR.muted } as const;
  const grid = { stroke: 'var(--grid)', strokeOpacity: 1 };
  const details = { ...XY, title: (dot: Dot) => dot.details.join('\n') };
  const tip = {
    fill: COLOR.surface,
    stroke: 'var(--edge)',
    lineHeight: 1.3,
    lineWidth: Math.min(30, width / 18),
  };
  const chart = Plot.plot({
    width,
    height,
    ...MARGINS,
    ...(file && { document: file }),
    x: { type: x.type, domain: x.domain },
    y: { type: y.type, domain: y.domain },
    marks: [
      x.grid === false ? null : Plot.gridX({ ticks: xTicks, ...grid }),
      y.grid === false ? null : Plot.gridY({ ticks: yTicks, ...grid }),
      // With `tickFormat` in place of `text`, a log axis would leave some of its ticks without a label.
      Plot.axisX({ ticks: xTicks, text: x.format, label: x.label, labelAnchor: 'center', ...axis }),
      Plot.axisY({ ticks: yTicks, text: y.format, label: y.label, ...axis }),
      ...marks,
      file
        ? Plot.dot(dots, { ...details, r: 7, fill: COLOR.surface, fillOpacity: 0.001 })
        : Plot.tip(dots, Plot.pointer({ ...details, ...tip })),
    ],
  });
  // The page's security policy forbids the style element that Plot adds. styles/charts.css stands in for it.
  chart.querySelector('style')?.remove();
  chart.setAttribute('aria-hidden', 'true');
  return chart;
}
