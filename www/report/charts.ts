// The package's charts as blocks of a report. Views import this on demand, since Plot is most of the page's script.

import * as charts from '#charts';
import { chartBlock } from './figure.js';

export { awaited } from './figure.js';

function asBlock<Args extends unknown[]>(make: (...args: Args) => charts.KeyedChart | undefined) {
  return (...args: Args) => {
    const chart = make(...args);
    return chart && chartBlock(chart);
  };
}

export const frames = asBlock(charts.frames);
export const kernelRoofline = asBlock(charts.kernelRoofline);
export const memory = asBlock(charts.memory);
export const overlay = asBlock(charts.overlay);
export const roofline = asBlock(charts.roofline);
export const sustained = asBlock(charts.sustained);
export const timeline = asBlock(charts.timeline);
export const tradeOff = asBlock(charts.tradeOff);
export const tuningChart = asBlock(charts.tuningChart);
export const workingSet = asBlock(charts.workingSet);
