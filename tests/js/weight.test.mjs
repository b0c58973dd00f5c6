// What a visitor downloads for a first `profileDevice`.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { BLANK } from '../../build/drive.mjs';
import { launch, serve } from './harness.mjs';

const MOST_GZIPPED_BYTES = 350_000;

test('a first profileDevice loads at most 350 KB gzipped', async (context) => {
  const [browser, { url, close }] = await Promise.all([launch(), serve('dist')]);
  context.after(() => browser.close().finally(close));
  const page = await browser.newPage();
  await page.goto(url + BLANK);
  const fetched = [];
  page.on('request', (request) => fetched.push(request.url()));

  const complete = await page.evaluate(async () => {
    const { createProfiler } = await import('./index.js');
    return (await (await createProfiler()).profileDevice({ onProgress() {} })).complete;
  });
  assert.equal(complete, true);
  assert.deepEqual(
    fetched.filter((address) => !address.startsWith(url)),
    [],
  );

  const names = fetched.map((address) => address.slice(url.length));
  assert.deepEqual(
    names.filter((name) => name.endsWith('.wasm')),
    ['ridgepoint_device_bg.wasm'],
  );
  // zlib's default level, as servers commonly use.
  const sizes = names.map((name) => gzipSync(readFileSync(`dist/${name}`)).length);
  const total = sizes.reduce((sum, size) => sum + size);
  const account = `${total} bytes: ${names.map((name, index) => `${name} ${sizes[index]}`).join(', ')}`;
  context.diagnostic(account);
  assert.ok(total <= MOST_GZIPPED_BYTES, account);
});
