// The calls that need no GPU, and so also work in Node.

import { expect } from './errors.js';
import type { Report, Section } from './generated/types.js';
import { plainReport } from './plain.js';
import { withWasm } from './wasm.js';

/** Opens a saved report, and works its analysis out again from its raw samples. */
export async function readReport(text: string): Promise<Report> {
  expect(typeof text === 'string', 'readReport takes the text of a report.');
  return withWasm((wasm) => wasm.readReport(text) as Report);
}

/** A report as titled tables of text, the same that the command line prints. Their wording is not stable. */
export async function summarize(report: Report): Promise<Section[]> {
  return withWasm((wasm) => wasm.reportTables(plainReport(report), 'sections') as Section[]);
}

/** @internal A report as the text that the command line prints, or as Markdown. */
export function reportText(report: Report, form: 'text' | 'markdown' = 'text'): Promise<string> {
  return withWasm((wasm) => wasm.reportTables(plainReport(report), form) as string);
}

/** The weight formats that can be encoded, decoded and profiled. */
export function formatNames(): Promise<string[]> {
  return withWasm((wasm) => wasm.formatNames());
}

/** Encodes whole blocks of weights, laid out as in a file. The format's name may be in any letter case. */
export async function quantize(format: string, weights: Float32Array): Promise<Uint8Array> {
  expect(
    typeof format === 'string' && weights instanceof Float32Array,
    'quantize takes a format name and a Float32Array.',
  );
  return withWasm((wasm) => wasm.quantize(format, weights));
}

/** Decodes whole blocks. */
export async function dequantize(format: string, bytes: Uint8Array): Promise<Float32Array> {
  expect(
    typeof format === 'string' && bytes instanceof Uint8Array,
    'dequantize takes a format name and a Uint8Array.',
  );
  return withWasm((wasm) => wasm.dequantize(format, bytes));
}
