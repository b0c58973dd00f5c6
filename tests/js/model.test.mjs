// Model profiles in a browser: by the package, the page, the example and the command line.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { BLANK } from '../../build/drive.mjs';
import { LLAMA_8B, TINY, gguf, llama } from './gguf.mjs';
import { cli, launch, scratch, serve } from './harness.mjs';
import { serveModels } from './model-server.mjs';

const MARKUP = '<img src=x onerror=alert(1)>';
const [metadata, tensors] = llama(TINY, 'Q8_0');
const tiny = gguf({ ...metadata, 'general.name': MARKUP }, tensors);
const [browser, site, models] = await Promise.all([
  launch(),
  serve('.'),
  serveModels({
    'tiny.gguf': tiny,
    'large.gguf': gguf(...llama(LLAMA_8B, 'Q8_0')),
    // Six query heads share each KV head, and no length is a power of two.
    'odd.gguf': gguf(
      {
        ...metadata,
        'llama.attention.head_count': 12,
        'llama.attention.key_length': 40,
        'llama.attention.value_length': 136,
      },
      tensors,
    ),
  }),
]);
after(() => browser.close().finally(() => (site.close(), models.close())));
const path = scratch();

async function opened(context, address) {
  const page = await browser.newPage();
  context.after(() => page.close());
  await page.goto(site.url + address);
  return page;
}
const shows = (page, text) =>
  page.waitForFunction((text) => document.body.innerText.includes(text), { timeout: 120_000 }, text);

test('a profile times every shape, checks every output, and makes its trials', async (context) => {
  const page = await opened(context, BLANK);
  const report = await page.evaluate(
    async (urls) => {
      const profiler = await (await import('/dist/index.js')).createProfiler();
      return profiler.profileModel(urls, { context: 100, trialAllocation: true, trialRun: true });
    },
    ['tiny.gguf', 'odd.gguf'].map((name) => models.url('ranged', name)),
  );
  assert.deepEqual(
    [report.skipped, report.measurements.filter(({ check }) => check.status !== 'passed')],
    [[], []],
  );
  const ids = report.measurements.map(({ id }) => id);
  for (const id of ['Q8_0/128x1x256', 'attention/4x2x64x64/100', 'attention/12x2x40x136/100', '0/token'])
    assert.ok(ids.includes(`model/${id}`), id);
  const [{ decodeTokensPerSec, prefillTokensPerSec, speed, fit }] = report.analysis.models;
  for (const rate of [decodeTokensPerSec, prefillTokensPerSec])
    assert.ok(['ceiling', 'tuned', 'portable'].every((name) => rate[name] > 0));
  // The speeds are clamped under their ceiling, so their order shows nothing. The times behind them are checked instead.
  assert.ok(speed.products.length > 0);
  let productsNs = 0;
  for (const { format, dimensions, count, tunedNs } of speed.products) {
    const { time } = report.analysis.cases.find(({ id }) => id === `model/${format}/${dimensions.join('x')}`);
    assert.ok(
      Math.abs(tunedNs / time.medianNs - 1) < 1e-9,
      `${format} ${dimensions}: ${tunedNs} against ${time.medianNs}`,
    );
    productsNs += count * time.medianNs;
  }
  assert.ok(Math.abs(speed.productsNs / productsNs - 1) < 1e-9);
  assert.deepEqual([speed.scaledShare, fit.allocated, speed.trialRunNs > 0], [0, true, true]);
});

test('the page names a CORS refusal, shows names as text, and recommends a model', async (context) => {
  const page = await opened(context, 'dist/www/#/model');
  const fill = (name, value) =>
    page.$eval(`#view-model [name=${name}]`, (input, value) => (input.value = value), value);
  const inspect = () => page.click('#view-model ::-p-text(Sizes only)');
  await fill('links', models.url('no-cors', 'tiny.gguf'));
  await inspect();
  await shows(page, '(CORS)');

  writeFileSync(path('tiny.gguf'), tiny.header);
  await fill('links', '');
  await (await page.$('#view-model [name=models]')).uploadFile(path('tiny.gguf'));
  await inspect();
  await shows(page, MARKUP);
  assert.deepEqual(await page.$$('#view-model :is(img, .messages *)'), []);

  await fill('links', models.url('whole', 'large.gguf'));
  await fill('memory', '1');
  await page.click('#view-model [type=submit]');
  await shows(page, 'tiny.gguf is the best that fits in 1 GiB');
  await shows(page, "Where a token's time goes");
  await page.click('.model-switch input');
  await shows(page, 'it does NOT fit');
});

test('the page reads a dropped model, and does not call a least speed met by sizes alone', async (context) => {
  const page = await opened(context, 'dist/www/');
  await page.waitForSelector('#view-model');
  await page.evaluate(
    (bytes) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([Uint8Array.from(bytes)], 'Dropped.GGUF'));
      document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true }));
    },
    [...tiny.header],
  );
  await shows(page, 'a language model, in GGUF');
  assert.equal(await page.evaluate(() => location.hash), '#/model');

  await page.$eval('#view-model [name=speed]', (input) => (input.value = '5'));
  await page.click('#view-model ::-p-text(Sizes only)');
  await shows(page, 'Dropped.GGUF is not recommended: its speed was not measured');
});

test('in a browser, a header does not follow a redirect', async (context) => {
  const page = await opened(context, BLANK);
  const before = models.requests.length;
  await page.evaluate(
    async (url) => (await import('/dist/index.js')).inspectModel(url, { headers: { 'X-Key': 'secret' } }),
    models.url('moved', 'tiny.gguf'),
  );
  const sent = models.requests.slice(before).filter(({ range }) => range);
  assert.deepEqual([sent[0].key, sent.at(-1).manner, sent.at(-1).key], ['secret', 'ranged', undefined]);
});

test('the example picks the model that is within its budget', async (context) => {
  const page = await opened(context, 'examples/choose-model/');
  const urls = ['large.gguf', 'tiny.gguf'].map((name) => models.url('ranged', name));
  await page.$eval('[name=links]', (input, value) => (input.value = value), urls.join('\n'));
  await page.$eval('[name=speed]', (input) => (input.value = '0'));
  await page.click('button');
  await shows(page, `Download ${urls[1]}`);
});

test('the command reads past CORS, and prints speeds with their limits', async () => {
  const { status, stdout, stderr } = await cli([
    'model',
    models.url('no-cors', 'tiny.gguf'),
    '--min-speed',
    '0.001',
  ]);
  assert.equal(status, 0, stderr);
  assert.match(stdout, /Decode, 4096 tokens cached( +[\d.]+){3}/);
  assert.match(
    stdout.replace(/\s+/g, ' '),
    /tiny.gguf is not ruled out.*upper bound.*gets to 0.00100 is not known.*An engine may reach less/,
  );
});
