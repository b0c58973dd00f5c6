// The log-log roofline: what the device allows at each arithmetic intensity, and what kernels reached.

import * as Plot from '@observablehq/plot';
import type { Report, Roofline, Section } from '../generated/types.js';
import { details, shapeSectionId } from '../display/sections.js';
import { around, bandwidth, logTicks, plain, rate, size, type Range } from './axes.js';
import { COLOR, XY, keyedChart, type KeyedChart, type Dot, type Drawing, type LegendEntry } from './plot.js';
import type { Point } from './geometry.js';
import { labelMark, type Label } from './labels.js';

/** `formats` leaves out the other kernels and the caches, which gives the formats room. */
type Focus = 'all' | 'formats';
type Series = 'kernel' | 'format' | 'sweep' | 'earlier';

export interface RooflineDot extends Dot {
  series: Series;
  label?: string;
}

interface Roof {
  along: readonly [Point, Point];
  flat: boolean;
  text: string;
  prefer: number;
  /** The main-memory and f32 roofs, whose corner is the ridge point. */
  main: boolean;
}

/** Formats lie in one tight cluster. Among other kernels, more than this many leave only the best with names. */
const MOST_FORMAT_LABELS = 8;
/** With every kernel in view, the axis starts with at least these intensities, so it seldom moves during a run. */
const USUAL_INTENSITIES = [0.1, 500];

const COLORS: Record<Series, string> = {
  kernel: COLOR.blue,
  format: COLOR.orange,
  sweep: COLOR.green,
  earlier: COLOR.muted,
};
const LEGEND: Record<Series, LegendEntry> = {
  kernel: ['circle blue', 'Kernel'],
  format: ['diamond orange', 'Matrix product in a weight format'],
  sweep: ['square green', 'Intensity sweep'],
  earlier: ['circle hollow', 'Earlier run'],
};

function points({ measurements, analysis }: Report, sections: Section[], focus: Focus): RooflineDot[] {
  const section = (id: string) => sections.find((each) => each.id === id);
  const nameAll = focus === 'formats' || analysis.quant.length <= MOST_FORMAT_LABELS;
  return analysis.cases.flatMap(({ id, roofline }): RooflineDot[] => {
    const subject = measurements.find((each) => each.id === id)?.subject;
    // A kernel with no arithmetic has no place on a log axis.
    if (!subject || !roofline || !(roofline.arithmeticIntensity > 0 && roofline.actualGflops > 0)) return [];
    const at: Point = [roofline.arithmeticIntensity, roofline.actualGflops];
    const intensity = `Intensity: ${plain(at[0])} FLOP/B`;
    if (subject.kind === 'product') {
      const quant = analysis.quant.find((each) => each.id === id);
      if (!quant) return [];
      const { format, dimensions, bestTradeOff } = quant;
      const lines = [
        `${format} at ${dimensions.join(' × ')}`,
        intensity,
        ...details(section(shapeSectionId(dimensions)), format),
      ];
      return [{ at, series: 'format', label: nameAll || bestTradeOff ? format : undefined, details: lines }];
    }
    if (focus === 'formats') return [];
    if (subject.kind === 'intensity') {
      return [{ at, series: 'sweep', details: [id, intensity, `Arithmetic: ${rate(at[1])} (derived)`] }];
    }
    const label = id.replace(/^(elementwise|reduction)\//, '').replaceAll('/', ' ');
    return [{ at, series: 'kernel', label, details: [id, intensity, ...details(section('kernels'), id)] }];
  });
}

/** Each roof runs from the chart's edge to the highest roof of the other kind. */
function roofs({ memoryRoofs, computeRoofs }: Roofline, [left, right]: Range, floor: number): Roof[] {
  const highest = Math.max(...computeRoofs.map(({ gflops }) => gflops));
  const steepest = Math.max(...memoryRoofs.map(({ gbps }) => gbps));
  const slopes = memoryRoofs.map(({ gbps, upToBytes }): Roof => {
    const start = Math.max(left, floor / gbps);
    const name = upToBytes === null ? 'Main memory' : `Cache to ${size(upToBytes)}`;
    const along = [
      [start, start * gbps],
      [highest / gbps, highest],
    ] as const;
    return {
      along,
      flat: false,
      text: `${name}, ${bandwidth(gbps)}`,
      prefer: 0.12,
      main: upToBytes === null,
    };
  });
  const flats = computeRoofs.map(({ arithmetic, gflops, needsFlag }): Roof => {
    const along = [
      [Math.max(left, gflops / steepest), gflops],
      [right, gflops],
    ] as const;
    const name = needsFlag ? `${arithmetic} (needs a flag)` : arithmetic;
    const text = `${name}, ${rate(gflops, arithmetic.endsWith('int8') ? 'OP/s' : 'FLOP/s')}`;
    return { along, flat: true, text, prefer: 0.8, main: arithmetic === 'f32' };
  });
  return [...slopes, ...flats].sort((a, b) => Number(b.main) - Number(a.main));
}

export function rooflineAxes(x: Range, y: Range): Pick<Drawing, 'x' | 'y'> {
  const axis = (label: string, domain: Range): Drawing['x'] => ({
    label,
    type: 'log',
    domain,
    ticks: (most) => logTicks(domain, most / 1.5),
    format: plain,
  });
  return { x: axis('Arithmetic intensity (FLOP per byte)', x), y: axis('GFLOP/s', y) };
}

function drawing(model: Roofline, dots: RooflineDot[], focus: Focus): Drawing {
  const { ridgePoint, peakComputeGflops: peak, peakMemoryBandwidthGbps: gbps } = model;
  const ridge: Point = [ridgePoint, peak];
  const corners = model.computeRoofs.map(({ gflops }) => gflops / gbps);
  const usual = focus === 'all' ? USUAL_INTENSITIES : [ridgePoint / 4, ridgePoint * 3];
  const x = around([...dots.map(XY.x), ...corners, ...usual], 1.7, 2);
  const y = around(
    [...dots.map(XY.y), ...model.computeRoofs.map(({ gflops }) => gflops), x[0] * gbps],
    1.3,
    1.9,
  );
  const all = roofs(model, x, y[0]);
  const outline: Point[] = [[x[0], x[0] * gbps], ridge, [x[1], peak]];
  const drop: Point[] = [ridge, [ridgePoint, y[0]]];
  const of = (series: Series) => dots.filter((dot) => dot.series === series);
  const sweep = of('sweep').sort((a, b) => a.at[0] - b.at[0]);
  const labels: Label[] = [
    ...all.map(({ main, flat, along, ...roof }): Label => {
      // A main roof is named on its solid part.
      const solid = flat ? ([ridge, along[1]] as const) : ([along[0], ridge] as const);
      return { ...roof, along: main ? solid : along, color: main ? COLOR.ink : COLOR.muted, strong: main };
    }),
    { at: ridge, text: `Ridge, ${plain(ridgePoint)} FLOP/B`, color: COLOR.ink, strong: true },
    ...dots.flatMap(({ at, label, series }) => (label ? { at, text: label, color: COLORS[series] } : [])),
  ];
  const ridgeDot = {
    at: ridge,
    details: ['Ridge point', `Intensity: ${plain(ridgePoint)} FLOP/B (derived)`],
  };
  const rimmed = { ...XY, stroke: COLOR.surface, strokeWidth: 1 };
  return {
    ...rooflineAxes(x, y),
    dots: [...dots, ridgeDot],
    marks: [
      Plot.areaY(outline, { x: '0', y2: '1', y1: y[0], fill: 'var(--wash)' }),
      ...all.map(({ along }) =>
        Plot.line([...along], { stroke: COLOR.muted, strokeWidth: 1, strokeDasharray: '5 4' }),
      ),
      Plot.line(drop, { stroke: COLOR.muted, strokeWidth: 1, strokeDasharray: '1 4' }),
      Plot.line(outline, { stroke: COLOR.ink, strokeWidth: 2 }),
      Plot.line(sweep, { ...XY, stroke: COLOR.green, strokeWidth: 1.5 }),
      Plot.dot(sweep, { ...rimmed, symbol: 'square', r: 4, fill: COLOR.green }),
      Plot.dot([ridge], { r: 5, fill: COLOR.surface, stroke: COLOR.ink, strokeWidth: 2 }),
      Plot.dot(of('earlier'), { ...XY, r: 4, fill: COLOR.surface, stroke: COLOR.muted }),
      Plot.dot(of('kernel'), { ...rimmed, r: 5, fill: COLOR.blue }),
      Plot.dot(of('format'), { ...rimmed, symbol: 'diamond2', r: 4.5, fill: COLOR.orange }),
      labelMark(
        labels,
        [ridge, ...dots.map(({ at }) => at)],
        [...all.map(({ along }) => along), drop, sweep.map(({ at }) => at)],
      ),
    ],
  };
}

export function roofline(report: Report, sections: Section[], focus: Focus = 'all'): KeyedChart | undefined {
  return rooflineOf(report.analysis.roofline, points(report, sections, focus), focus);
}

export function rooflineOf(
  measured: Roofline | null | undefined,
  dots: RooflineDot[],
  focus: Focus = 'all',
): KeyedChart | undefined {
  if (!measured || !(measured.ridgePoint > 0)) return undefined;
  const model = {
    ...measured,
    memoryRoofs: measured.memoryRoofs.filter(({ upToBytes }) => focus === 'all' || upToBytes === null),
    computeRoofs: measured.computeRoofs.filter(({ gflops }) => gflops > 0),
  };
  const sentence =
    `The nearer a point is to the roof above it, the less there is left to gain. Below ${plain(model.ridgePoint)} ` +
    'FLOP per byte, memory limits a kernel on this device; above that, arithmetic does.';
  const legend: LegendEntry[] = [
    // On a narrow chart the roofs' own labels may find no room.
    [
      'rule',
      `Main memory, ${bandwidth(model.peakMemoryBandwidthGbps)}; f32, ${rate(model.peakComputeGflops)}`,
    ],
    ['rule dashed', 'Other roofs'],
    ...Object.entries(LEGEND).flatMap(([series, entry]) =>
      dots.some((dot) => dot.series === series) ? [entry] : [],
    ),
  ];
  const title = focus === 'all' ? 'Roofline' : 'Formats on the roofline';
  return keyedChart('roofline', [model, dots], () => ({
    title,
    sentence,
    legend,
    drawing: drawing(model, dots, focus),
  }));
}
