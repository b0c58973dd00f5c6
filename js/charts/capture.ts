// A capture over time: what the app was doing, and how much memory it held.

import * as Plot from '@observablehq/plot';
import type { Report } from '../generated/types.js';
import { percent, plain, size, thinned, time, type Range } from './axes.js';
import { COLOR, XY, keyedChart, type Axis, type KeyedChart, type Dot, type LegendEntry } from './plot.js';

type CaptureFindings = NonNullable<Report['analysis']['capture']>;
type Lane = CaptureFindings['timeline']['activities'][number];

/** Of a lane's height, the part for its bars. Its name takes the rest. */
const BAR_ROOM = 0.5;
/** A call of a few microseconds still shows. */
const LEAST_BAR = 0.12;
const LANES: LegendEntry[] = [
  ['orange', 'Preparing and sending'],
  ['blue', 'On the GPU'],
  ['green', 'Waiting'],
];

const moment = (ms: number) => (ms === 0 ? '0' : time(ms * 1000));

function timeAxis([from, to]: Range): Axis {
  const domain: Range = [from, Math.max(to, from + 1)];
  // Three digits would give neighbouring ticks one label, late in a long capture.
  const [unit, scale] = domain[1] - from > 2000 ? ['s', 1000] : ['ms', 1];
  const format = (ms: number) => String(Number((ms / scale).toFixed(3)));
  return { label: `Time since the capture began (${unit})`, type: 'linear', domain, format };
}

function colorOf({ kind }: Lane): string {
  return kind === 'gpu' ? COLOR.blue : kind === 'readback' || kind === 'wait' ? COLOR.green : COLOR.orange;
}

export function timeline({ capture, analysis }: Report): KeyedChart | undefined {
  if (!analysis.capture?.timeline.activities.length) return undefined;
  const { activities, binnedMs } = analysis.capture.timeline;
  const cutShort = Boolean(capture?.dropped.events);
  return keyedChart('timeline', [activities, binnedMs, cutShort], () => {
    const [from, to] = binnedMs as Range;
    const floor = (index: number) => activities.length - 1 - index;
    const bars = activities.flatMap((lane, index) =>
      lane.bins.flatMap((filled, bin) => {
        if (filled === null) return [];
        const [x1 = 0, x2 = 0] = [bin, bin + 1].map((edge) => from + ((to - from) * edge) / lane.bins.length);
        const [y1, y2] = [floor(index), floor(index) + BAR_ROOM * Math.max(filled, LEAST_BAR)];
        const details = [lane.title, `At ${moment(x1)}: ${percent(filled)} of ${moment(x2 - x1)}`];
        return [{ x1, x2, y1, y2, fill: colorOf(lane), at: [(x1 + x2) / 2, y2] as const, details }];
      }),
    );
    const names = activities.map(({ title, share }, index) => ({
      text: share === null ? title : `${title}, ${share < 0.001 ? 'under 0.1%' : percent(share)}`,
      y: floor(index) + BAR_ROOM + (1 - BAR_ROOM) / 3,
    }));
    const marks = [
      Plot.ruleY(activities, { y: (_, index) => floor(index), stroke: 'var(--edge)', strokeWidth: 0.5 }),
      Plot.rect(bars, { x1: 'x1', x2: 'x2', y1: 'y1', y2: 'y2', fill: 'fill', shapeRendering: 'crispEdges' }),
      Plot.text(names, { y: 'y', text: 'text', frameAnchor: 'left', dx: 2, fill: COLOR.ink }),
    ];
    const y: Axis = {
      label: '',
      type: 'linear',
      domain: [0, activities.length],
      ticks: () => [],
      format: plain,
    };
    const sentence =
      'A full bar is a moment that the activity filled. Where the GPU’s row is empty, it was idle, and the ' +
      `other rows show what the app was doing.${cutShort ? ' Only the start of this long capture is drawn.' : ''}`;
    return {
      title: 'Timeline',
      sentence,
      legend: LANES,
      drawing: { x: timeAxis([from, to]), y, marks, dots: bars },
    };
  });
}

/** More points than this would not be told apart, so each then stands for the longest of several frames. */
const MOST_FRAME_POINTS = 600;

export function frames({ capture, analysis }: Report): KeyedChart | undefined {
  const [list, found] = [capture?.frames?.list ?? [], analysis.capture?.frames];
  const [first, last] = [list[0], list.at(-1)];
  if (!found || !first || !last || found.worstNs <= 0) return undefined;
  return keyedChart('frames', [list, found], () => {
    const noun = found.kind === 'animation' ? 'Frame' : 'Step';
    const causes = new Map(
      found.slow.map(({ index, causes }) => [index, causes.map(({ message }) => message)]),
    );
    const all = list.map(({ startMs, durationMs, gpuMs, scriptMs, timedPasses }, index) => ({
      at: [startMs, durationMs] as const,
      gpuMs: timedPasses > 0 ? gpuMs : NaN,
      slow: causes.has(index),
      details: [
        `${noun} ${index + 1}: ${moment(durationMs)}`,
        ...(timedPasses > 0 ? [`GPU: ${moment(gpuMs)}`] : []),
        `Scripts: ${moment(scriptMs)}`,
        ...(causes.get(index) ?? []),
      ],
    }));
    const each = Math.ceil(all.length / MOST_FRAME_POINTS);
    const dots = Array.from({ length: Math.ceil(all.length / each) }, (_, index) =>
      all.slice(index * each, (index + 1) * each).reduce((a, b) => (b.at[1] > a.at[1] ? b : a)),
    );
    const top = 1.1 * Math.max(...dots.map(({ at }) => at[1]));
    const y: Axis = { label: `${noun} time (ms)`, type: 'linear', domain: [0, top], format: plain };
    const slowDots = dots.filter(({ slow }) => slow);
    const marks = [
      Plot.line(dots, {
        x: XY.x,
        y: (dot: (typeof dots)[number]) => Math.min(dot.gpuMs, top),
        stroke: COLOR.green,
        strokeWidth: 1,
      }),
      Plot.line(dots, { ...XY, stroke: COLOR.blue, strokeWidth: 1.5 }),
      Plot.ruleY([found.medianNs / 1e6], { stroke: COLOR.muted, strokeDasharray: '5 4' }),
      Plot.dot(slowDots, { ...XY, r: 3.5, fill: COLOR.orange }),
    ];
    const legend: LegendEntry[] = [
      ['blue', `Whole ${noun.toLowerCase()} (measured)`],
      ['green', 'Its work on the GPU (measured)'],
      ['orange', 'Slow'],
      ['rule dashed', `Median, ${time(found.medianNs / 1000)}`],
    ];
    const sentence = [
      'Where the GPU’s line is far below the other, something else sets the pace.',
      ...(each > 1 ? [`Each point is the longest of ${each}.`] : []),
      ...(found.sampledCount > 0
        ? [
            `The recorder slowed ${found.sampledCount} of these to time their kernels, and the figures leave those out.`,
          ]
        : []),
    ].join(' ');
    const drawing = { x: timeAxis([first.startMs, last.startMs]), y, marks, dots };
    return { title: `${noun}s over time`, sentence, legend, drawing, className: 'short' };
  });
}

export function memory({ capture, analysis }: Report): KeyedChart | undefined {
  const points = capture?.memory ?? [];
  const { peakBytes = 0 } = analysis.capture?.memory ?? {};
  if (peakBytes <= 0) return undefined;
  const [first = 0] = capture?.activeMs ?? [];
  const span: Range = [
    Math.min(first, points[0]?.atMs ?? first),
    Math.max(first + (analysis.capture?.timeline.activeMs ?? 0), points.at(-1)?.atMs ?? 0),
  ];
  return keyedChart('memory', [points, span], () => {
    // Memory holds its level between changes, and a point's peak is one that came and went within it.
    let level = 0;
    const curve = points.flatMap(({ atMs, liveBytes, peakBytes }) =>
      [level, peakBytes, (level = liveBytes)].map((bytes) => [atMs, bytes]),
    );
    curve.push([span[1], level]);
    const dots = points.map(({ atMs, liveBytes, peakBytes }): Dot => {
      const details = [`At ${moment(atMs)}`, `Live: ${size(liveBytes)}`, `Peak: ${size(peakBytes)}`];
      return { at: [atMs, peakBytes], details };
    });
    const top = 1.1 * peakBytes;
    const step = 2 ** Math.max(Math.floor(Math.log2(top)) - 2, 0);
    const ticks = Array.from({ length: Math.floor(top / step) + 1 }, (_, index) => index * step);
    const format = (bytes: number) => (bytes === 0 ? '0' : size(bytes));
    const y: Axis = {
      label: '',
      type: 'linear',
      domain: [0, top],
      ticks: (most) => thinned(ticks, most),
      format,
    };
    const marks = [
      Plot.areaY(curve, { x: '0', y2: '1', y1: 0, fill: COLOR.blue, fillOpacity: 0.15 }),
      Plot.line(curve, { stroke: COLOR.blue, strokeWidth: 1.5 }),
      Plot.ruleY([peakBytes], { stroke: COLOR.muted, strokeDasharray: '5 4' }),
    ];
    const legend: LegendEntry[] = [
      ['blue', 'Buffers and textures not yet destroyed (derived)'],
      ['rule dashed', `Peak, ${size(peakBytes)}`],
    ];
    const sentence = 'A level that keeps rising while the app repeats the same work is a leak.';
    const drawing = { x: timeAxis(span), y, marks, dots };
    return { title: 'Memory over time', sentence, legend, drawing, className: 'short' };
  });
}
