// Five kernels with five different limits: whether each gets its own, and what counting adds to a verdict.
import { atMost, faultsOf, noneOf, percent, seconds } from './rows.mjs';

const BUFFERS = `@group(0) @binding(0) var<storage> source: array<f32>;
@group(0) @binding(1) var<storage, read_write> result: array<f32>;`;

/** A kernel that writes one square matrix from `inputs` others. It declares no cost, so only counts can judge it. */
function overMatrices(side, inputs, workgroups, body) {
  const bindings = {
    source: { length: inputs * side * side },
    result: { length: side * side, output: true },
  };
  return { source: `${BUFFERS}\nconst SIDE = ${side}u;\n${body}`, workgroups, bindings };
}

const tiledTranspose = (side, pitch) =>
  overMatrices(
    side,
    1,
    [side / 32, side / 32],
    `var<workgroup> tile: array<array<f32, ${pitch}>, 32>;
@compute @workgroup_size(32, 8)
fn main(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_id) own: vec3u) {
  let corner = block.xy * 32;
  for (var row = own.y; row < 32; row += 8) {
    tile[row][own.x] = source[(corner.y + row) * SIDE + corner.x + own.x];
  }
  workgroupBarrier();
  for (var row = own.y; row < 32; row += 8) {
    result[(corner.x + row) * SIDE + corner.y + own.x] = tile[own.x][row];
  }
}`,
  );

/** Each kernel's name, its limit, some text of the line responsible, and its spec. */
const kernels = (side) => [
  [
    'Plain transpose',
    'scattered-access',
    'result[',
    overMatrices(
      side,
      1,
      [side / 32, side / 8],
      `@compute @workgroup_size(32, 8)
fn main(@builtin(global_invocation_id) at: vec3u) {
  let value = source[at.y * SIDE + at.x];
  result[at.x * SIDE + at.y] = value;
}`,
    ),
  ],
  ['Tiled transpose', 'workgroup-memory', 'tile[own.x][row]', tiledTranspose(side, 32)],
  ['Padded transpose', 'memory', 'tile[', tiledTranspose(side, 33)],
  [
    'Plain matmul',
    'cache',
    'sum +=',
    overMatrices(
      side / 2,
      2,
      [side / 32, side / 32],
      `@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) at: vec3u) {
  var sum = 0.0;
  for (var step = 0u; step < SIDE; step++) {
    sum += source[at.y * SIDE + step] * source[(SIDE + step) * SIDE + at.x];
  }
  result[at.y * SIDE + at.x] = sum;
}`,
    ),
  ],
  [
    '500 multiply-adds of a vec4f',
    'compute',
    'fma(',
    overMatrices(
      side / 2,
      1,
      [(side / 2) ** 2 / 256],
      `@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) at: vec3u) {
  let loaded = source[at.x];
  var value = vec4f(loaded, 1, 2, 3);
  for (var step = 0; step < 500; step++) {
    value = fma(value, vec4f(loaded), vec4f(0.25, 0.5, 0.75, 1));
  }
  result[at.x] = value.x + value.y + value.z + value.w;
}`,
    ),
  ],
];

/** Runs in the page, on one profiler. */
async function profile(spec) {
  globalThis.profiler ??= await (await import('/dist/index.js')).createProfiler();
  let countingFrom;
  const onProgress = ({ label }) => {
    if (label.startsWith('Counting')) countingFrom = performance.now();
  };
  const report = await globalThis.profiler.profileKernel(spec, { onProgress });
  return { report, countingMs: performance.now() - countingFrom };
}

export function run({ withPackage, keep }) {
  return withPackage({ stock: true }, async (page, software) => {
    const [rows, reports] = [[], []];
    for (const [figure, expected, text, spec] of kernels(software ? 256 : 4096)) {
      const { report, countingMs } = await page.evaluate(profile, spec);
      keep(`limit-${expected}.json`, JSON.stringify(report));
      reports.push(report);
      const [{ id, limit, line, lines, speedUpLeft }] = report.analysis.verdicts;
      const micros = report.analysis.cases.find((each) => each.id === id).time.medianNs / 1000;
      const named = lines.find((each) => each.line === line)?.text ?? 'no line';
      rows.push({
        figure,
        value: `${limit}, in ${micros.toFixed(0)} µs at ${percent(1 / speedUpLeft)} of its best: ${named}`,
        target: expected,
        met: limit === expected && named.includes(text),
      });
      rows.push(atMost(`${figure}: time that counting added`, countingMs, 2000, seconds));
    }
    return [...rows, noneOf('Runs unfinished or wrong', faultsOf(...reports))];
  });
}
