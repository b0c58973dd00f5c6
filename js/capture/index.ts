// The entry point of `ridgepoint/capture`. The WebAssembly module is not loaded until a capture stops.

import { expect } from '../errors.js';
import type { Report } from '../generated/types.js';
import { createProfiler } from '../profiler.js';
import type { KernelSpec } from '../spec.js';
import { record, type CaptureOptions, type Recorder } from './recorder.js';
import { specsWithData, withReplays, type SpecsWithData } from './replay.js';
import { reportOf, specsOf } from './reports.js';

export { exportTrace } from './reports.js';
export type { CaptureOptions };

export interface RunningCapture {
  /** Restores WebGPU at once, waits for the GPU's last times, and resolves to the report. */
  stop(): Promise<Report>;
}

/** Observes the devices that this thread creates from now on. */
export function startCapture(options: CaptureOptions = {}): RunningCapture {
  const { stop, snapshots } = record(options);
  const { replay } = options;
  let replaying: Promise<Report> | undefined;
  let recording: ReturnType<typeof stop> | undefined;
  // The recording is kept, so that a `stop` that could not load the engine can be tried again.
  return {
    async stop() {
      const report = await reportOf(await (recording ??= stop()));
      return replay ? (replaying ??= replayed(report, snapshots)) : report;
    },
  };
}

/** The app's data stays out of a report, which is made to be passed around. It lives as long as that object does. */
const dataOfReports = new WeakMap<Report, SpecsWithData>();

async function replayed(first: Report, snapshots: Recorder['snapshots']): Promise<Report> {
  const specs = await specsWithData(first, (key) => snapshots.get(key), true);
  const report = await withReplays(first, specs, async (use) => {
    const profiler = await createProfiler();
    await use((spec) => profiler.profileKernel(spec)).finally(() => profiler.dispose());
  });
  dataOfReports.set(report, specs);
  return report;
}

/** Returns one of `analysis.capture.kernels[].dispatches` as a kernel spec, with its data if that was copied. */
export async function exportDispatch(report: Report, id: number): Promise<KernelSpec> {
  expect(
    Number.isInteger(id) && id === id >>> 0,
    `exportDispatch takes a report and the id of a dispatch, not ${String(id)}.`,
  );
  const withData = dataOfReports.get(report)?.get(id);
  return withData ? structuredClone(withData) : ((await specsOf(report, [id]))[0] as KernelSpec);
}
