// Damaged input of each format, through the public calls: it is taken, or refused with a code and a cause.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import * as ridgepoint from 'ridgepoint';
import { TINY, gguf, llama } from './gguf.mjs';
import { packageIn } from './harness.mjs';
import { mutatedBytes, mutatedValue, seeded } from './seeded.mjs';

/** A longer search: `MUTATION_ROUNDS=20 node --test tests/js/mutation.test.mjs`. */
const ROUNDS = Number(process.env.MUTATION_ROUNDS ?? 1);
/** What a panic, or a value that was never checked, leaves in a message. */
const LEAK = /panicked|unreachable|undefined|\[object |is not a function|Cannot read properties/;

const { inPage, close } = await packageIn('chromium');
after(close);

const report = await ridgepoint.readReport(
  readFileSync('tests/fixtures/reports/format-1-device.json', 'utf8'),
);
const outcomeOf = (call) =>
  call.then(
    () => null,
    ({ code, message }) => ({ code, message }),
  );

function drawn(count, make) {
  const chance = seeded(count);
  return Array.from({ length: count * ROUNDS }, (_, index) => make(chance, index));
}

/** An outcome is null for input that was taken. Both kinds must occur, or the damage tests little. */
function assertClear(outcomes, codes) {
  const isClear = ({ code, message }) => codes.includes(code) && /\w \S/.test(message) && !LEAK.test(message);
  assert.deepEqual(
    outcomes
      .flatMap((outcome, index) => (outcome && !isClear(outcome) ? [{ index, ...outcome }] : []))
      .slice(0, 5),
    [],
  );
  assert.deepEqual([outcomes.includes(null), outcomes.some(Boolean)], [true, true]);
}

async function inTurn(inputs, call) {
  const outcomes = [];
  for (const input of inputs) outcomes.push(await outcomeOf(call(input)));
  return outcomes;
}

test('reports, and every use of one that opens', async () => {
  // The analysis is worked out again, so damage to it would go unread.
  const record = { ...report, analysis: undefined };
  const texts = drawn(200, (chance, index) =>
    index % 5
      ? JSON.stringify(mutatedValue(record, chance))
      : String(mutatedBytes(JSON.stringify(record), chance)),
  );
  const opened = [];
  const open = async (text) => opened.push(await ridgepoint.readReport(text));
  assertClear(await inTurn(texts, open), ['bad-report']);

  const { check, compare, draftContract, exportReport, merge, route } = ridgepoint;
  const uses = [
    ...['csv', 'markdown', 'html'].map((format) => (each) => exportReport(each, format)),
    (each) => compare(report, each),
    (each) => merge([report, each]),
    (each) => route(each, { kind: 'matmul', dimensions: [512, 512, 512], data: 'cpu' }),
    async (each) => check(each, await draftContract(each)),
  ];
  const outcomes = await inTurn(opened.keys(), (index) => uses[index % uses.length](opened[index]));
  assertClear([...outcomes, await outcomeOf(compare(report, {}))], ['bad-report', 'bad-input']);
});

test('contracts', async () => {
  const contract = {
    bounds: [
      { id: 'matmul/f32', maxTimeNs: 1e9, minShareOfRoof: 0.01, maxError: 0.1 },
      { id: 'quant/*', maxRegression: 0.05 },
    ],
  };
  const contracts = drawn(150, (chance) => ({ ...mutatedValue(contract, chance), baseline: report }));
  assertClear(await inTurn(contracts, (each) => ridgepoint.check(report, each)), ['bad-input']);
});

test('GGUF headers', async () => {
  const { header, fileBytes } = gguf(...llama(TINY, 'Q4_K_M'));
  const weights = new Blob([new Uint8Array(fileBytes - header.length)]);
  const files = drawn(500, (chance) => new Blob([mutatedBytes(header, chance), weights]));
  const describe = async (file) => ridgepoint.summarize(await ridgepoint.inspectModel(file));
  assertClear(await inTurn(files, describe), ['bad-file']);
});

test('safetensors and GGUF files of weights', async () => {
  const tensors = {
    w: { dtype: 'F32', shape: [4, 32], data_offsets: [0, 512] },
    v: { dtype: 'BF16', shape: [32], data_offsets: [512, 576] },
  };
  const data = Buffer.from(Float32Array.from({ length: 144 }, (_, index) => Math.sin(index)).buffer);
  const safetensors = (entries) => {
    const json = Buffer.from(JSON.stringify(entries));
    return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(json.length)).buffer), json, data]);
  };
  const { header } = gguf({ 'general.architecture': 'llama' }, [['w', [32, 4], 'F32']]);
  const kinds = [
    (chance) => safetensors(mutatedValue(tensors, chance)),
    (chance) => mutatedBytes(safetensors(tensors), chance, 160),
    (chance) => mutatedBytes(Buffer.concat([header, data]), chance, header.length),
  ];
  const files = drawn(300, (chance, index) => [...kinds[index % kinds.length](chance)]);
  const outcomes = await inPage(async ({ createProfiler }, files) => {
    const profiler = await createProfiler();
    const outcomes = [];
    for (const bytes of files) {
      // A run that begins has taken the file.
      const begun = new AbortController();
      const weights = { file: new Blob([Uint8Array.from(bytes)]), tensor: 'w' };
      await profiler
        .profileQuant({ formats: ['Q8_0'], weights, signal: begun.signal, onProgress: () => begun.abort() })
        .catch(({ code, message }) => outcomes.push(code === 'cancelled' ? null : { code, message }));
    }
    return outcomes;
  }, files);
  assert.equal(outcomes.length, files.length);
  assertClear(outcomes, ['bad-file', 'bad-input']);
});

test('kernel specs and their shaders', async () => {
  const [source, text] = ['wgsl', 'json'].map((ending) =>
    readFileSync(`examples/kernels/reduction.${ending}`, 'utf8'),
  );
  const spec = JSON.parse(text);
  Object.assign(spec.params, { N: 4096, WG: 16 });
  const specs = drawn(100, (chance, index) =>
    index % 4
      ? { ...mutatedValue(spec, chance), source }
      : { ...spec, source: String(mutatedBytes(source, chance)) },
  );
  assertClear(await inTurn(specs, (each) => ridgepoint.draftSpec(each.source, each)), ['bad-input']);

  const outcomes = await inPage(async ({ createProfiler }, specs) => {
    const profiler = await createProfiler();
    const outcomes = [];
    for (const spec of specs) {
      // Damage can make a kernel that is sound and large, which is given only a moment.
      const outcome = await profiler
        .profileKernel(spec, { only: 'warm', signal: AbortSignal.timeout(500) })
        .then(
          () => null,
          ({ code, message }) => (code === 'cancelled' ? null : { code, message }),
        );
      outcomes.push(outcome);
    }
    return outcomes;
  }, specs);
  assertClear(outcomes, [
    'bad-input',
    'compile-error',
    'unsupported',
    'gpu-rejected',
    'too-slow',
    'out-of-memory',
  ]);
});
