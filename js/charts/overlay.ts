// Two reports' rooflines on one chart, with a line from each kernel's old place to its new one.

import * as Plot from '@observablehq/plot';
import type { Report, Section } from '../generated/types.js';
import { around, bandwidth, rate } from './axes.js';
import { COLOR, XY, keyedChart, type KeyedChart, type Dot, type Drawing, type LegendEntry } from './plot.js';
import type { Point } from './geometry.js';
import { labelMark, type Label } from './labels.js';
import { rooflineAxes } from './roofline.js';
import { details, sourceOfBoth, type SummarizedComparison } from '../display/sections.js';

interface Layer {
  name: 'Base' | 'Head';
  gbps: number;
  gflops: number;
  dots: (Dot & { id: string })[];
}

const LEGEND: LegendEntry[] = [
  ['rule base', 'Base roofs'],
  ['circle base', 'Base kernel'],
  ['rule head', 'Head roofs'],
  ['diamond orange', 'Head kernel'],
];
/** Beyond this, names would hide the points. */
const MOST_LABELS = 12;

function layerOf(name: Layer['name'], { analysis }: Report, changes: Section | undefined): Layer | undefined {
  if (!analysis.roofline || !(analysis.roofline.ridgePoint > 0)) return undefined;
  const dots = analysis.cases.flatMap(({ id, roofline }) => {
    // A kernel with no arithmetic has no place on a log axis.
    if (!roofline || !(roofline.arithmeticIntensity > 0 && roofline.actualGflops > 0)) return [];
    const at: Point = [roofline.arithmeticIntensity, roofline.actualGflops];
    return {
      id,
      at,
      details: [`${name}: ${id}`, `Arithmetic: ${rate(at[1])} (derived)`, ...details(changes, id)],
    };
  });
  const { peakMemoryBandwidthGbps: gbps, peakComputeGflops: gflops } = analysis.roofline;
  return { name, gbps, gflops, dots };
}

function drawing(base: Layer, head: Layer, changed: string[]): Drawing {
  const [layers, dots] = [
    [base, head],
    [...base.dots, ...head.dots],
  ];
  const ridge = ({ gbps, gflops }: Layer): Point => [gflops / gbps, gflops];
  const x = around(
    [...dots.map(XY.x), ...layers.flatMap((each) => [ridge(each)[0] / 30, ridge(each)[0] * 8])],
    1.7,
  );
  const y = around(
    [...dots.map(XY.y), ...layers.flatMap(({ gbps, gflops }) => [gflops, x[0] * gbps])],
    1.3,
    1.9,
  );
  const outline = (each: Layer): [Point, Point, Point] => [
    [x[0], x[0] * each.gbps],
    ridge(each),
    [x[1], each.gflops],
  ];
  const moves = head.dots.flatMap(({ id, at }) =>
    base.dots.filter((dot) => dot.id === id).map((dot) => [dot.at, at]),
  );
  const labels = layers.flatMap((each): Label[] => {
    const [start, corner, end] = outline(each);
    const [color, prefer] = each === base ? [COLOR.blue, 0.2] : [COLOR.orange, 0.8];
    return [
      { along: [start, corner], text: `${each.name}, ${bandwidth(each.gbps)}`, prefer, color, strong: true },
      { along: [corner, end], text: `${each.name}, ${rate(each.gflops)}`, prefer, color, strong: true },
    ];
  });
  const named = head.dots.filter(({ id }) => changed.includes(id)).slice(0, MOST_LABELS);
  labels.push(
    ...named.map(({ id, at }) => ({ at, text: id.replace(/\/\d+x\d+x\d+$/, ''), color: COLOR.ink })),
  );
  return {
    ...rooflineAxes(x, y),
    dots,
    marks: [
      // The base is wider, and the head dashed, so that both show where they lie on each other.
      Plot.line(outline(base), { stroke: COLOR.blue, strokeWidth: 3 }),
      Plot.line(outline(head), { stroke: COLOR.orange, strokeWidth: 2, strokeDasharray: '6 5' }),
      ...moves.map((move) => Plot.line(move, { stroke: COLOR.muted, strokeWidth: 1 })),
      Plot.dot(base.dots, { ...XY, r: 6.5, stroke: COLOR.blue, strokeWidth: 1.5 }),
      Plot.dot(head.dots, { ...XY, symbol: 'diamond2', r: 3.5, fill: COLOR.orange }),
      labelMark(
        labels,
        dots.map(({ at }) => at),
        [...layers.map(outline), ...moves],
      ),
    ],
  };
}

export function overlay(compared: SummarizedComparison): KeyedChart | undefined {
  const { sides, comparison, sections } = compared;
  const changes = sections.find(({ id }) => id === 'comparison');
  const [base, head] = [layerOf('Base', sides[0].report, changes), layerOf('Head', sides[1].report, changes)];
  if (!base || !head) return undefined;
  const changed = comparison.results.flatMap(({ id, verdict }) =>
    ['slower', 'faster'].includes(verdict) ? id : [],
  );
  const source = sourceOfBoth(compared);
  const sentence =
    'A diamond inside its ring has not moved; one below its ring is slower. If the roofs have moved too, ' +
    'the device changed, and not only the code. Kernels that clearly changed are named.';
  return keyedChart('overlay', [base, head, changed, source], () => ({
    title: 'Rooflines',
    sentence,
    legend: LEGEND,
    drawing: drawing(base, head, changed),
    source,
  }));
}
