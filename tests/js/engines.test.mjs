// Stand-ins in the real wllama and transformers.js, from code, the command line and the page.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { BLANK } from '../../build/drive.mjs';
import { TINY } from './gguf.mjs';
import { cli, launch, scratch, serve } from './harness.mjs';
import { fill, press, says } from './page.mjs';
import { runnableHeader } from './runnable-gguf.mjs';
import { writeTinyDecoder } from './tiny-decoder.mjs';

const at = scratch();
writeFileSync(at('tiny.gguf'), runnableHeader({ ...TINY, layers: 1 }, 'Q4_K_M').header);
/** These keep the runs short. The deadline allows for a software adapter on a busy machine. */
const SHORT = ['--only', 'launch/dispatch', '--engine-timeout', '300', '--json'];

async function engineRun(...args) {
  const { status, stdout, stderr } = await cli(['model', ...args, ...SHORT]);
  assert.ok(stdout, stderr);
  const { analysis, warnings } = JSON.parse(stdout);
  return { status, engine: analysis.models[0].engine, warnings };
}

function assertGenerated({ status, engine }) {
  assert.deepEqual([status, engine.failure], [0, null]);
  for (const figure of ['decodeTokensPerSec', 'prefillTokensPerSec', 'loadMs', 'firstTokenMs'])
    assert.ok(engine[figure] > 0, figure);
}

test('wllama runs a stand-in on the GPU where there is f16, as in Firefox', async () => {
  const run = await engineRun(
    at('tiny.gguf'),
    '--engine',
    'wllama',
    '--browser',
    'firefox',
    '--context',
    '8',
  );
  assertGenerated(run);
  assert.ok(run.engine.onGpu && run.engine.gpuBytes > 2 ** 19);
});

test("a model that wllama cannot load gives llama.cpp's cause, and the exit code 1", async () => {
  const { header } = runnableHeader(TINY, 'Q4_K_M');
  header.write('ffn_xp', header.indexOf('ffn_up'));
  writeFileSync(at('broken.gguf'), header);
  const { status, engine } = await engineRun(at('broken.gguf'), '--engine', 'WLLAMA');
  assert.deepEqual([status, engine.failure.code], [1, 'failed']);
  assert.match(engine.failure.message, /^While loading: .*blk\.0\.ffn_up\.weight/);
});

test('the command ends an engine that blocks its tab, and takes the engine from the current folder', async () => {
  const folder = at('app/node_modules/@wllama/wllama');
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${folder}/index.js`, 'export class Wllama { constructor() { for (;;); } }');
  const args = ['model', at('tiny.gguf'), '--engine', 'wllama', ...SHORT, '--engine-timeout', '1'];
  const { status, stdout } = await cli(args, { cwd: at('app') });
  const { failure } = JSON.parse(stdout).analysis.models[0].engine;
  assert.deepEqual([status, failure.code], [1, 'timed-out']);
  assert.match(failure.message, /blocked its tab/);
});

test('bad engine flags are refused before a browser starts', async () => {
  for (const [flags, cause] of [
    [['--engine', 'steam'], /wllama, transformers/],
    [['--engine', 'wllama', '--inspect'], /cannot be used with/],
    [['--engine-timeout', '5'], /needs --engine/],
  ]) {
    const { status, stderr } = await cli(['model', at('tiny.gguf'), ...flags]);
    assert.deepEqual([status, cause.test(stderr)], [2, true], stderr);
  }
});

test('transformers.js generates with the stand-in of a decoder whose file of data is absent', async () => {
  const run = await engineRun(
    await writeTinyDecoder(at('decoder')),
    '--engine',
    'transformers',
    '--context',
    '16',
  );
  assertGenerated(run);
  assert.equal(run.engine.onGpu, true);
});

/** Downloads a file of Xenova/all-MiniLM-L6-v2 once, into a folder that git ignores. */
async function downloaded(file) {
  const path = `build/models/all-MiniLM-L6-v2/${file}`;
  if (!existsSync(path)) {
    const response = await fetch(`https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main/${file}`);
    assert.equal(response.status, 200, `${file} could not be downloaded.`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.part`, Buffer.from(await response.arrayBuffer()));
    renameSync(`${path}.part`, path);
  }
  return `/${path}`;
}

/** Runs in the page. It profiles the stand-in or the real files, and keeps the last embedding. */
async function embed(paths, useReal) {
  const [{ createProfiler }, { transformersEngine }, library] = await Promise.all(
    [
      '/dist/index.js',
      '/dist/engines.js',
      '/node_modules/@huggingface/transformers/dist/transformers.min.js',
    ].map((path) => import(path)),
  );
  const runtime = '/node_modules/@huggingface/transformers/node_modules/onnxruntime-web/dist/';
  library.env.backends.onnx.wasm.wasmPaths = location.origin + runtime;
  let output;
  const AutoModel = {
    async from_pretrained(...args) {
      const model = await library.AutoModel.from_pretrained(...args);
      const run = async (inputs) => (output = (await model(inputs)).last_hidden_state);
      return Object.assign(run, { dispose: () => model.dispose() });
    },
  };
  const adapter = transformersEngine({ ...library, AutoModel });
  const fileAt = async (path) => new File([await (await fetch(path)).blob()], path.split('/').at(-1));
  const load = async (files, options) =>
    adapter.load(useReal ? await Promise.all(paths.map(fileAt)) : files, options);
  const options = {
    engine: { ...adapter, load },
    context: 4,
    only: 'launch/dispatch',
    engineTimeoutMs: 300_000,
  };
  const report = await (await createProfiler()).profileModel(paths[0], options);
  return { engine: report.analysis.models[0].engine, dims: output?.dims, values: [...(output?.data ?? [])] };
}

test('a real ONNX model and its stand-in do the same work in transformers.js', async (context) => {
  const paths = await Promise.all(['onnx/model_quantized.onnx', 'config.json'].map(downloaded));
  const [browser, { url, close }] = await Promise.all([launch(), serve('.')]);
  context.after(() => browser.close().finally(close));
  const page = await browser.newPage();
  const runs = [];
  for (const useReal of [true, false]) {
    await page.goto(url + BLANK);
    const run = await page.evaluate(embed, paths, useReal);
    const { failure, onGpu, decodeTokensPerSec, prefillTokensPerSec, promptTokens } = run.engine;
    assert.deepEqual(
      [failure, onGpu, decodeTokensPerSec, run.dims],
      [null, true, null, [1, promptTokens, 384]],
    );
    assert.ok(prefillTokensPerSec > 0 && run.values.every(Number.isFinite) && new Set(run.values).size > 300);
    runs.push(run);
  }
  const [real, made] = runs;
  assert.notDeepEqual(made.values.slice(0, 384), real.values.slice(0, 384));
  assert.ok(Math.abs(made.engine.gpuBytes / real.engine.gpuBytes - 1) < 0.05);
});

test('the page runs wllama when its server has it, and otherwise says how to get it', async (context) => {
  const server = spawn(process.execPath, ['dist/cli.js', 'serve', '--port', '0']);
  const [browser, bare] = await Promise.all([launch(), serve('dist/www')]);
  context.after(() => (server.kill(), browser.close().finally(bare.close)));
  const [served] = /http\S+/.exec(await once(server.stdout, 'data'));
  const page = await browser.newPage();
  page.setDefaultTimeout(300_000);
  const run = async (home) => {
    await page.goto(`${home}#/model`);
    await page.waitForSelector('#view-model .adapter:not([hidden])');
    await (await page.$('#view-model [name=models]')).uploadFile(at('tiny.gguf'));
    await fill(page, '#view-model [name=context]', '16');
    await press(page, 'Run GGUF in wllama');
  };
  await run(bare.url);
  await says(page, '#view-model .messages', 'npm install @wllama/wllama');
  await run(served);
  assert.match(
    await says(page, '#view-model', 'Run by wllama'),
    /tiny\.ggufthe [CG]PU[\d.]+ \([\d.]+ to [\d.]+\)/,
  );
});
