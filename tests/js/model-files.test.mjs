// Model headers from disk, Blobs and a loopback server. None of this needs a browser.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { inspectModel } from '../../dist/index.js';
import { LLAMA_8B, TINY, gguf, llama } from './gguf.mjs';
import { cli, scratch } from './harness.mjs';
import { serveModels } from './model-server.mjs';

const FIXTURE = 'tests/fixtures/gguf/smollm2-135m-q4_k_m-header';
const EXPECTED = JSON.parse(readFileSync(`${FIXTURE}.json`, 'utf8'));
const real = { header: gunzipSync(readFileSync(`${FIXTURE}.gguf.gz`)), fileBytes: EXPECTED.fileBytes };
const large = gguf(...llama(LLAMA_8B, 'Q8_0'));
const [metadata, tensors] = llama(TINY, 'Q4_0');
const shards = [[], tensors.slice(0, 5), tensors.slice(5)].map((own, index) =>
  gguf(
    {
      ...(index === 0 && metadata),
      'split.no': index,
      'split.count': 3,
      'split.tensors.count': tensors.length,
    },
    own,
  ),
);
const shardName = (stem, index) => `${stem}-0000${index + 1}-of-00003.gguf`;
const whole = (content) => ({ header: Buffer.from(content), fileBytes: content.length });

const server = await serveModels({
  'real.gguf': real,
  'large model.gguf': large,
  'cut.gguf': whole(real.header.subarray(0, 1_200_000)),
  'page.gguf': whole('<!DOCTYPE html><html><body>Sign in</body></html>'),
  'pointer.gguf': whole('version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n'),
  'empty.gguf': whole(''),
  ...Object.fromEntries(shards.map((shard, index) => [shardName('all', index), shard])),
  [shardName('some', 0)]: shards[0],
  [shardName('some', 1)]: shards[1],
});
after(server.close);
const path = scratch();

function save(name, { header, fileBytes }) {
  writeFileSync(path(name), header);
  truncateSync(path(name), fileBytes);
  return path(name);
}
const modelOf = async (...args) => (await inspectModel(...args)).analysis.models[0];
const figures = ({ fileBytes, tensorCount, weightBytes, bytesByType }) => ({
  fileBytes,
  tensorCount,
  weightBytes,
  bytesByType,
});
const refused = (input, message, code = 'bad-file', options = {}) =>
  assert.rejects(inspectModel(input, options), { code, message });

test("the real header gives its file's figures from every kind of source", async () => {
  const file = save('real.gguf', real);
  const urls = ['ranged', 'whole', 'sizeless', 'moved'].map((manner) => server.url(manner, 'real.gguf'));
  for (const source of [file, pathToFileURL(file), new Blob([real.header]), new URL(urls[0]), ...urls])
    assert.deepEqual(figures(await modelOf(source)), EXPECTED, String(source));
});

test('a file over 4 GiB is sized from its header, and little more is fetched', async () => {
  assert.ok(large.fileBytes > 2 ** 32);
  assert.equal((await modelOf(save('large.gguf', large))).fileBytes, large.fileBytes);
  const ranged = await modelOf(server.url('ranged', 'large model.gguf'));
  assert.deepEqual([ranged.name, ranged.fileBytes], ['large model.gguf', large.fileBytes]);
  assert.equal(server.requests.at(-1).range, 'bytes=0-1048575');

  assert.equal((await modelOf(server.url('whole', 'large model.gguf'))).weightBytes, ranged.weightBytes);
  // What was sent beyond the header is what the sockets' buffers held.
  assert.ok((await server.requests.at(-1).sent) < 2 ** 26);
});

test('a Hugging Face page link is read from its download link', async ({ mock }) => {
  const { fetch } = globalThis;
  const local = mock.method(globalThis, 'fetch', (_, init) =>
    fetch(server.url('ranged', 'large model.gguf'), init),
  );
  await inspectModel('https://huggingface.co/owner/repo/blob/main/blob/a.gguf?download=true');
  assert.equal(
    String(local.mock.calls[0].arguments[0]),
    'https://huggingface.co/owner/repo/resolve/main/blob/a.gguf?download=true',
  );
});

test('any shard brings in the others, and a missing one is named', async () => {
  const expected = (await modelOf(new Blob([gguf(metadata, tensors).header]))).bytesByRole;
  const files = shards.map((shard, index) => save(shardName('all', index), shard));
  const blobs = shards.map(({ header }) => new Blob([header]));
  for (const input of [server.url('ranged', shardName('all', 1)), files[2], files, blobs.toReversed()]) {
    const { models } = (await inspectModel(input)).analysis;
    assert.deepEqual(
      models.map(({ bytesByRole }) => bytesByRole),
      [expected],
    );
  }
  await refused(
    server.url('ranged', shardName('some', 0)),
    /Shard 3 of 3 is missing.*some-00003-of-00003.gguf.*404/,
  );
  await refused([blobs[0], blobs[2]], /shard 2 is missing/);
});

test('models of one name keep to their folders, and a companion file is never chosen', async () => {
  const [a, b] = ['a', 'b'].map((folder) => {
    mkdirSync(path(folder));
    return shards.map((shard, index) => save(`${folder}/${shardName('all', index)}`, shard));
  });
  const projector = save('mmproj.gguf', gguf({ 'general.architecture': 'clip' }, tensors));
  const { models, modelChoice } = (await inspectModel([projector, a[1], b[0]], { memoryBudget: 2 ** 30 }))
    .analysis;
  assert.deepEqual(
    models.map(({ name }) => name),
    ['mmproj.gguf', 'a/all.gguf', 'b/all.gguf'],
  );
  assert.deepEqual(modelChoice.objections, ['it is not a language model', null, null]);
  await assert.rejects(
    inspectModel('http://me:secret@127.0.0.1/m.gguf'),
    ({ message }) => !message.includes('secret'),
  );
});

test('each bad file and each refusal names its cause', async () => {
  for (const [manner, name, cause] of [
    ['ranged', 'page.gguf', /^page.gguf: .*a web page/],
    ['whole', 'pointer.gguf', /Git LFS pointer/],
    ['ranged', 'cut.gguf', /cut off/],
    ['sizeless', 'cut.gguf', /cut off/],
    ['ranged', 'empty.gguf', /is empty/],
    ['ranged', 'absent.gguf', /no such file \(404\)/],
    ['gated', 'real.gguf', /refused access \(401\)/],
    ['broken', 'real.gguf', /connection broke/],
    ['misplaced', 'real.gguf', /another part of the file/],
  ])
    await refused(server.url(manner, name), cause);
  const versioned = (...bytes) =>
    new Blob([Buffer.from('GGUF'), Uint8Array.from(bytes), large.header.subarray(8)]);
  await refused(versioned(1, 0, 0, 0), /version 1/);
  await refused(versioned(0, 0, 0, 3), /big-endian/);
  await refused(path('absent.gguf'), /no such file/);
  await refused(path(), /is a folder/);
  for (const input of [undefined, 7, '', [], new Uint8Array(4), 'ftp://127.0.0.1/a.gguf', 'http://'])
    await refused(input, /model|URL/, 'bad-input');
  await refused(path('absent.gguf'), /unknown field `contxt`/, 'bad-input', { contxt: 1 });
});

test('headers open a gated file, and a signal ends a stalled read', async () => {
  const headers = { Authorization: 'Bearer open' };
  assert.equal((await modelOf(server.url('gated', 'real.gguf'), { headers })).tensorCount, 272);
  await refused(server.url('stalled', 'real.gguf'), /cancelled/, 'cancelled', {
    signal: AbortSignal.timeout(100),
  });
});

test('--inspect chooses among files, and saves what show opens', async () => {
  const files = [server.url('ranged', 'large model.gguf'), server.url('whole', 'real.gguf')];
  const flags = ['--inspect', '--context', '2048', '--kv-type', 'f32', '--memory', '1 GiB'];
  const { status, stdout, stderr } = await cli(['model', ...files, ...flags, '--out', path('models.json')]);
  assert.equal(status, 0, stderr);
  assert.match(stdout, /real.gguf is the best that fits in 1 GiB/);
  assert.match(stdout, /Browsers do not tell how much GPU memory is free/);
  const { models, modelChoice } = JSON.parse(readFileSync(path('models.json'), 'utf8')).analysis;
  assert.deepEqual([modelChoice.input, models[1].kvCacheBytes], [1, 30 * 3 * 128 * 4 * 2048]);
  assert.equal((await cli(['show', path('models.json')])).stdout, stdout);
});

test("the command refuses bad input with status 2, and a file's text cannot steer the terminal", async () => {
  const file = save('names.gguf', gguf({ ...metadata, 'general.name': 'a\x1b[2Jb' }, tensors));
  assert.match((await cli(['model', file, '--inspect'])).stdout, /Name +a \[2Jb/);
  for (const [args, cause] of [
    [[server.url('ranged', 'absent.gguf')], /404/],
    [[file, '--memory', '6'], /with its unit/],
    [[file, '--context', '0'], /from 1 to/],
    [[file, '--inspect', '--min-speed', '5'], /cannot be used with/],
  ]) {
    const { status, stdout, stderr } = await cli(['model', ...args]);
    assert.deepEqual([status, stdout], [2, '']);
    assert.match(stderr, cause);
  }
});
