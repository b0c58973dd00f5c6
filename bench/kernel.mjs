// A user's kernel: how soon a verdict and a sweep come, and whether the matmul examples are placed rightly.
import { readFileSync } from 'node:fs';
import { atLeast, atMost, caseOf, faultsOf, noneOf, percent, ratio, seconds, times } from './rows.mjs';

const text = (name) => readFileSync(`examples/kernels/${name}`, 'utf8');

function example(name, params) {
  const spec = JSON.parse(text(name));
  const reference = spec.reference && example(spec.reference);
  return { ...spec, source: text(spec.shader), params: { ...spec.params, ...params }, reference };
}

/** Runs in the page, on one profiler. */
async function timed(method, spec) {
  globalThis.profiler ??= await (await import('/dist/index.js')).createProfiler();
  const started = performance.now();
  const report = await globalThis.profiler[method](spec);
  return { report, ms: performance.now() - started };
}

export async function run({ withPackage, keep }) {
  const sweep = { X: [4, 8, 16, 32], Y: [4, 8, 16, 32], DEPTH: [1, 2, 4, 8] };
  const runs = await withPackage({ stock: true }, async (page) => {
    const first = await page.evaluate(timed, 'profileKernel', example('saxpy.json'));
    const large = !first.report.environment.software;
    const side = { N: large ? 2048 : 128 };
    return {
      first,
      saxpy: await page.evaluate(timed, 'profileKernel', example('saxpy.json', large && { N: 2 ** 22 })),
      naive: await page.evaluate(timed, 'profileKernel', example('matmul-naive.json', side)),
      tiled: await page.evaluate(timed, 'profileKernel', example('matmul-tiled.json', side)),
      tune: await page.evaluate(timed, 'tune', { ...example('matmul-tiled.json', { N: side.N / 2 }), sweep }),
    };
  });
  for (const [name, { report }] of Object.entries(runs)) keep(`kernel-${name}.json`, JSON.stringify(report));

  const [saxpy, naive, tiled] = [runs.saxpy, runs.naive, runs.tiled].map(({ report }) => {
    const [verdict] = report.analysis.verdicts;
    return { ...verdict, share: caseOf(report, verdict.id).roofline.efficiency / 100 };
  });
  const placed = (figure, { bottleneck, share, advice }, expected) => ({
    figure,
    value: `${bottleneck} bound, ${percent(share)} of the roof (${advice.map(({ code }) => code).join(', ') || 'no advice'})`,
    target: `${expected} bound`,
    met: bottleneck === expected,
  });
  const timedSettings = runs.tune.report.analysis.cases.filter(({ id }) => id.startsWith('tune/'));
  const slowest = Math.max(runs.saxpy.ms, runs.naive.ms, runs.tiled.ms);
  return [
    { figure: 'First verdict, with the roofs', value: seconds(runs.first.ms) },
    atMost('Slowest of three verdicts once the roofs are known', slowest, 2000, seconds),
    atMost('A sweep of 64 settings', runs.tune.ms, 20_000, seconds),
    atLeast('Settings timed in that sweep', timedSettings.length, 64, String),
    noneOf(
      'Runs unfinished or wrong',
      faultsOf(...[runs.saxpy, runs.naive, runs.tiled].map(({ report }) => report)),
    ),
    placed('SAXPY', saxpy, 'memory'),
    placed('Naive matmul 2048³', naive, 'compute'),
    placed('Tiled matmul 2048³', tiled, 'compute'),
    atLeast('Tiled over naive', ratio(tiled.share, naive.share), 2, times),
  ];
}
