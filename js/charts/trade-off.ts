// Speed against error for the formats of one shape.

import * as Plot from '@observablehq/plot';
import type { QuantAnalysis, Recommendation, Report, Section } from '../generated/types.js';
import { details } from '../display/sections.js';
import { around, logTicks, percent, time, type Range } from './axes.js';
import { COLOR, XY, keyedChart, type KeyedChart, type Drawing, type LegendEntry } from './plot.js';
import type { Point } from './geometry.js';
import { labelMark, type Label } from './labels.js';

const LEGEND: LegendEntry[] = [
  ['diamond orange', 'Best trade-off'],
  ['circle hollow', 'Beaten on both speed and error'],
  ['ring', 'Recommended'],
  ['area', 'Within the budget'],
];
const SENTENCE =
  'Higher is faster, and further left is more exact. No format beats one on the line in both; ' +
  'the highest in the shaded area is the one to use, unless a more exact one ties with it.';
/** A log axis has no zero, so lossless formats get a strip of their own, this share of the axis wide. */
const LOSSLESS_STRIP = 0.14;
/** The axis reaches at least this far down, so that it does not shift as the budget moves in its usual range. */
const USUAL_ERRORS = [0.01, 0.1];

function drawing(
  formats: QuantAnalysis[],
  { errorBudget, format: chosen, alreadyQuantized, keepStored }: Recommendation,
  table: Section,
): Drawing {
  const advised = keepStored ? alreadyQuantized : chosen;
  const errorOf = ({ format, error }: QuantAnalysis) =>
    format === alreadyQuantized ? 0 : error.productError;
  const errors = formats.map(errorOf);
  const lossy = around(
    [...errors, errorBudget, ...USUAL_ERRORS].filter((error) => error > 0),
    1.5,
    2.2,
  );
  const strip = errors.includes(0) || errorBudget === 0 ? (lossy[1] / lossy[0]) ** LOSSLESS_STRIP : 1;
  const x: Range = [lossy[0] / strip, lossy[1]];
  const zero = lossy[0] / Math.sqrt(strip);
  const y = around(
    formats.map(({ wallTimeUs }) => wallTimeUs),
    1.2,
    1.15,
  );

  const dots = formats
    .map(({ format, wallTimeUs, bestTradeOff }, index) => ({
      at: [errors[index] || zero, wallTimeUs] as Point,
      details: [format, ...details(table, format)],
      format,
      bestTradeOff,
    }))
    .sort((a, b) => a.at[0] - b.at[0]);
  const best = dots.filter((dot) => dot.bestTradeOff);
  const beaten = dots.filter((dot) => !dot.bestTradeOff);
  const limit = errorBudget || lossy[0];
  const budget = [
    [limit, y[1]],
    [limit, y[0]],
  ] as const;
  const labels: Label[] = [
    {
      along: budget,
      prefer: 0.05,
      text: `Error budget, ${percent(errorBudget)}`,
      color: COLOR.green,
      strong: true,
    },
    ...best.map(({ at, format }) => ({ at, text: format, color: COLOR.orange, strong: true })),
    ...beaten.map(({ at, format }) => ({ at, text: format, color: COLOR.muted })),
  ];
  // The first tick must leave room for the word under the strip.
  const ticks = (most: number) =>
    strip > 1
      ? [
          zero,
          ...logTicks([zero * (x[1] / x[0]) ** (0.8 / most), x[1]], most / 1.3 + 0.5).filter(
            (tick) => tick > lossy[0],
          ),
        ]
      : logTicks(x, most);
  return {
    x: {
      label: `Error of the product${alreadyQuantized ? `, on top of ${alreadyQuantized}’s` : ''} (measured)`,
      type: 'log',
      domain: x,
      ticks,
      format: (error) =>
        strip > 1 && error === zero ? (alreadyQuantized ? 'none' : 'lossless') : percent(error),
    },
    y: {
      label: 'Time of a product (measured)',
      type: 'log',
      domain: [y[1], y[0]],
      ticks: (most) => logTicks(y, most),
      format: time,
    },
    dots,
    marks: [
      Plot.rect([limit], { x1: x[0], x2: limit, y1: y[0], y2: y[1], fill: COLOR.green, fillOpacity: 0.07 }),
      strip > 1 ? Plot.ruleX([lossy[0]], { stroke: COLOR.surface, strokeWidth: 6 }) : null,
      Plot.line([...budget], { stroke: COLOR.green, strokeWidth: 1.5, strokeDasharray: '5 4' }),
      Plot.line(best, { ...XY, stroke: COLOR.orange, strokeWidth: 1.5, strokeOpacity: 0.55 }),
      Plot.dot(beaten, { ...XY, r: 3.5, fill: COLOR.surface, stroke: COLOR.muted }),
      Plot.dot(
        dots.filter(({ format }) => format === advised),
        { ...XY, r: 9, stroke: COLOR.ink },
      ),
      Plot.dot(best, { ...XY, symbol: 'diamond2', r: 4.5, fill: COLOR.orange }),
      labelMark(
        labels,
        dots.map(({ at }) => at),
        [budget, best.map(({ at }) => at)],
      ),
    ],
  };
}

/** `table` is the section of the shape that `advice` is for. */
export function tradeOff({ analysis }: Report, advice: Recommendation, table: Section): KeyedChart {
  const shape = advice.dimensions.join(' × ');
  const formats = analysis.quant.filter(({ dimensions }) => dimensions.join(' × ') === shape);
  return keyedChart(`trade-off/${table.id}`, [formats, advice, table], () => ({
    title: `Speed against error at ${shape}`,
    sentence: SENTENCE,
    legend: LEGEND,
    drawing: drawing(formats, advice, table),
  }));
}
