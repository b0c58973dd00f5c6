// Weight formats against the read-only floor, and matmul against the other browser libraries.
import { formatNames } from '../dist/index.js';
import { ours } from './ours.mjs';
import { overBestRival, rivalRow, torchRow } from './rival-rows.mjs';
import {
  atLeast,
  atMost,
  caseOf,
  faultsOf,
  noneOf,
  percent,
  positive,
  ratio,
  seconds,
  times,
  unlessLeftOut,
} from './rows.mjs';

const [M, K] = [4096, 14336];
const SHAPES = [
  [1536, 1536],
  [1536, 8960],
  [8960, 1536],
  [4096, 4096],
  [M, K],
  [5120, 5120],
  [5120, 13824],
  [13824, 5120],
];
/** The most that each format may take, over its floor: its best variant, and its best float variant. */
const LIMITS = { Q8_0: [1.5, 2], Q4_0: [1.5, 2.8], Q4_K: [1.5, 2.8], Q5_K: [1.5, 2.8], Q6_K: [1.5, 2.8] };
const OTHERS = [1.5];

/** Runs in the page. */
async function timeRival(...args) {
  return (await import('/bench/rivals/main.js')).time(...args);
}

async function timeRivals(page, side, flag) {
  const timings = [];
  for (const library of ['ort.min.mjs', 'ort.webgpu.min.mjs', 'tfjs']) {
    const every = (outcome) =>
      (library === 'tfjs' ? ['matmul'] : ['matmul', '4-bit']).map((work) => ({ library, work, ...outcome }));
    if (flag('no-rivals')) {
      timings.push(...every({ leftOutBy: flag('no-rivals') }));
      continue;
    }
    // Each library gets a fresh page of the same browser, since none of them ever releases its device.
    const timed = page
      .reload()
      .then(() => page.evaluate(timeRival, library, side, M, K, flag('no-f16-rivals')));
    timings.push(...(await timed.catch(({ message }) => every({ problem: message }))));
  }
  return timings;
}

export async function run({ withPackage, torch, keep, flag }) {
  const { sweep, tall, prefill, matmul, rivals } = await withPackage({}, async (page) => {
    const quant = (options) => page.evaluate(ours, 'profileQuant', options);
    const sweep = await quant({ shapes: SHAPES.map(([m, k]) => [m, 1, k]) });
    const tall = await quant({ formats: ['Q4_K'], dimensions: [131072, 1, 4096] });
    const prefill = await quant({ formats: ['Q4_K'], dimensions: [M, 512, K] });
    const matmul = await page.evaluate(ours, 'profileDevice', { only: 'matmul/f32' });
    const rivals = await timeRivals(page, matmul.measurements[0].subject.dimensions[0], flag);
    return { sweep, tall, prefill, matmul: caseOf(matmul, 'matmul/f32'), rivals };
  });
  keep('sweep.json', JSON.stringify(sweep));

  const formats = sweep.analysis.quant.filter(({ dimensions }) => dimensions[0] === M && dimensions[2] === K);
  const us = (time) => `${positive(time).toFixed(1)} µs`;
  const tflops = (gflops) => `${(gflops / 1000).toFixed(1)} TFLOP/s`;
  const names = await formatNames();
  const productOf = (name) => formats.find(({ format }) => format === name) ?? {};
  const formatRows = names.flatMap((format) => {
    const { wallTimeUs, floatTimeUs, overFloor, int8Input } = productOf(format);
    const [best, float] = LIMITS[format] ?? OTHERS;
    const floor = ratio(wallTimeUs, overFloor);
    return [
      atMost(
        `${format}, over the floor`,
        positive(overFloor),
        best,
        times,
        `${us(wallTimeUs)} against ${us(floor)}${int8Input ? ', int8 input' : ''}`,
      ),
      ...(float
        ? [
            atMost(
              `${format} in f32 alone, over the floor`,
              ratio(floatTimeUs, floor),
              float,
              times,
              us(floatTimeUs),
            ),
          ]
        : []),
    ];
  });
  const rivalsAt = (work) => rivals.filter((each) => each.work.startsWith(work));
  const peer = torch();
  const prefillGflops = ratio(2 * M * 512 * K, prefill.analysis.quant[0].floatTimeUs * 1000);
  const matmulFlops = matmul.gflops * matmul.time.medianNs;
  const shown = (work) => (ns) => (work.startsWith('matmul') ? tflops(matmulFlops / ns) : us(ns / 1000));
  return [
    ...formatRows,
    ...rivals.map((each) => rivalRow(each, shown(each.work))),
    overBestRival(
      "Q4_0's speed over ONNX Runtime's best 4-bit product",
      productOf('Q4_0').wallTimeUs * 1000,
      rivalsAt('4-bit'),
      1.4,
    ),
    overBestRival(
      "MatMulNBits's speed over ONNX Runtime's, on the same layout",
      productOf('MatMulNBits').wallTimeUs * 1000,
      rivalsAt('4-bit'),
      1.4,
    ),
    atLeast(
      'Q4_K at 131072 × 4096, over the read roof',
      tall.analysis.quant[0].shareOfRoof,
      0.85,
      percent,
      us(tall.analysis.quant[0].wallTimeUs),
    ),
    torchRow(peer),
    unlessLeftOut(
      peer.leftOutBy,
      atLeast(
        'f32 matmul 4096³, over cuBLAS without TF32',
        ratio(matmul.gflops, peer.matmulGflops),
        0.88,
        percent,
        tflops(matmul.gflops),
      ),
    ),
    overBestRival(
      "f32 matmul's speed over the best browser library's",
      matmul.time.medianNs,
      rivalsAt('matmul'),
      1.8,
    ),
    atLeast(
      'Q4_K at N = 512 in f32, over that matmul',
      prefillGflops / matmul.gflops,
      0.7,
      percent,
      tflops(prefillGflops),
    ),
    atMost('Every format on eight shapes', sweep.durationMs, 120_000, seconds),
    atLeast(
      'Products measured in that time',
      sweep.analysis.quant.length,
      names.length * SHAPES.length,
      String,
    ),
    noneOf('Runs unfinished or wrong', faultsOf(sweep, tall, prefill)),
  ];
}
