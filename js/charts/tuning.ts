// A sweep: a heat map of its settings, and a scaling curve where it changes the amount of work.

import * as Plot from '@observablehq/plot';
import type { Report, Tuning } from '../generated/types.js';
import { around, bandwidth, compact, logTicks, plain, rate, spaced, thinned, time } from './axes.js';
import { COLOR, XY, keyedChart, type Axis, type KeyedChart, type Drawing, type LegendEntry } from './plot.js';

type Setting = Tuning['settings'][number];

const HEAT_LEGEND: LegendEntry[] = [
  ['square blue', 'Deeper is faster'],
  ['frame', 'Winner'],
  ['frame dashed', 'Ties with it'],
];
/** The deepest shade under which text keeps its contrast, in both themes. */
const DEEPEST = 0.5;
/** A cell narrower or lower than this, in pixels, has no room for its figure. */
const LEAST_CELL = { width: 46, height: 18 };
/** About how many characters fit in the usual room of a tick. */
const TICK_CHARACTERS = 8;

const valueOf = ({ setting }: Setting, param: string | undefined) => setting[param ?? ''] ?? 0;
const valuesOf = (settings: Setting[], param: string | undefined) =>
  [...new Set(settings.map((each) => valueOf(each, param)))].sort((a, b) => a - b);

function detailsOf({ setting, status, medianNs, relative, gbps, gflops }: Setting): string[] {
  const name = Object.entries(setting)
    .map(([param, value]) => `${param} = ${value}`)
    .join(', ');
  if (!medianNs) return [name, 'Its output is wrong'];
  return [
    name,
    `Time: ${time(medianNs / 1000)} (measured)`,
    relative ? `${plain(relative)}× the winner’s${status === 'tie' ? ', a tie' : ''}` : '',
    gbps ? `Bandwidth: ${bandwidth(gbps)} (derived)` : '',
    gflops ? `Arithmetic: ${rate(gflops)} (derived)` : '',
  ].filter(Boolean);
}

/** The first of `settings` in `order`, for each value of `key`. */
function bestBy(
  settings: Setting[],
  key: (each: Setting) => unknown,
  order: (each: Setting) => number,
): Setting[] {
  const worstFirst = settings.toSorted((a, b) => order(b) - order(a));
  return [...new Map(worstFirst.map((each) => [key(each), each])).values()];
}

/** Draws a mark only where the cells have room for it. */
const ifRoomy: Plot.RenderFunction = (index, scales, values, dimensions, context, next) => {
  const step = (scale: Plot.ScaleFunctions['x']) => Math.abs((scale?.(1) as number) - (scale?.(0) as number));
  const roomy = step(scales.x) >= LEAST_CELL.width && step(scales.y) >= LEAST_CELL.height;
  return next?.(roomy ? index : [], scales, values, dimensions, context) ?? null;
};

function heatDrawing(settings: Setting[], [across, up]: string[]): Drawing {
  const [xs, ys] = [valuesOf(settings, across), valuesOf(settings, up)];
  const placeOf = (each: Setting) =>
    [xs.indexOf(valueOf(each, across)), ys.indexOf(valueOf(each, up))] as const;
  const cells = bestBy(
    settings,
    (each) => placeOf(each).join(),
    ({ status, relative }) => (status === 'winner' ? 0 : (relative ?? Number.MAX_VALUE)),
  ).map((each) => ({ ...each, at: placeOf(each), details: detailsOf(each) }));
  type Cell = (typeof cells)[number];
  const axis = (label: string | undefined, values: number[], closer: number): Axis => ({
    label: label ?? '',
    type: 'linear',
    domain: [-0.5, values.length - 0.5],
    ticks: (most) => (label ? thinned([...values.keys()], most * closer) : []),
    format: (index) => compact(values[index] ?? 0),
    grid: false,
  });
  const edges = {
    x1: (cell: Cell) => cell.at[0] - 0.5,
    x2: (cell: Cell) => cell.at[0] + 0.5,
    y1: (cell: Cell) => cell.at[1] - 0.5,
    y2: (cell: Cell) => cell.at[1] + 0.5,
  };
  const of = (status: Setting['status']) => cells.filter((cell) => cell.status === status);
  // Squaring spreads the shades over the settings near the winner, which are the ones worth telling apart.
  const shade = ({ relative }: Cell) => (relative ? 0.04 + (DEEPEST - 0.04) / Math.max(relative, 1) ** 2 : 0);
  const figure = ({ relative }: Cell) => (relative ? `${relative.toPrecision(3)}×` : 'wrong');
  // A cell's value cannot be read off its neighbours', so labels lie as close as they will go.
  const longest = Math.max(...xs.map((value) => compact(value).length));
  return {
    x: axis(across, xs, TICK_CHARACTERS / (longest + 2)),
    y: axis(up, ys, 2),
    dots: cells,
    marks: [
      Plot.rect(cells, {
        ...edges,
        inset: 1,
        rx: 3,
        fill: COLOR.blue,
        fillOpacity: { value: shade, scale: false },
      }),
      Plot.rect(of('wrong'), {
        ...edges,
        inset: 1,
        rx: 3,
        fill: 'var(--error-tint)',
        stroke: 'var(--error)',
        strokeWidth: 0.75,
      }),
      Plot.rect(of('tie'), { ...edges, inset: 2, rx: 3, stroke: COLOR.ink, strokeDasharray: '4 3' }),
      Plot.rect(of('winner'), { ...edges, inset: 2, rx: 3, stroke: COLOR.ink, strokeWidth: 2.5 }),
      Plot.text(cells, { ...XY, text: figure, fill: COLOR.ink, render: ifRoomy }),
    ],
  };
}

function heatMap({ params, settings }: Tuning): KeyedChart {
  const count = (param: string) => valuesOf(settings, param).length;
  const [across, up, ...rest] = params.toSorted((a, b) => count(b) - count(a));
  const hidden = rest.length > 0 ? `, at the best ${rest.join(' and ')}` : '';
  const sentence = `Each cell is a setting’s time over the winner’s${hidden}. A setting that could not run is left blank.`;
  return keyedChart('heat-map', settings, () => ({
    title: 'Settings compared',
    sentence,
    legend: HEAT_LEGEND,
    drawing: heatDrawing(settings, [across ?? '', ...(up ? [up] : [])]),
    className: count(up ?? '') > 8 ? '' : 'short',
  }));
}

/** The param that sets the amount of work: the one that, held still, leaves the fewest different amounts. */
function sizeParam({ measurements }: Report, { params, settings }: Tuning): string | undefined {
  const work = new Map(measurements.map(({ id, flops, bytes }) => [id, `${flops}/${bytes}`]));
  const amounts = (param: string) =>
    new Set(settings.map((each) => `${valueOf(each, param)}/${work.get(each.id)}`)).size /
    valuesOf(settings, param).length;
  return params.toSorted((a, b) => amounts(a) - amounts(b))[0];
}

function scalingCurve(report: Report, tuning: Tuning): KeyedChart | undefined {
  const param = sizeParam(report, tuning);
  const arithmetic = tuning.settings.some(({ gflops }) => gflops);
  const speed = ({ gbps, gflops }: Setting) => (arithmetic ? gflops : gbps) ?? 0;
  const timed = tuning.settings.filter((each) => speed(each) > 0 && valueOf(each, param) > 0);
  if (!param || timed.length === 0) return undefined;
  const dot = (each: Setting) => ({
    at: [valueOf(each, param), speed(each)] as const,
    details: detailsOf(each),
  });
  const dots = timed.map(dot);
  const best = bestBy(
    timed,
    (each) => valueOf(each, param),
    (each) => -speed(each),
  )
    .map(dot)
    .sort((a, b) => a.at[0] - b.at[0]);
  const [x, y] = [around(dots.map(XY.x), 1.3), around(dots.map(XY.y), 1.3)];
  const legend: LegendEntry[] = [['circle blue', `Fastest at each ${param} (derived)`]];
  if (best.length < dots.length) legend.push(['circle hollow', 'Other settings']);
  return keyedChart('scaling', [dots, param], () => ({
    title: `Scaling with ${param}`,
    sentence:
      'Higher is faster. A rise shows small jobs leaving the device idle, and a fall shows data outgrowing a cache.',
    legend,
    className: 'short',
    drawing: {
      x: {
        label: param,
        type: 'log',
        domain: x,
        ticks: (most) => spaced(valuesOf(timed, param), x, most),
        format: compact,
      },
      y: {
        label: arithmetic ? 'GFLOP/s' : 'GB/s',
        type: 'log',
        domain: y,
        ticks: (most) => logTicks(y, most),
        format: plain,
      },
      dots,
      marks: [
        Plot.dot(dots, { ...XY, r: 3.5, fill: COLOR.surface, stroke: COLOR.muted }),
        Plot.line(best, { ...XY, stroke: COLOR.blue, strokeWidth: 2 }),
        Plot.dot(best, { ...XY, r: 4.5, fill: COLOR.blue }),
      ],
    },
  }));
}

export function tuningChart(report: Report): KeyedChart | undefined {
  const { tuning } = report.analysis;
  if (!tuning || tuning.settings.length === 0) return undefined;
  return tuning.scaling ? scalingCurve(report, tuning) : heatMap(tuning);
}
