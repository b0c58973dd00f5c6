// The device profile: how soon it comes, how high its roofs are, and how well it repeats.
import { torchRow } from './rival-rows.mjs';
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
  unlessLeftOut,
} from './rows.mjs';

/** A product that takes about 5 µs on a large GPU: a thirteenth of the stock clock's step. */
const SHORT_KERNEL = { formats: ['F16'], dimensions: [1536, 1, 2560], only: 'F16' };

/** Runs in the page. Times count from before the package is fetched. */
async function profile(method, options) {
  const started = performance.now();
  const profiler = await (await import('/dist/index.js')).createProfiler();
  let firstRoofMs;
  const steps = [];
  const onProgress = ({ report, label }) => {
    if (report.analysis.roofline) firstRoofMs ??= performance.now() - started;
    steps.push(`${label} ${Math.round(performance.now() - started)}`);
  };
  const report = await profiler[method]({ ...options, onProgress });
  const ms = performance.now() - started;
  profiler.dispose();
  return { report, ms, firstRoofMs, steps };
}

export async function run({ withPackage, torch, keep }) {
  const shortTime = async (page) =>
    (await page.evaluate(profile, 'profileQuant', SHORT_KERNEL)).report.analysis.quant[0].wallTimeUs;
  const { quick, repeats, rounded } = await withPackage({ stock: true }, async (page) => {
    const quick = await page.evaluate(profile, 'profileDevice', { preset: 'quick' });
    const repeats = [quick.report.analysis.roofline];
    while (repeats.length < 5) {
      repeats.push(
        (await page.evaluate(profile, 'profileDevice', { only: 'bandwidth/read,compute/f32' })).report
          .analysis.roofline,
      );
    }
    return { quick, repeats, rounded: await shortTime(page) };
  });
  // With the browser's flag, `full` also measures the matrix units, and so takes longest.
  const full = await withPackage({}, (page) => page.evaluate(profile, 'profileDevice', { preset: 'full' }));
  const unrounded = await withPackage({}, shortTime);
  keep('full.json', JSON.stringify(full.report));

  const peer = torch();
  const [read, copy, fma, matmul] = ['bandwidth/read', 'bandwidth/copy', 'compute/f32', 'matmul/f32'].map(
    (id) => caseOf(full.report, id) ?? {},
  );
  const gbps = (ours, theirs) => `${ours.gbps?.toFixed(0)} against ${theirs?.toFixed(0)} GB/s`;
  const tflops = (ours, theirs) =>
    `${(ours.gflops / 1000).toFixed(1)} against ${(theirs / 1000).toFixed(1)} TFLOP/s`;
  const roofsOf = (name) => repeats.map((roofs) => positive(roofs?.[name]));
  const range = (name) => Math.max(...roofsOf(name)) / Math.min(...roofsOf(name)) - 1;
  const fine = (share) => `${(share * 100).toFixed(2)}%`;
  const againstTorch = [
    atLeast("Read, over PyTorch's", ratio(read.gbps, peer.readGbps), 1, percent, gbps(read, peer.readGbps)),
    atMost(
      "Read, over the memory bus's limit",
      ratio(read.gbps, peer.limitGbps),
      1,
      percent,
      gbps(read, peer.limitGbps),
    ),
    atLeast(
      "Copy, over PyTorch's",
      ratio(copy.gbps, peer.copyGbps),
      0.97,
      percent,
      gbps(copy, peer.copyGbps),
    ),
    atLeast(
      "f32 FMA, over the card's limit",
      ratio(fma.gflops, peer.limitGflops),
      0.96,
      percent,
      tflops(fma, peer.limitGflops),
    ),
    atLeast(
      'f32 matmul 4096³, over cuBLAS without TF32',
      ratio(matmul.gflops, peer.matmulGflops),
      0.88,
      percent,
      tflops(matmul, peer.matmulGflops),
    ),
  ];
  return [
    { figure: 'Clock step', value: `${quick.report.clock.stepNs} ns` },
    noneOf('Runs unfinished or wrong', faultsOf(quick.report, full.report)),
    atMost('First roofline', quick.firstRoofMs, 3000, seconds),
    atMost('`quick`', quick.ms, 10_000, seconds),
    atMost('`full`', full.ms, 60_000, seconds),
    atMost(
      'GPU memory in `full`',
      positive(full.report.peakGpuBytes) / 2 ** 30,
      2.5,
      (gib) => `${gib.toFixed(2)} GiB`,
    ),
    torchRow(peer),
    ...againstTorch.map((row) => unlessLeftOut(peer.leftOutBy, row)),
    atMost(
      'A short kernel, stock clock against unrounded',
      Math.abs(ratio(rounded, unrounded) - 1),
      0.02,
      fine,
      `${rounded.toFixed(2)} against ${unrounded.toFixed(2)} µs`,
    ),
    atMost('Range of five read roofs', range('peakMemoryBandwidthGbps'), 0.01, fine),
    atMost('Range of five f32 roofs', range('peakComputeGflops'), 0.01, fine),
    { figure: 'When each step of `quick` began, in ms', value: quick.steps.join('; ') },
  ];
}
