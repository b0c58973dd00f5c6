// The matrix units: their roofs, matmul and prefill against cuBLAS, and every variant's output at ragged sizes.
import { formatNames } from '../dist/index.js';
import { ours } from './ours.mjs';
import { torchRow } from './rival-rows.mjs';
import { atLeast, caseOf, faultsOf, noneOf, percent, positive, ratio, unlessLeftOut } from './rows.mjs';

const PREFILL = [4096, 512, 14336];
/** No side is a whole number of tiles. The first is cut into slices, and the second has an odd number of blocks. */
const RAGGED = [261, 67, 1792];
const RAGGED_DEPTH = [131, 133, 96];
/** f16 cannot hold their weights. */
const WITHOUT_VARIANTS = ['F32', 'BF16'];

/** A kernel as a user might first write it: each subgroup makes one matrix of the result, straight from storage. */
function usersKernel({ m, n, k }, lanes) {
  const source = `enable f16, chromium_experimental_subgroup_matrix;
@group(0) @binding(0) var<storage> a: array<f16>;
@group(0) @binding(1) var<storage> b: array<f16>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
const SIDE = 2048u;
@compute @workgroup_size(${lanes})
fn main(@builtin(workgroup_id) at: vec3u) {
  var sums = subgroup_matrix_result<f32, ${n}, ${m}>();
  for (var step = 0u; step < SIDE; step += ${k}) {
    let left = subgroupMatrixLoad<subgroup_matrix_left<f16, ${k}, ${m}>, row_major>(&a, at.y * ${m} * SIDE + step, SIDE);
    let right = subgroupMatrixLoad<subgroup_matrix_right<f16, ${n}, ${k}>, row_major>(&b, step * SIDE + at.x * ${n}, SIDE);
    sums = subgroupMatrixMultiplyAccumulate(left, right, sums);
  }
  subgroupMatrixStore<row_major>(&c, at.y * ${m} * SIDE + at.x * ${n}, sums, SIDE);
}`;
  const length = 2048 ** 2;
  const bindings = { a: { length }, b: { length }, c: { length, output: true } };
  return { name: 'own', source, workgroups: [2048 / n, 2048 / m], bindings, flops: 2 * 2048 ** 3 };
}

const matrixTrials = (measurement) =>
  [measurement, ...(measurement.rivals ?? [])].filter(({ arithmetic }) => arithmetic?.startsWith('matrix'));

/** What is missing or wrong among the matrix variants of these cases, each of which must have two or more. */
function uncheckedIn(report, ids) {
  return ids.flatMap((id) => {
    const trials = matrixTrials(report.measurements.find((each) => each.id === id) ?? {});
    const failed = trials.filter(({ check }) => check.status !== 'passed');
    return trials.length < 2 || failed.length > 0
      ? `${id}: ${failed.length} of ${trials.length} failed.`
      : [];
  });
}

export async function run({ withPackage, torch, keep }) {
  const formats = (await formatNames()).filter((name) => !WITHOUT_VARIANTS.includes(name));
  const small = ['F16', 'Q4_0', 'Q8_0', 'MXFP4', 'MatMulNBits'];
  const reports = await withPackage({}, async (page) => {
    const quant = (formats, dimensions) => page.evaluate(ours, 'profileQuant', { formats, dimensions });
    const only = 'bandwidth/read,compute/*,matmul/f16';
    const device = await page.evaluate(ours, 'profileDevice', { preset: 'full', only });
    const { subgroupMatrixConfigs = [], subgroupSizes } = device.environment;
    const config = subgroupMatrixConfigs.find(
      (each) => each.componentType === 'f16' && each.resultComponentType === 'f32',
    );
    if (!config) throw new Error('this adapter offers no subgroup matrices of f16');
    return {
      device,
      prefill: await quant(['F16', 'Q8_0', 'Q4_K', 'Q6_K', 'MatMulNBits'], PREFILL),
      ragged: await quant(formats, RAGGED),
      shallow: await quant(small, RAGGED_DEPTH),
      own: await page.evaluate(ours, 'profileKernel', usersKernel(config, subgroupSizes[1])),
    };
  });
  keep('matrix.json', JSON.stringify(reports));

  const { device, prefill, ragged, shallow, own } = reports;
  const peer = torch();
  const tflops = (gflops) => `${(positive(gflops) / 1000).toFixed(0)} TFLOP/s`;
  const variantOf = (report, id) => report.measurements.find((each) => each.id === id)?.variant;
  const overCublas = (figure, id, limit) => {
    const gflops = caseOf(device, id)?.gflops;
    const detail = `${tflops(gflops)} against ${tflops(peer.halfMatmulGflops)}; ${variantOf(device, id)}`;
    const row = atLeast(figure, ratio(gflops, peer.halfMatmulGflops), limit, percent, detail);
    return unlessLeftOut(peer.leftOutBy, row);
  };
  const idsOf = (names, shape) => names.map((name) => `quant/${name}/${shape.join('x')}`);
  const prefillRow = ({ id, format, variant }) => {
    const [figure, gflops] = [`${format} prefill, ${PREFILL.join(' × ')}`, caseOf(prefill, id).gflops];
    return format === 'Q4_K'
      ? atLeast(figure, gflops, 120_000, tflops, variant)
      : { figure, value: `${tflops(gflops)} (${variant})` };
  };
  const summary = own.analysis.verdicts[0]?.summary ?? 'no verdict';
  return [
    torchRow(peer),
    overCublas('f16 matrix roof, over cuBLAS f16 at 4096³', 'compute/matrix-f16', 0.87),
    {
      figure: 'int8 matrix roof',
      value: tflops(caseOf(device, 'compute/matrix-int8')?.gflops).replace('FLOP', 'OP'),
    },
    overCublas('f16 matmul 4096³ with f32 sums, over the same', 'matmul/f16', 0.4),
    atLeast('Prefill products measured', prefill.analysis.quant.length, 5, String),
    ...prefill.analysis.quant.map(prefillRow),
    noneOf('Matrix variants missing or wrong at sizes that fit no tile', [
      ...uncheckedIn(device, ['matmul/f16-ragged']),
      ...uncheckedIn(ragged, idsOf(formats, RAGGED)),
      ...uncheckedIn(shallow, idsOf(small, RAGGED_DEPTH)),
    ]),
    {
      figure: "A user's kernel",
      value: summary,
      target: 'judged against the matrix-f16 roof',
      met: summary.includes('matrix-f16 roof'),
    },
    noneOf('Runs unfinished or wrong', faultsOf(...Object.values(reports))),
  ];
}
