// Routing between CPU and GPU, against really doing each job on both.
import { atLeast, atMost, positive } from './rows.mjs';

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
      (side) =>
        `${side} ${ms(positive(real[side]))} ms (${route[side] ? `estimated ${ms(route[side].totalNs / 1e6)}` : 'no estimate'})`,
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
    // Without this, routes whose crossovers lay near every job would have none that could be wrong.
    atLeast('Jobs over twice or under half the crossover', far.length, results.length / 2, String),
    atMost('Wrong routes, over twice or under half the crossover', missed, 0, String, `of ${far.length}`),
    ...results.map(line),
  ];
}

export function run({ withPackage, keep }) {
  return withPackage({ stock: true }, async (page, software) => {
    const { report, results } = await page.evaluate(routes, jobsFor(software));
    keep('routing.json', JSON.stringify({ report, results }));
    return routingRows(results);
  });
}
