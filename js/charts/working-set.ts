// Read bandwidth by the size of the data read, which shows each cache as a plateau.

import * as Plot from '@observablehq/plot';
import type { Report, Roofline, Section } from '../generated/types.js';
import { details } from '../display/sections.js';
import { around, bandwidth, plain, size, thinned } from './axes.js';
import { COLOR, XY, keyedChart, type KeyedChart, type Dot, type Drawing, type LegendEntry } from './plot.js';
import { labelMark } from './labels.js';

const LEGEND: LegendEntry[] = [
  ['circle blue', 'Read bandwidth (derived)'],
  ['rule dashed', 'Roof'],
];
/** Above the highest roof, room for its label. */
const HEADROOM = 1.15;

function drawing(dots: Dot[], roofs: Roofline['memoryRoofs']): Drawing {
  const x = around(dots.map(XY.x), 1.5);
  const top = HEADROOM * Math.max(...dots.map(XY.y), ...roofs.map(({ gbps }) => gbps));
  const levels = roofs.map(({ gbps, upToBytes }) => ({
    along: [
      [x[0], gbps],
      [x[1], gbps],
    ] as const,
    text: `${upToBytes === null ? 'Main memory' : `Cache to ${size(upToBytes)}`}, ${bandwidth(gbps)}`,
    prefer: upToBytes === null ? 0 : 1,
    color: COLOR.muted,
  }));
  const curve = dots.map(({ at }) => at);
  // Sizes may be unevenly spaced, so the ticks are every power of two and not the sizes themselves.
  const first = Math.ceil(Math.log2(x[0]));
  const powers = Array.from(
    { length: Math.floor(Math.log2(x[1])) - first + 1 },
    (_, index) => 2 ** (first + index),
  );
  return {
    x: { label: 'Working set', type: 'log', domain: x, ticks: (most) => thinned(powers, most), format: size },
    y: { label: 'GB/s', type: 'linear', domain: [0, top], format: plain },
    dots,
    marks: [
      Plot.ruleY(roofs, { y: 'gbps', stroke: COLOR.muted, strokeDasharray: '5 4' }),
      Plot.line(curve, { stroke: COLOR.blue, strokeWidth: 2 }),
      Plot.dot(curve, { r: 4.5, fill: COLOR.blue, stroke: COLOR.surface, strokeWidth: 1 }),
      labelMark(levels, curve, [curve, ...levels.map(({ along }) => along)]),
    ],
  };
}

export function workingSet({ measurements, analysis }: Report, sections: Section[]): KeyedChart | undefined {
  const table = sections.find(({ id }) => id === 'bandwidth');
  const dots = measurements
    .filter(({ subject, workingSetBytes }) => subject.kind === 'working-set' && workingSetBytes > 0)
    .flatMap(({ id, workingSetBytes }): Dot[] => {
      const gbps = analysis.cases.find((each) => each.id === id)?.gbps;
      return gbps ? [{ at: [workingSetBytes, gbps], details: [id, ...details(table, id)] }] : [];
    })
    .sort((a, b) => a.at[0] - b.at[0]);
  if (dots.length === 0) return undefined;
  const roofs = analysis.roofline?.memoryRoofs ?? [];
  const sentence =
    'Data that fits in a cache is read faster. Each step down marks the size at which a cache runs out; ' +
    'beyond the last, reads come from main memory.';
  return keyedChart('working-set', [dots, roofs], () => ({
    title: 'Bandwidth by working set',
    sentence,
    legend: LEGEND,
    drawing: drawing(dots, roofs),
    className: 'short',
  }));
}
