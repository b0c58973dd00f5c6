// Decisions: false alarms, small regressions, routing against really doing the job, and the speed of comparing.
import { readFileSync } from 'node:fs';
import { compare } from '../dist/index.js';
import { atLeast, atMost, percent, seconds } from './rows.mjs';

const THRESHOLD = 0.01;

/** A long chain of arithmetic. Its length is a uniform, so that more work is the same code run for longer. */
const kernel = (rounds, count) => ({
  name: 'chain',
  source: `
    @group(0) @binding(1) var<uniform> rounds: u32;
    @group(0) @binding(0) var<storage, read_write> values: array<f32>;
    @compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) {
      let first = values[id.x];
      var value = first;
      for (var round = 0u; round < rounds; round++) { value = fract(fma(value, 1.37, first)); }
      values[id.x] = value;
    }`,
  params: { N: count, ROUNDS: rounds },
  workgroups: ['N / 256'],
  bindings: { values: { length: 'N' }, rounds: { value: 'ROUNDS' } },
  flops: '3 * N * ROUNDS',
  bytes: '8 * N',
});

/** Runs in the page. */
async function against(head, base, threshold, count) {
  globalThis.profiler ??= await (await import('/dist/index.js')).createProfiler();
  // Its data is too little for the caches to matter, and one cache state takes half the time.
  const options = { against: base, threshold, only: 'warm' };
  const comparisons = [];
  while (comparisons.length < count)
    comparisons.push((await globalThis.profiler.profileKernel(head, options)).analysis.against);
  return comparisons;
}

/** Runs in the page. Each job's route, and what each side really took. */
async function routes(jobs) {
  const { createProfiler, route } = await import('/dist/index.js');
  const profiler = await createProfiler();
  const report = await profiler.profileDevice();
  profiler.dispose();
  const time = await (await import('/bench/both-sides.js')).openSides();
  const results = [];
  for (const { kind, size, data } of jobs) {
    const job =
      kind === 'matmul' ? { kind, data, dimensions: [size, size, size] } : { kind, data, elements: size };
    results.push({ kind, size, data, route: await route(report, job), real: await time(kind, size, data) });
  }
  return { report, results };
}

function jobsFor(software) {
  const lengths = software ? [2 ** 10, 2 ** 16] : [10, 13, 16, 18, 20, 22].map((power) => 2 ** power);
  const sides = software ? [16, 64] : [16, 32, 64, 128, 192, 256, 384, 512, 768];
  const sizes = { elementwise: lengths, reduction: lengths, matmul: sides };
  return Object.entries(sizes).flatMap(([kind, all]) =>
    ['cpu', 'gpu'].flatMap((data) => all.map((size) => ({ kind, size, data }))),
  );
}

/** A size is the elements in one array, also for a matmul. */
function isFarFromCrossover({ kind, size, route: { crossover } }) {
  if (!crossover) return true;
  const over = kind === 'matmul' ? (size / crossover.dimensions[0]) ** 2 : size / crossover.elements;
  return over > 2 || over < 0.5;
}

function routingRows(results) {
  const right = ({ route, real }) => route.target === (real.gpu < real.cpu ? 'gpu' : 'cpu');
  const ms = (value) => Number(value?.toPrecision(3));
  const line = (each) => {
    const { kind, size, data, route, real } = each;
    const sides = ['gpu', 'cpu'].map(
      (side) => `${side} ${ms(real[side])} ms (estimated ${ms(route[side]?.totalNs / 1e6)})`,
    );
    const mark = right(each) ? '' : isFarFromCrossover(each) ? ', WRONG' : ', wrong near the crossover';
    return {
      figure: `${kind} of ${size}, data on the ${data}`,
      value: `${route.target}, ${route.reason}${mark}; ${sides.join(', ')}; crossover ${Object.values(route.crossover ?? ['none'])}`,
    };
  };
  const far = results.filter(isFarFromCrossover);
  const missed = far.filter((each) => !right(each)).length;
  return [
    atMost('Wrong routes, over twice or under half the crossover', missed, 0, String, `of ${far.length}`),
    ...results.map(line),
  ];
}

function describe(comparisons) {
  const results = comparisons.flatMap(({ results }) => results);
  const range = (values) => `${percent(Math.min(...values))} to ${percent(Math.max(...values))}`;
  const changes = range(results.map(({ ratio }) => ratio - 1));
  const margins = range(results.map(({ ratio, interval }) => interval[1] / ratio - 1));
  const unclear = results.filter(({ verdict }) => verdict === 'unclear').length;
  return `of ${comparisons.length}; changes ${changes}, margins ${margins}, ${unclear} of ${results.length} unclear`;
}

/** Of a real GPU's `full` report. The first call also loads the engine. */
async function comparingRow() {
  const report = JSON.parse(readFileSync('www/example.json', 'utf8'));
  const times = [];
  while (times.length < 5) {
    const began = performance.now();
    await compare(report, { ...report, createdAt: report.createdAt + 1 });
    times.push(Math.round(performance.now() - began));
  }
  const detail = `${report.measurements.length} cases; calls took ${times.join(', ')} ms`;
  return atMost('Comparing two full reports', Math.max(...times), 200, (ms) => `${ms} ms`, detail);
}

export function run({ withPackage, keep }) {
  return withPackage({ stock: true }, async (page) => {
    const software = await page.evaluate(
      async () => (await navigator.gpu.requestAdapter()).info.isFallbackAdapter,
    );
    const { report, results } = await page.evaluate(routes, jobsFor(software));
    keep('routing.json', JSON.stringify({ report, results }));
    // Sizes are small on a software adapter, where this only shows that the benchmark runs.
    const [count, repeats] = software ? [2 ** 10, 1] : [2 ** 20, 20];

    const [base, began] = [kernel(2000, count), performance.now()];
    const more = await page.evaluate(against, kernel(2060, count), base, THRESHOLD, repeats);
    const same = await page.evaluate(against, base, base, THRESHOLD, 5 * repeats);
    const took = performance.now() - began;
    keep('comparisons.json', JSON.stringify({ same, more }));
    const alarms = same.filter(({ results }) =>
      results.some(({ verdict }) => ['faster', 'slower'].includes(verdict)),
    );
    const found = more.filter(({ results }) => results.some(({ verdict }) => verdict === 'slower'));
    return [
      { figure: 'Clock step', value: `${report.clock.stepNs} ns` },
      atMost('Alarms for a kernel against itself', alarms.length, 1, String, describe(same)),
      atLeast('3% more work found', found.length, 19, String, describe(more)),
      { figure: 'One comparison of two kernels', value: seconds(took / (6 * repeats)) },
      await comparingRow(),
      ...routingRows(results),
    ];
  });
}
