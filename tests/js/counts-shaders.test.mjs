// Counting on shaders that were not written for it: the examples, random programs, and what libraries generate.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { after, test } from 'node:test';
import { exportDispatch } from '../../dist/capture.js';
import { randomProgram } from '../fixtures/counts/programs.mjs';
import { captureIn } from './capturing.mjs';
import { assertCounts, counterIn } from './counting.mjs';
import { seeded } from './seeded.mjs';

const [chromium, firefox] = await Promise.all([counterIn('chromium'), counterIn('firefox')]);
after(() => Promise.all([chromium.close(), firefox.close()]));

const NO_FAULT = { races: 0, outOfBounds: 0 };

test('the examples raise no alarm, and do the arithmetic that they declare', async () => {
  const text = (name) => readFileSync(`examples/kernels/${name}`, 'utf8');
  const small = { saxpy: { N: 5003 }, reduction: { N: 40_000 }, blur: { W: 67, H: 35 }, matmul: { N: 64 } };
  for (const file of readdirSync('examples/kernels').filter((name) => name.endsWith('.json'))) {
    const [spec, kind] = [JSON.parse(text(file)), file.split(/[-.]/)[0]];
    const params = { ...spec.params, ...small[kind] };
    const { counts, measurement } = await chromium.profile({
      ...spec,
      params,
      source: text(spec.shader),
      reference: undefined,
    });
    assertCounts(counts, NO_FAULT);
    if (['saxpy', 'matmul'].includes(kind)) assert.equal(counts.flops, measurement.flops, file);
  }
});

for (const [name, browser, seeds] of [
  ['Chromium', chromium, [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]],
  ['Firefox', firefox, [11, 12, 13]],
]) {
  test(`random programs keep their outputs in ${name}, and count what a simulation of them does`, async () => {
    for (const seed of seeds) {
      const { spec, counts } = randomProgram(seeded(seed * 7919));
      assertCounts(await browser.count(spec), counts);
    }
  });
}

/** A spec for each distinct shader that these workloads launch. */
async function specsOf(...workloads) {
  const { inPage, close } = await captureIn('chromium');
  const record = async ({ startCapture }, name) => {
    const capture = startCapture({ detailed: true });
    await (await import('/tests/fixtures/counts/libraries.js'))[name]();
    return capture.stop();
  };
  const specs = new Map();
  try {
    for (const name of workloads) {
      const report = await inPage(record, name);
      assert.ok(report.analysis.capture.kernels.length >= 5, name);
      for (const { dispatches } of report.analysis.capture.kernels) {
        const spec = await exportDispatch(report, dispatches[0].id);
        specs.set(spec.source, spec);
      }
    }
  } finally {
    await close();
  }
  return [...specs.values()];
}

test('95% of the shaders that TensorFlow.js, ONNX Runtime Web and three.js generate are counted', async (context) => {
  const specs = await specsOf('tensorFlow', 'onnx', 'three');
  const missed = [];
  for (const spec of specs) {
    const { counts, warnings } = await chromium.profile(spec);
    missed.push(...warnings.map(({ message }) => message));
    if (counts) assert.ok(counts.footprintWrittenBytes + counts.texelsWritten > 0, spec.name);
  }
  context.diagnostic(`${specs.length - missed.length} of ${specs.length} were counted. ${missed.join(' ')}`);
  assert.ok(specs.length >= 40 && missed.length <= 0.05 * specs.length);
});
