// Turns a recording into a report, and a report into specs or a trace. None of this needs a GPU.

import type { Report } from '../generated/types.js';
import type { KernelSpec } from '../spec.js';
import { plain, plainReport } from '../plain.js';
import { withWasm } from '../wasm.js';
import type { Recording } from './recorder.js';

export async function reportOf(recording: Recording): Promise<Report> {
  return withWasm((wasm) => wasm.captureReport(plain(recording, 'The recording')) as Report);
}

export async function specsOf(report: Report, ids: number[]): Promise<KernelSpec[]> {
  return withWasm((wasm) => wasm.captureSpecs(plainReport(report), Uint32Array.from(ids)) as KernelSpec[]);
}

/** Returns a capture's timeline as the text of a Chrome trace, which Perfetto opens. */
export function exportTrace(report: Report): Promise<string> {
  return withWasm((wasm) => wasm.captureTrace(plainReport(report)));
}
