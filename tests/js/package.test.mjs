// The package as a program meets it: in both browsers, and in Node for what needs no GPU.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, describe, test } from 'node:test';
import Ajv from 'ajv';
import * as ridgepoint from 'ridgepoint';
import { BROWSERS, packageIn } from './harness.mjs';

const schema = JSON.parse(
  readFileSync(new URL(import.meta.resolve('ridgepoint/report.schema.json')), 'utf8'),
);
const valid = new Ajv({ validateFormats: false }).compile(schema);

for (const browser of BROWSERS) {
  const { inPage, close } = await packageIn(browser);
  describe(browser, () => {
    after(close);

    test('a quick run fills every core type from checked kernels', async () => {
      const { report, events } = await inPage(async ({ createProfiler }) => {
        const events = [];
        const onProgress = ({ done, total, report }) =>
          events.push([done, total, report.analysis.roofline !== null]);
        return { report: await (await createProfiler()).profileDevice({ onProgress }), events };
      });
      assert.ok(valid(report), JSON.stringify(valid.errors));
      assert.deepEqual([report.schemaVersion, report.complete], [1, true]);
      assert.equal(
        report.warnings.some(({ code }) => code === 'software-adapter'),
        report.environment.software,
      );
      assert.deepEqual(
        report.measurements.filter(({ check }) => check.status !== 'passed'),
        [],
      );
      assert.deepEqual(
        report.skipped.filter(({ id }) => id !== 'compute/f16'),
        [],
      );
      const { roofline, samples, quant, cases } = report.analysis;
      assert.ok(roofline.peakMemoryBandwidthGbps > 0 && roofline.peakComputeGflops > 0);
      assert.equal(Object.keys(samples).length, 6);
      assert.ok(Object.values(samples).every((list) => list.length >= 2));
      assert.deepEqual(
        quant.map(({ kernel }) => kernel),
        ['F32Gemv', 'Q8Gemv', 'Q4kGemv', 'Q5kGemv', 'Q6kGemv', 'Nf4Gemv'],
      );
      assert.ok(cases.find(({ id }) => id === 'matmul/f32').metrics.occupancy > 0);
      assert.equal(events.find(([, , drawn]) => drawn)[0], 2);
      assert.equal(events.at(-1)[0], events.at(-1)[1]);
      assert.deepEqual(await ridgepoint.readReport(JSON.stringify(report)), report);
    });

    test('a quant profile takes the error on the given weights, and splits a 131072-row matrix', async () => {
      const { own, tall } = await inPage(async ({ createProfiler }) => {
        const profiler = await createProfiler();
        const weights = Float32Array.from({ length: 5 * 64 }, (_, index) =>
          index % 32 === 0 ? 127 : (index % 7) + 0.25,
        );
        const own = await profiler.profileQuant({
          formats: ['q8_0', 'BF16'],
          dimensions: [5, 3, 64],
          weights,
          errorBudget: 0,
        });
        // 136 MiB, which is past the default binding.
        return {
          own,
          tall: await profiler.profileQuant({
            formats: ['Q8_0'],
            dimensions: [131072, 1, 1024],
            only: 'Q8_0*1024',
          }),
        };
      });
      assert.deepEqual(
        own.analysis.quant.map(({ format, error }) => [format, error.maxError]),
        [
          ['Q8_0', 0.25],
          ['BF16', 0],
        ],
      );
      assert.equal(own.analysis.recommendations[0].format, 'BF16');
      const { check, launch } = tall.measurements.find(({ id }) => id === 'quant/Q8_0/131072x1x1024');
      assert.equal(check.status, 'passed');
      assert.equal(
        launch.dispatches,
        Math.ceil((136 * 2 ** 20) / tall.environment.limits.maxStorageBufferBindingSize),
      );
      assert.ok(tall.measurements[0].reused);
    });

    test('measureBandwidth gives a rate for any count of bytes', async () => {
      const rate = await inPage(async ({ createProfiler }) =>
        (await createProfiler()).measureBandwidth(3_000_001),
      );
      assert.ok(rate > 0);
    });

    test('bad input is refused with its cause', async () => {
      const errors = await inPage(async ({ createProfiler }) => {
        const profiler = await createProfiler();
        const calls = [
          profiler.profileDevice({ preset: 'fast' }),
          profiler.profileDevice({ prest: 'quick' }),
          profiler.profileDevice(null),
          profiler.profileQuant({ formats: ['Q4_X'] }),
          profiler.profileQuant({ formats: ['Q4_K'], dimensions: [64, 1, 300] }),
          profiler.profileQuant({ dimensions: [64, NaN, 256] }),
          profiler.profileQuant({ weights: new Float32Array([1, Infinity]) }),
          profiler.profileQuant({ weights: [1, 2] }),
          profiler.measureBandwidth(0),
          profiler.measureBandwidth(2 ** 40),
        ];
        return Promise.all(
          calls.map((call) =>
            call.catch((error) => `${error instanceof Error} ${error.code}: ${error.message}`),
          ),
        );
      });
      const causes = [
        /`quick` or `full`/,
        /`prest`/,
        /an object/,
        /Q4_K/,
        /256.*512/,
        /NaN/,
        /Weight 1 is inf/,
        /Float32Array/,
        /above 0/,
        /from 1 byte to/,
      ];
      causes.forEach((cause, index) =>
        assert.match(errors[index], new RegExp(`^true bad-input: .*${cause.source}`)),
      );
    });
  });
}

describe('Node', () => {
  test('every format encodes and decodes', async () => {
    const weights = Float32Array.from({ length: 512 }, (_, index) => Math.sin(index));
    const names = await ridgepoint.formatNames();
    assert.equal(names.length, 19);
    for (const name of names) {
      const decoded = await ridgepoint.dequantize(
        name,
        await ridgepoint.quantize(name.toLowerCase(), weights),
      );
      assert.ok(
        decoded.length === 512 && decoded.every((value, index) => Math.abs(value - weights[index]) < 0.5),
        name,
      );
    }
    assert.equal((await ridgepoint.quantize('Q4_K', weights)).length, 288);
  });

  test('calls reject with a code, and never throw', async () => {
    await assert.rejects(ridgepoint.createProfiler(), { code: 'no-webgpu' });
    await assert.rejects(ridgepoint.readReport('{'), { code: 'bad-report', message: /cut off/ });
    await assert.rejects(ridgepoint.readReport(3), { code: 'bad-input' });
    await assert.rejects(ridgepoint.quantize('Q4_K', new Float32Array(100)), {
      code: 'bad-input',
      message: /256/,
    });
    await assert.rejects(ridgepoint.dequantize('Q4_K', [1]), { code: 'bad-input' });
  });
});
