// What the engine makes of a recording, and of a capture's report. None of it needs a GPU.

import type { Report } from '../generated/types.js';
import type { KernelSpec } from '../spec.js';
import { toJson, withWasm } from '../wasm.js';
import type { Recording } from './recorder.js';

export async function reportOf(recording: Recording): Promise<Report> {
  const json = JSON.stringify(recording);
  return JSON.parse(await withWasm((wasm) => wasm.captureReport(json))) as Report;
}

export async function specsOf(report: Report, ids: number[]): Promise<KernelSpec[]> {
  const json = await withWasm((wasm) =>
    wasm.captureSpecs(toJson(report, 'The report'), Uint32Array.from(ids)),
  );
  return JSON.parse(json) as KernelSpec[];
}

/** A capture's timeline as the text of a Chrome trace, which Perfetto opens. */
export function exportTrace(report: Report): Promise<string> {
  return withWasm((wasm) => wasm.captureTrace(toJson(report, 'The report')));
}
