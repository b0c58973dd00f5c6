// What the engine makes of a recording, and of a capture's report. None of it needs a GPU.

import type { Report } from '../generated/types.js';
import { toJson, withWasm } from '../wasm.js';
import type { Recording } from './recorder.js';

/** A kernel spec with its source inline, which `profileKernel` and `ridgepoint kernel` take. */
export interface DispatchSpec {
  name: string;
  source: string;
  entry: string;
  params: Record<string, number>;
  workgroups: number[];
  bindings: Record<
    string,
    { bytes?: number; words?: number[]; size?: number[]; format?: string; filter?: 'linear' | 'nearest' }
  >;
}

export async function reportOf(recording: Recording): Promise<Report> {
  const json = JSON.stringify(recording);
  return JSON.parse(await withWasm((wasm) => wasm.captureReport(json))) as Report;
}

export async function specsOf(report: Report, ids: number[]): Promise<DispatchSpec[]> {
  const json = await withWasm((wasm) =>
    wasm.captureSpecs(toJson(report, 'The report'), Uint32Array.from(ids)),
  );
  return JSON.parse(json) as DispatchSpec[];
}

/** A capture's timeline as the text of a Chrome trace, which Perfetto opens. */
export function exportTrace(report: Report): Promise<string> {
  return withWasm((wasm) => wasm.captureTrace(toJson(report, 'The report')));
}
