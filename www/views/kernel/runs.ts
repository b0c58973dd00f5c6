// The workbench's earlier runs, which stay on the charts so that progress shows.

import type { Report } from 'ridgepoint';
import { runOf, type Run } from '#display';
import { recall, remember } from '../../storage.js';

const KEY = 'ridgepoint/runs';
/** More than this crowd the chart. */
const MOST_RUNS = 12;

/** Runs from another GPU do not belong under these roofs. */
const deviceOf = ({ environment: { vendor, architecture, device, description, software } }: Report) =>
  JSON.stringify([vendor, architecture, device, description, software]);

function isRun(value: unknown): value is Run {
  const { name, createdAt, medianNs, gbps, gflops, intensity } = Object(value) as Record<string, unknown>;
  return typeof name === 'string' && [createdAt, medianNs, gbps, gflops, intensity].every(Number.isFinite);
}

export class Runs {
  #device: unknown;
  #runs: Run[];

  constructor() {
    const { device, runs } = Object(recall(KEY)) as Record<string, unknown>;
    this.#device = device;
    this.#runs = Array.isArray(runs) ? runs.filter(isRun) : [];
  }

  add(report: Report): void {
    const run = runOf(report);
    if (run) this.#keep(deviceOf(report), [...this.before(report), run].slice(-MOST_RUNS));
  }

  before(report: Report): Run[] {
    return this.#device === deviceOf(report)
      ? this.#runs.filter((run) => run.createdAt < report.createdAt)
      : [];
  }

  clear(): void {
    this.#keep(undefined, []);
  }

  #keep(device: unknown, runs: Run[]): void {
    [this.#device, this.#runs] = [device, runs];
    // Without a store they last until the page is left.
    remember(KEY, { device, runs });
  }
}
