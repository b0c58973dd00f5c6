// What all charts share: the card, the legend, the axes and the hover details.

import * as Plot from '@observablehq/plot';
import { h } from '../dom.js';
import type { Block } from '../report/pane.js';
import { card } from '../widgets.js';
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

/** Room for a tick's label and the gap to the next, in pixels. */
const TICK_ROOM = { x: 62, y: 44 };
const MARGINS = { marginLeft: 58, marginRight: 18, marginTop: 28, marginBottom: 44 };
/** Below this the margins leave nothing to draw in. A hidden chart has no width at all. */
const LEAST_WIDTH = 120;

function plot({ x, y, marks, dots }: Drawing, width: number, height: number): Element {
  const ticks = (axis: Axis, most: number) => axis.ticks?.(most) ?? most;
  const xTicks = ticks(x, (width - MARGINS.marginLeft - MARGINS.marginRight) / TICK_ROOM.x);
  const yTicks = ticks(y, (height - MARGINS.marginTop - MARGINS.marginBottom) / TICK_ROOM.y);
  const axis = { tickSize: 0, tickPadding: 8, labelArrow: 'none', fill: COLOR.muted } as const;
  const grid = { stroke: 'var(--grid)', strokeOpacity: 1 };
  const title = (dot: Dot) => dot.details.join('\n');
  const chart = Plot.plot({
    width,
    height,
    ...MARGINS,
    x: { type: x.type, domain: x.domain },
    y: { type: y.type, domain: y.domain },
    marks: [
      Plot.gridX({ ticks: xTicks, ...grid }),
      Plot.gridY({ ticks: yTicks, ...grid }),
      Plot.axisX({ ticks: xTicks, tickFormat: x.format, label: x.label, labelAnchor: 'center', ...axis }),
      Plot.axisY({ ticks: yTicks, tickFormat: y.format, label: y.label, ...axis }),
      ...marks,
      Plot.tip(
        dots,
        Plot.pointer({
          ...XY,
          title,
          fill: COLOR.surface,
          stroke: 'var(--edge)',
          lineHeight: 1.3,
          lineWidth: Math.min(30, width / 18),
        }),
      ),
    ],
  });
  // The page's security policy forbids the style element that Plot adds. styles/charts.css stands in for it.
  chart.querySelector('style')?.remove();
  chart.ariaHidden = 'true';
  return chart;
}

/** Draws at the size that the style sheet gives it, and again when that changes, so text is never scaled. */
class ChartFrame extends HTMLElement {
  drawing: Drawing | undefined;
  #size = '';
  readonly #observer = new ResizeObserver(() => this.#draw());

  connectedCallback(): void {
    this.#observer.observe(this);
  }

  disconnectedCallback(): void {
    this.#observer.disconnect();
  }

  #draw(): void {
    const { clientWidth: width, clientHeight: height } = this;
    if (!this.drawing || width < LEAST_WIDTH || this.#size === `${width}×${height}`) return;
    this.#size = `${width}×${height}`;
    this.replaceChildren(plot(this.drawing, width, height));
  }
}
customElements.define('chart-frame', ChartFrame);

/** `sentence` says what the chart means. */
export function figure(
  title: string,
  sentence: string,
  legend: LegendEntry[],
  drawing: Drawing,
  className = '',
): HTMLElement {
  const ariaLabel = `${title}. The tables on this page hold its figures.`;
  const frame = Object.assign(new ChartFrame(), { drawing, className, role: 'img', ariaLabel });
  const entries = legend.map(([swatch, text]) =>
    h('li', {}, h('span', { className: `swatch ${swatch}` }), text),
  );
  return card(title, sentence, frame, h('ul', { className: 'legend' }, ...entries));
}

/** Keeps the place of a chart whose measurements are still to come. */
export function awaited(key: string, title: string): Block {
  const render = () =>
    card(title, '', h('p', { className: 'awaited' }, 'Waiting for the first measurements'));
  return { key, state: null, render };
}
