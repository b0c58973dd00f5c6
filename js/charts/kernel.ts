// A user's kernel against the roofs, with its earlier runs.

import * as Plot from '@observablehq/plot';
import type { Report } from '../generated/types.js';
import { asRun, ownCases, type Run } from '../display/runs.js';
import { bandwidth, plain, rate, thinned, time } from './axes.js';
import { COLOR, XY, keyedChart, type KeyedChart, type Drawing, type LegendEntry } from './plot.js';
import { labelMark, type Label } from './labels.js';
import { rooflineOf, type RooflineDot } from './roofline.js';

interface NamedRun extends Run {
  label: string;
  series: 'kernel' | 'earlier';
  /** Its place in the order of runs, from 1. */
  turn: number;
}

/** A kernel's name may be any length, and a label that does not fit is not drawn. */
const LONGEST_NAME = 24;
/** Above the highest point or roof, room for its label. */
const HEADROOM = 1.2;

const shortened = (name: string) =>
  name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name;

function named(report: Report, earlier: Run[]): NamedRun[] {
  const cases = ownCases(report);
  const current = cases.map((each): NamedRun => {
    const run = asRun(report, each);
    const cache = report.measurements.find(({ id }) => id === each.id)?.cache;
    const label = `${each.id.startsWith('base/') ? 'base: ' : ''}${shortened(run.name)}${cases.length > 1 ? `, ${cache}` : ''}`;
    return { ...run, label, series: 'kernel', turn: earlier.length + 1 };
  });
  const past = earlier.map((run, index): NamedRun => ({
    ...run,
    label: `${index + 1}. ${shortened(run.name)}, ${time(run.medianNs / 1000)}`,
    series: 'earlier',
    turn: index + 1,
  }));
  return [...current, ...past.reverse()];
}

function detailsOf({ label, medianNs, gbps, gflops }: NamedRun): string[] {
  const lines = [
    label,
    `Time: ${time(medianNs / 1000)} (measured)`,
    `Bandwidth: ${bandwidth(gbps)} (derived)`,
  ];
  return gflops > 0 ? [...lines, `Arithmetic: ${rate(gflops)} (derived)`] : lines;
}

function bandwidthDrawing(runs: NamedRun[], roof: number): Drawing {
  const last = Math.max(...runs.map(({ turn }) => turn));
  const dots = runs.map((run) => ({ ...run, at: [run.turn, run.gbps] as const, details: detailsOf(run) }));
  const along = [
    [0.5, roof],
    [last + 0.5, roof],
  ] as const;
  const labels: Label[] = [
    { along, prefer: 0, text: `Main memory, ${bandwidth(roof)}`, color: COLOR.ink, strong: true },
    ...dots.map(({ at, label, series }) => ({
      at,
      text: label,
      color: series === 'kernel' ? COLOR.blue : COLOR.muted,
    })),
  ];
  const turns = Array.from({ length: last }, (_, index) => index + 1);
  const of = (series: NamedRun['series']) => dots.filter((dot) => dot.series === series);
  return {
    x: {
      label: 'Run',
      type: 'linear',
      domain: [0.5, last + 0.5],
      ticks: (most) => thinned(turns, most),
      format: plain,
    },
    y: {
      label: 'GB/s',
      type: 'linear',
      domain: [0, HEADROOM * Math.max(roof, ...dots.map(XY.y))],
      format: plain,
    },
    dots,
    marks: [
      Plot.rect([roof], { x1: 0.5, x2: last + 0.5, y1: 0, y2: roof, fill: 'var(--wash)' }),
      Plot.line([...along], { stroke: COLOR.ink, strokeWidth: 2 }),
      Plot.dot(of('earlier'), { ...XY, r: 4, fill: COLOR.surface, stroke: COLOR.muted }),
      Plot.dot(of('kernel'), { ...XY, r: 5, fill: COLOR.blue }),
      labelMark(
        labels,
        dots.map(({ at }) => at),
        [along],
      ),
    ],
  };
}

/** A kernel with no known arithmetic has no place on a roofline, and is shown against the memory roof alone. */
function bandwidthChart(runs: NamedRun[], roof: number, isLimitKnown: boolean): KeyedChart {
  const legend: LegendEntry[] = [
    ['rule', 'Main-memory roof'],
    ['circle blue', 'Kernel'],
  ];
  if (runs.some(({ series }) => series === 'earlier')) legend.push(['circle hollow', 'Earlier run']);
  const sentence = isLimitKnown
    ? 'The kernel has no floating-point arithmetic that is known, so it is set against the memory roof alone. A point above the roof reads from a cache.'
    : 'What limits this kernel is not known, so its distance from the roof is not a speed-up to be had. Give its FLOP and bytes to put it on the roofline.';
  return keyedChart('roofline', [runs, roof, isLimitKnown], () => ({
    title: 'Bandwidth against the roof',
    sentence,
    legend,
    drawing: bandwidthDrawing(runs, roof),
    className: 'short',
  }));
}

export function kernelRoofline(report: Report, earlier: Run[] = []): KeyedChart | undefined {
  const { roofline } = report.analysis;
  const runs = named(report, earlier);
  if (!roofline) return undefined;
  const placeable = ({ intensity, gflops }: Run) => intensity > 0 && gflops > 0;
  if (runs.some((run) => run.series === 'kernel' && !placeable(run)))
    return bandwidthChart(
      runs,
      roofline.peakMemoryBandwidthGbps,
      report.analysis.verdicts.every(({ limit }) => limit !== 'unknown'),
    );
  const dots = runs.filter(placeable).map((run): RooflineDot => ({
    at: [run.intensity, run.gflops],
    series: run.series,
    label: run.label,
    details: detailsOf(run),
  }));
  return rooflineOf(roofline, dots);
}
