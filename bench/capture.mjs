// What a capture costs an app, and whether its times agree with the workbench's.
import { atMost, median, percent, ratio } from './rows.mjs';

/** On a large GPU a product takes about half a millisecond, and the long one about five. */
const ON_GPU = { side: 2048, longSide: 4096, products: 16, roundMs: 400, rounds: 9 };
const ON_SOFTWARE = { side: 64, longSide: 128, products: 2, roundMs: 50, rounds: 2 };

/**
 * Runs in a page of its own. Starts TensorFlow.js, captured or not, and leaves `round` and `finish` behind.
 * A step is a chain of products and a readback of one value, as in a model's forward pass.
 */
async function start(options, side, products) {
  const { startCapture, exportDispatch } = await import('/dist/capture.js');
  const capture = options && startCapture(options);
  const tf = await (await import('/tests/fixtures/capture/libraries.js')).loadTensorFlow();
  // Each row of the weights adds up to about 1, so that the values stay finite.
  const [x, weights] = [1, 2 / side].map((most) => tf.randomUniform([side, side], 0, most, 'float32', 1));
  const step = async () => {
    const corner = tf.tidy(() => {
      let y = x;
      for (let product = 0; product < products; product++) y = tf.matMul(y, weights);
      return tf.slice(y, [0, 0], [1, 1]);
    });
    const [value] = await corner.data();
    corner.dispose();
    return value;
  };
  globalThis.round = async (ms) => {
    const started = performance.now();
    let [steps, value] = [0];
    for (; performance.now() - started < ms; steps++) value = await step();
    return { ms: (performance.now() - started) / steps, value };
  };
  globalThis.finish = async () => {
    const report = await capture.stop();
    const kernel = report.analysis.capture.kernels.toSorted((a, b) => b.launchCount - a.launchCount)[0];
    return { report, kernel, spec: await exportDispatch(report, kernel.dispatches[0].id) };
  };
}

async function profile(spec) {
  const profiler = await (await import('/dist/index.js')).createProfiler();
  return profiler.profileKernel(spec).finally(() => profiler.dispose());
}

const milliseconds = (ns) => `${(ns / 1e6).toFixed(3)} ms`;

export async function run({ withPackage, keep }) {
  // The stock browser's clock is the one that an app's visitors have.
  return withPackage({ stock: true }, async (first) => {
    const software = await first.evaluate(
      async () => (await navigator.gpu.requestAdapter()).info.isFallbackAdapter,
    );
    const { side, longSide, products, roundMs, rounds } = software ? ON_SOFTWARE : ON_GPU;
    const app = async (options, ...sizes) => {
      const page = await first.browser().newPage();
      await page.goto(first.url());
      await page.evaluate(start, options, ...sizes);
      const round = async (ms) => (
        await page.bringToFront(),
        page.evaluate((ms) => globalThis.round(ms), ms)
      );
      await round(roundMs);
      return { page, round, times: [], values: new Set() };
    };

    // The apps take turns, so that a drift in the GPU's clocks reaches them alike.
    const apps = [];
    for (const options of [null, {}, { detailed: true }]) apps.push(await app(options, side, products));
    for (let turn = 0; turn < rounds * apps.length; turn++) {
      const each = apps[(turn + Math.floor(turn / apps.length)) % apps.length];
      const { ms, value } = await each.round(roundMs);
      each.times.push(ms);
      each.values.add(value);
    }
    if (new Set(apps.flatMap(({ values }) => [...values])).size !== 1) throw new Error('The outputs differ.');
    if (!Number.isFinite([...apps[0].values][0])) throw new Error('The outputs are not finite.');
    const [plain, byPass, detailed] = apps;
    const slowdown = ({ times }) => median(times.map((ms, at) => ms / plain.times[at])) - 1;
    const steps = ({ times }) =>
      `${median(times).toFixed(2)} ms a step, from ${Math.min(...times).toFixed(2)} to ${Math.max(...times).toFixed(2)}`;
    const { report } = await byPass.page.evaluate(() => globalThis.finish());
    if (!(report.analysis.capture.dispatchCount > 0)) throw new Error('The capture recorded no dispatch.');
    await Promise.all(apps.map(({ page }) => page.close()));

    const long = await app({ detailed: true }, longSide, products);
    await long.round(5 * roundMs);
    const { kernel, spec, report: captured } = await long.page.evaluate(() => globalThis.finish());
    const profiled = await long.page.evaluate(profile, spec);
    keep('capture.json', JSON.stringify(captured));
    keep('capture-kernel.json', JSON.stringify(profiled));
    const cases = profiled.analysis.cases.filter(({ id }) => id.startsWith('kernel/'));
    // The app reuses its matrices, as the warm case does.
    const warmNs = cases.find(({ id }) => id.endsWith('/warm')).time.medianNs;
    const { averageTimeNs, leastTimeNs, greatestTimeNs, launchCount } = kernel.stats;
    return [
      { figure: `TensorFlow.js, ${products} products of ${side}³ and a readback`, value: steps(plain) },
      atMost('Slowdown by default', slowdown(byPass), 0.05, percent, steps(byPass)),
      {
        figure: 'Slowdown in the detailed mode',
        value: `${percent(slowdown(detailed))} (${steps(detailed)})`,
      },
      { figure: 'Clock step', value: `${report.clock.stepNs} ns` },
      {
        figure: 'Warnings',
        value: [...report.warnings, ...captured.warnings].map(({ code }) => code).join(', ') || 'none',
      },
      atMost(
        `A ${longSide}³ product in the detailed mode, against its export`,
        Math.abs(ratio(averageTimeNs, warmNs) - 1),
        0.05,
        percent,
        `${milliseconds(averageTimeNs)} over ${launchCount} launches, from ${milliseconds(leastTimeNs)} to ${milliseconds(greatestTimeNs)}; ` +
          cases.map(({ id, time }) => `${id.split('/').at(-1)} ${milliseconds(time.medianNs)}`).join(', '),
      ),
    ];
  });
}
