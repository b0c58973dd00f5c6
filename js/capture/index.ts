// The entry point of `ridgepoint/capture`. The WebAssembly module is not loaded until a capture stops.

import { expect } from '../errors.js';
import type { Report } from '../generated/types.js';
import type { KernelSpec } from '../spec.js';
import { record, type CaptureOptions } from './recorder.js';
import { reportOf, specsOf } from './reports.js';

export { exportTrace } from './reports.js';
export type { CaptureOptions };

export interface RunningCapture {
  /** Restores WebGPU at once, waits for the GPU's last times, and resolves to the report. */
  stop(): Promise<Report>;
}

/** Observes the devices that this thread creates from now on. */
export function startCapture(options: CaptureOptions = {}): RunningCapture {
  const { stop } = record(options);
  let recording: ReturnType<typeof stop> | undefined;
  // The recording is kept, so that a `stop` that could not load the engine can be tried again.
  return { stop: () => (recording ??= stop()).then(reportOf) };
}

/** Returns one of `analysis.capture.kernels[].dispatches` as a kernel spec. */
export async function exportDispatch(report: Report, id: number): Promise<KernelSpec> {
  expect(
    Number.isInteger(id) && id === id >>> 0,
    `exportDispatch takes a report and the id of a dispatch, not ${String(id)}.`,
  );
  return (await specsOf(report, [id]))[0] as KernelSpec;
}
