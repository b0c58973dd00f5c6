// The JSON Schemas of the files that people write, as the package exports them.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { test } from 'node:test';
import Ajv from 'ajv';
import { check, draftContract, draftSpec, readReport } from 'ridgepoint';

const json = (path) => JSON.parse(readFileSync(path, 'utf8'));
const validator = (name) =>
  new Ajv({ validateFormats: false, allowUnionTypes: true }).compile(
    json(new URL(import.meta.resolve(`ridgepoint/${name}.schema.json`))),
  );

test('every example spec and a draft are valid, and a misspelt or mistyped key is not', async () => {
  const valid = validator('kernel');
  const files = readdirSync('examples/kernels').filter((file) => file.endsWith('.json'));
  assert.ok(files.length > 0);
  for (const file of files) assert.ok(valid(json(`examples/kernels/${file}`)), JSON.stringify(valid.errors));
  const draft = await draftSpec(readFileSync('examples/kernels/saxpy.wgsl', 'utf8'), { $schema: 'any' });
  assert.ok(valid(draft), JSON.stringify(valid.errors));
  for (const spec of [{ workgroup: [1] }, { bindings: { x: { output: 1 } } }, { reference: { flops: [] } }])
    assert.equal(valid(spec), false, JSON.stringify(spec));
});

test('a drafted contract is valid with a baseline and a `$schema`, and is still checked', async () => {
  const valid = validator('contract');
  const report = await readReport(readFileSync('tests/fixtures/reports/format-1-kernel.json', 'utf8'));
  const contract = { $schema: 'any', ...(await draftContract(report)) };
  for (const baseline of ['earlier.json', report])
    assert.ok(valid({ ...contract, baseline }), JSON.stringify(valid.errors));
  assert.equal(valid({ bounds: [{ id: '*', maxTime: 1 }] }), false);
  assert.equal(valid({ ...contract, baselines: 'earlier.json' }), false);
  assert.equal((await check(report, contract)).passed, true);
});
