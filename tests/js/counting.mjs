// A profiler in a browser, and the means to write small kernels and read their counts.
import assert from 'node:assert/strict';
import { BLANK } from '../../build/drive.mjs';
import { launch, serve } from './harness.mjs';

/** `profile(spec)` gives the report, its kernel's measurement, and the counts and warnings of that. */
export async function counterIn(name) {
  const [browser, server] = await Promise.all([launch(name), serve('dist')]);
  const page = await browser.newPage();
  await page.goto(server.url + BLANK);
  await page.evaluate(async () => {
    globalThis.profiler = await (await import('./index.js')).createProfiler();
  });
  const call = async (method, spec) =>
    JSON.parse(await page.evaluate(`profiler.${method}(${JSON.stringify(spec)}).then(JSON.stringify)`));
  const profile = async (spec) => {
    const report = await call('profileKernel', spec);
    const measurement = report.measurements.find(({ subject }) => subject.kind === 'user');
    const warnings = report.warnings.filter(({ code }) => ['not-counted', 'unstable-output'].includes(code));
    return { report, measurement, counts: measurement.counts, warnings };
  };
  /** The counts of a kernel that must be counted, with the outputs that it has without counting. */
  const count = async (spec) => {
    const { counts, warnings, measurement } = await profile(spec);
    assert.deepEqual(warnings, [], spec.source);
    assert.notEqual(measurement.check.status, 'failed');
    return counts;
  };
  return { page, call, profile, count, close: () => browser.close().finally(server.close) };
}

/**
 * A kernel that may read `x` and writes `y`, with `i` as its global index and `t` as its index in the workgroup.
 * Line 1 of the source is line 1 of `body`.
 */
export function kernel(body, { size = [64], grid = [4], x, y = 256, type = 'f32', more = '', ...rest } = {}) {
  const source = `@compute @workgroup_size(${size}) fn main(@builtin(global_invocation_id) id: vec3u, \
@builtin(workgroup_id) cell: vec3u, @builtin(local_invocation_id) at: vec3u, @builtin(local_invocation_index) t: u32) \
{ let i = id.x; ${body.replace(/^\n/, '')} }
${more}
@group(0) @binding(0) var<storage, read> x: array<${type}>;
@group(0) @binding(1) var<storage, read_write> y: array<${type}>;`;
  const bindings = { x: { length: x ?? y }, y: { length: y }, ...rest.bindings };
  return { source, workgroups: grid, ...rest, bindings };
}

/** Each field of `expected` must be within this share of its value. */
export function assertCounts(counts, expected, tolerance = 0) {
  const near = (field) => Math.abs(counts[field] - expected[field]) <= tolerance * expected[field];
  const seen = Object.keys(expected).map((field) => [field, near(field) ? expected[field] : counts[field]]);
  assert.deepEqual(Object.fromEntries(seen), expected);
}

/** The value of one field on each line where it is not zero. */
export const byLine = (counts, field) =>
  Object.fromEntries(counts.lines.filter((each) => each[field] > 0).map((each) => [each.line, each[field]]));
