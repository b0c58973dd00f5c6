// Values as they cross between JavaScript and the engine, and files that the last release saved.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { check, compare, exportReport, readReport, route, summarize } from '../../dist/index.js';
import { cli } from './harness.mjs';

const text = (kind) => readFileSync(`tests/fixtures/reports/format-1-${kind}.json`, 'utf8');
const device = await readReport(text('device'));

test('a report is what parsing its JSON gives, with no f32 widened and no Map', async () => {
  for (const kind of ['device', 'kernel', 'tune', 'model', 'capture']) {
    const report = await readReport(text(kind));
    assert.deepEqual(report, JSON.parse(await exportReport(report, 'json')), kind);
  }
});

test('an integer above 2^53 crosses both ways', async () => {
  const report = await readReport(
    text('device').replace(/"peakGpuBytes":\d+/, '"peakGpuBytes":9223372036854775808'),
  );
  assert.equal(report.peakGpuBytes, 2 ** 63);
  assert.equal(JSON.parse(await exportReport(report, 'json')).peakGpuBytes, 2 ** 63);
});

test('an error has its field, and in a text its position', async () => {
  const cycle = {};
  cycle.bounds = [cycle];
  const damaged = { ...device, measurements: [{ ...device.measurements[0], flops: 'many' }] };
  for (const [call, code, field, words] of [
    [() => compare(device, device, { treshold: 0.1 }), 'bad-input', 'treshold', /Use threshold/],
    [() => compare(device, device, { threshold: NaN }), 'bad-input', 'threshold', /is NaN/],
    [() => compare(device, device, { threshold: 5 }), 'bad-input', 'threshold', /share from 0 to 1/],
    [() => route(device, { kind: 'matmul', dimensions: [1, 1.5, 1] }), 'bad-input', 'dimensions[1]', /1\.5/],
    [() => route(device, { kind: 'reduction', elements: 5n }), 'bad-input', 'elements', /BigInt/],
    [
      () => check(device, { bounds: [{ id: 'a', maxTime: 1 }] }),
      'bad-input',
      'bounds[0].maxTime',
      /maxTimeNs/,
    ],
    [() => summarize(damaged), 'bad-report', 'measurements[0].flops', /damaged/],
  ])
    await assert.rejects(call, { code, field, message: words });
  await assert.rejects(check(device, cycle), { code: 'bad-input', message: /holds itself/ });
  await assert.rejects(readReport('{\n  "schemaVersion": 1,,}'), { position: { line: 2, column: 22 } });
});

test('an option that is undefined is not given', async () => {
  assert.equal((await compare(device, device, { threshold: undefined })).threshold, 0.05);
});

test('a spec, a contract and a profile that the last release saved still work', async () => {
  const folder = 'tests/fixtures/released';
  const run = await cli(['kernel', `${folder}/saxpy.json`, '--json']);
  const own = JSON.parse(run.stdout).measurements.filter(({ id }) => id.startsWith('kernel/saxpy/'));
  assert.deepEqual([run.status, own[0].check.status], [0, 'passed']);

  const gate = await cli(['check', `${folder}/kernel-report.json`, `${folder}/contract.json`, '--json']);
  assert.deepEqual([gate.status, JSON.parse(gate.stdout).results[0].status], [0, 'met']);

  const env = { ...process.env, RIDGEPOINT_PROFILES: `${folder}/profiles` };
  const loaded = JSON.parse((await cli(['profiles', 'load', 'base: 50%', '--json'], { env })).stdout);
  assert.deepEqual(
    loaded.analysis.quant.map(({ format }) => format),
    ['Q4_K'],
  );
});
