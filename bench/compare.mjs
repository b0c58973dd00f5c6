// Comparisons: false alarms, small regressions, and the speed of comparing.
import { readFileSync } from 'node:fs';
import { compare } from '../dist/index.js';
import { atLeast, atMost, percent, seconds } from './rows.mjs';

const THRESHOLD = 0.01;

/** A long chain of arithmetic. Its length is a uniform, so that more work is the same code run for longer. */
export const kernel = (rounds, count) => ({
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
  let results;
  while (times.length < 5) {
    const began = performance.now();
    ({ results } = await compare(report, { ...report, createdAt: report.createdAt + 1 }));
    times.push(Math.round(performance.now() - began));
  }
  if (results.length === 0) throw new Error('The comparison of two full reports judged no case.');
  const detail = `${report.measurements.length} cases; calls took ${times.join(', ')} ms`;
  return atMost('Comparing two full reports', Math.max(...times), 200, (ms) => `${ms} ms`, detail);
}

export function run({ withPackage, keep }) {
  return withPackage({ stock: true }, async (page, software) => {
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
    // A comparison that judged no case can raise no alarm.
    const judged = same.filter(({ results }) => results.length > 0);
    return [
      atLeast('Comparisons of a kernel with itself that judged a case', judged.length, 100, String),
      atMost('Alarms for a kernel against itself', alarms.length, 1, String, describe(same)),
      atLeast('3% more work found', found.length, 19, String, describe(more)),
      { figure: 'One comparison of two kernels', value: seconds(took / (6 * repeats)) },
      await comparingRow(),
    ];
  });
}
