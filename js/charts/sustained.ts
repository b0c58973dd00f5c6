// Speed over time while the GPU is kept busy.

import * as Plot from '@observablehq/plot';
import type { Report } from '../generated/types.js';
import { bandwidth, percent, plain, rate } from './axes.js';
import { COLOR, XY, keyedChart, type Axis, type KeyedChart, type LegendEntry } from './plot.js';

export function sustained({ sustained: points = [], analysis }: Report): KeyedChart | undefined {
  const speeds = analysis.sustained;
  if (!speeds) return undefined;
  return keyedChart('sustained-chart', points, () => {
    const { memory, arithmetic } = speeds;
    const line = (field: 'gbps' | 'gflops', initial: number) =>
      points.map((point) => ({
        at: [point.atSeconds, point[field] / initial] as const,
        details: [`After ${plain(point.atSeconds)} s`, bandwidth(point.gbps), rate(point.gflops)],
      }));
    const [reading, computing] = [line('gbps', memory.initial), line('gflops', arithmetic.initial)];
    const dots = [...reading, ...computing];
    const top = 1.1 * dots.reduce((most, { at }) => Math.max(most, at[1]), 1);
    const x: Axis = {
      label: 'Time under load (s)',
      type: 'linear',
      domain: [0, speeds.seconds],
      format: plain,
    };
    const y: Axis = { label: 'Of the first speed', type: 'linear', domain: [0, top], format: percent };
    const marks = [
      Plot.line(reading, { ...XY, stroke: COLOR.blue, strokeWidth: 2 }),
      Plot.line(computing, { ...XY, stroke: COLOR.orange, strokeWidth: 1.5, strokeDasharray: '5 3' }),
    ];
    const legend: LegendEntry[] = [
      ['blue', `Memory, from ${bandwidth(memory.initial)} (derived)`],
      ['orange', `f32 arithmetic, dashed, from ${rate(arithmetic.initial)} (derived)`],
    ];
    const sentence = 'A line that falls and stays down is a device that slows itself to stay cool.';
    return { title: 'Speed over time', sentence, legend, drawing: { x, y, marks, dots }, className: 'short' };
  });
}
