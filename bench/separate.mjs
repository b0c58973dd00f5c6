// Verdicts across separate runs, as CI makes them. Each run has a browser of its own.
import { readFileSync } from 'node:fs';
import { compare } from '../dist/index.js';
import { kernel as chain } from './compare.mjs';
import { atLeast, atMost, percent, seconds } from './rows.mjs';

/** Eleven runs make 55 pairs. */
const RUNS = 11;
const FEWEST_PAIRS = 50;
/** A 3% slowdown is within the default threshold of 5%, so it is looked for with this one. */
const FINE_THRESHOLD = 0.02;
/** No run starts after this time, so that a slow machine still gives its figures. */
const LAST_START_MS = 125_000;

function example(name, params) {
  const spec = JSON.parse(readFileSync(`examples/kernels/${name}.json`, 'utf8'));
  const source = readFileSync(`examples/kernels/${spec.shader}`, 'utf8');
  return { ...spec, name, source, params: { ...spec.params, ...params }, reference: undefined };
}

/** Runs in the page. */
async function profileEach(specs) {
  const profiler = await (await import('/dist/index.js')).createProfiler();
  const reports = {};
  for (const [name, spec] of Object.entries(specs)) reports[name] = await profiler.profileKernel(spec);
  return JSON.stringify(reports);
}

/** The cases of the user's kernel, in each comparison of one run's `base` with a later run's `head`. */
async function judged(runs, base, head, threshold) {
  const pairs = [];
  for (const [index, earlier] of runs.entries()) {
    for (const later of runs.slice(index + 1)) {
      const { results } = await compare(earlier[base], later[head], { threshold });
      const own = results.filter(({ id }) => id.startsWith('kernel/'));
      if (own.length === 0) throw new Error(`A comparison of ${base} judged no case of the kernel.`);
      pairs.push({ own, all: results });
    }
  }
  return pairs;
}

function shareRow(figure, pairs, verdict) {
  const count = pairs.filter(({ own }) => own.every((each) => each.verdict === verdict)).length;
  const results = pairs.flatMap(({ own }) => own);
  const range = (values) => `${percent(Math.min(...values))} to ${percent(Math.max(...values))}`;
  const changes = range(results.map(({ ratio }) => ratio - 1));
  const margins = range(
    results.map(({ ratio, interval }) => Math.max(interval[1] / ratio, ratio / interval[0]) - 1),
  );
  const detail = `${count} of ${pairs.length}; changes ${changes}, margins ${margins}`;
  return atLeast(figure, count / pairs.length, 0.9, percent, detail);
}

function alarmRow(figure, pairs) {
  const changed = ({ verdict }) => verdict === 'faster' || verdict === 'slower';
  return atMost(figure, pairs.filter(({ all }) => all.some(changed)).length, 1, String);
}

export async function run({ withPackage, keep }) {
  const [runs, began] = [[], performance.now()];
  for (let wanted = RUNS; runs.length < wanted && performance.now() - began < LAST_START_MS;) {
    const text = await withPackage({ stock: false }, (page, software) => {
      // Sizes are small on a software adapter, where this only shows that the benchmark runs.
      const count = software ? 2 ** 10 : 2 ** 20;
      if (software) wanted = 2;
      return page.evaluate(profileEach, {
        saxpy: example('saxpy', { N: count }),
        chain: chain(2000, count),
        longer: chain(2060, count),
        matmul: example('matmul-tiled', software ? { N: 64 } : {}),
      });
    });
    keep(`separate-${runs.push(JSON.parse(text))}.json`, text);
  }
  const rows = [
    { figure: 'One run of four kernels', value: seconds((performance.now() - began) / runs.length) },
    atLeast('Pairs of runs', (runs.length * (runs.length - 1)) / 2, FEWEST_PAIRS, String),
  ];
  for (const [name, threshold] of [['saxpy'], ['matmul'], ['chain'], ['chain', FINE_THRESHOLD]]) {
    const pairs = await judged(runs, name, name, threshold);
    const what = `Unchanged ${name}${threshold ? `, at a threshold of ${percent(threshold)}` : ''}`;
    rows.push(shareRow(`${what}: called the same`, pairs, 'same'), alarmRow(`${what}: alarms`, pairs));
  }
  const slowed = await judged(runs, 'chain', 'longer', FINE_THRESHOLD);
  return [
    ...rows,
    shareRow(`3% more work, at a threshold of ${percent(FINE_THRESHOLD)}: found`, slowed, 'slower'),
  ];
}
