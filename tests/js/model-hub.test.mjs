// Repositories, tokens and links, on loopback servers that stand in for Hugging Face and its file store.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { after, test } from 'node:test';
import { inspectModel } from '../../dist/index.js';
import { TINY, gguf, llama } from './gguf.mjs';
import { cli } from './harness.mjs';

const TOKEN = 'hf_secret';
const whole = ({ header, fileBytes }) => Buffer.concat([header], fileBytes);
const [metadata, tensors] = llama(TINY, 'Q8_0');
const shard = (index, own) => whole(gguf({ ...metadata, 'split.no': index, 'split.count': 2 }, own));
const FILES = {
  'README.md': Buffer.from('A model.'),
  'tiny Q4_0.gguf': whole(gguf(...llama(TINY, 'Q4_0'))),
  'Q8_0/tiny-00001-of-00002.gguf': shard(0, tensors.slice(0, 5)),
  'Q8_0/tiny-00002-of-00002.gguf': shard(1, tensors.slice(5)),
};

async function serve(answer) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.headers);
    answer(new URL(request.url, 'http://x'), request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

const store = await serve(({ pathname }, request, response) => {
  const file = FILES[decodeURIComponent(pathname.slice(1))];
  if (!file) return response.writeHead(404).end();
  const [start, last] = request.headers.range.match(/\d+/g).map(Number);
  const part = file.subarray(start, last + 1);
  response
    .writeHead(206, { 'Content-Range': `bytes ${start}-${start + part.length - 1}/${file.length}` })
    .end(part);
});
const hub = await serve(({ pathname, searchParams }, { headers }, response) => {
  const [, api, name, action, path] = /^(\/api\/models)?\/(\w+\/\w+)\/(\w+)\/main\/?(.*)/.exec(pathname);
  if (name === 'owner/absent') return response.writeHead(404).end();
  if (name === 'owner/gated' && headers.authorization !== `Bearer ${TOKEN}`)
    return response.writeHead(401).end();
  if (!api && action === 'resolve')
    return response.writeHead(302, { Location: `${store.url}/${path}` }).end();
  // The listing comes in pages of two files.
  const paths = Object.keys(FILES).filter((each) => name !== 'owner/empty' && each.startsWith(path));
  const from = Number(searchParams.get('cursor'));
  const next = from + 2 < paths.length && { Link: `<${hub.url}${pathname}?cursor=${from + 2}>; rel="next"` };
  const entries = paths.slice(from, from + 2).map((each) => ({ type: 'file', path: each }));
  response.writeHead(200, { ...next }).end(JSON.stringify(entries));
});
process.env.HF_ENDPOINT = hub.url;
delete process.env.HF_TOKEN;

const names = async (...args) => (await inspectModel(...args)).analysis.models.map(({ name }) => name);
const refused = (input, message, options) => assert.rejects(inspectModel(input, options), { message });

test("a repository's name or link lists its variants, and the choice gives a link", async () => {
  for (const input of ['owner/tiny', `${hub.url}/owner/tiny`, `${hub.url}/owner/tiny/tree/main/`])
    assert.deepEqual(await names(input), ['tiny Q4_0.gguf', 'tiny.gguf']);
  assert.deepEqual(await names(`${hub.url}/owner/tiny/tree/main/Q8_0`), ['tiny.gguf']);
  assert.deepEqual(await names('owner/tiny:q4_0'), ['tiny Q4_0.gguf']);

  const inputs = [new Blob([FILES['tiny Q4_0.gguf']]), 'owner/tiny'];
  const { models, modelChoice } = (await inspectModel(inputs, { memoryBudget: 2 ** 30 })).analysis;
  assert.deepEqual(
    [modelChoice.input, models[modelChoice.model].url, models[0].url],
    [1, `${hub.url}/owner/tiny/resolve/main/Q8_0/tiny-00001-of-00002.gguf`, null],
  );
});

test('a repository that gives nothing says why', async () => {
  await refused('owner/absent', /^owner\/absent: There is no such file.*no such repository/);
  await refused('owner/empty', /holds no GGUF, ONNX or safetensors file/);
  await refused('owner/tiny:Q2', /None of its files has Q2/);
  await refused('owner/gated', /refused access \(401\).*HF_TOKEN/);
  await refused('owner/gated', /^The Hugging Face token must be one word of plain characters.$/, {
    hfToken: 'a\nb',
  });
});

test('a token and a header go only to the host that was named, and into no report', async () => {
  const flags = ['--inspect', '--json', '--header', 'X-Key: other_secret'];
  const gated = await cli(['model', 'owner/gated', ...flags], {
    env: { ...process.env, HF_TOKEN: `${TOKEN}\r\n` },
  });
  assert.equal(gated.status, 0, gated.stderr);
  assert.equal(JSON.parse(gated.stdout).analysis.models.length, 2);
  assert.equal(hub.requests.at(-1)['x-key'], 'other_secret');
  // The store is where the hub redirects to, and here it is also named, as a host that is not the hub.
  const direct = await inspectModel(`${store.url}/tiny%20Q4_0.gguf?signature=third_secret`, {
    hfToken: TOKEN,
  });
  assert.ok(store.requests.length > 3);
  assert.doesNotMatch(JSON.stringify([store.requests, direct, gated]), /secret/);
});

test('a link with no scheme, and a plain http link in a page, get their causes', async ({ mock }) => {
  await refused('huggingface.co/owner/tiny/blob/main/a.gguf', /lacks its scheme: start it with https:\/\//);

  const page = { location: new URL('https://app.test/page/'), isSecureContext: true };
  Object.assign(globalThis, page);
  try {
    mock.method(globalThis, 'fetch', async (url) => {
      if (url.origin !== page.location.origin) throw new TypeError('Failed to fetch');
      return new Response(null, { status: 404 });
    });
    await refused('example.test/a.gguf', /lacks its scheme/);
    await refused('http://example.test/a.gguf', /^(?!.*CORS).*plain http address.*Use an https link/);
    await refused('https://example.test/a.gguf', /CORS/);
  } finally {
    Object.keys(page).forEach((key) => delete globalThis[key]);
  }
});

test('two inputs with one file name are told apart, in errors too', async () => {
  const file = (bytes) => new File([bytes], 'model.gguf');
  const good = file(FILES['tiny Q4_0.gguf']);
  assert.deepEqual(await names([good, good]), ['model.gguf (input 1)', 'model.gguf (input 2)']);
  await refused([good, file('\x89PNG')], /^model.gguf \(input 2\): /);
  await refused(
    [`${store.url}/tiny%20Q4_0.gguf`, `${store.url}/old/tiny%20Q4_0.gguf`],
    /^old\/tiny Q4_0.gguf: /,
  );
});
