// The packed tarball, in a project outside the checkout, as each kind of consumer takes it.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { after, test } from 'node:test';
import { promisify } from 'node:util';
import { publint } from 'publint';
import { formatMessage } from 'publint/utils';
import * as vite from 'vite';
import webpack from 'webpack';
import { launch, scratch, serve } from './harness.mjs';

const app = scratch();
// Under `npm test`, npm's own variables would point back at the checkout.
const outside = Object.entries(process.env).filter(([name]) => !/^npm_/i.test(name));

/** Rust may share a folder with Node and the browsers, so it is hidden behind programs that fail. */
function pathWithoutRust() {
  mkdirSync(app('no-rust'));
  for (const name of ['cargo', 'rustc', 'rustup', 'wasm-bindgen', 'wasm-pack'])
    writeFileSync(app(`no-rust/${name}`), '#!/bin/sh\nexit 127\n', { mode: 0o755 });
  return app('no-rust') + delimiter + process.env.PATH;
}
const env = { ...Object.fromEntries(outside), PATH: pathWithoutRust() };

const run = (program, args, cwd = app()) =>
  promisify(execFile)(program, args, { cwd, env }).then(
    ({ stdout }) => stdout,
    ({ message, stdout }) => assert.fail(message + stdout),
  );

const [packed] = Object.values(
  JSON.parse(await run('npm', ['pack', '--ignore-scripts', '--json', '--pack-destination', app()], '.')),
);
const manifest = JSON.parse(readFileSync('package.json', 'utf8'));

// Only the declared dependencies are linked from the checkout, so that no registry is asked and no other is found.
const linked = Object.keys(manifest.dependencies).map((name) => [
  name,
  `file:${resolve('node_modules', name)}`,
]);
const dependencies = { ...Object.fromEntries(linked), ridgepoint: `file:${packed.filename}` };
writeFileSync(app('package.json'), JSON.stringify({ type: 'module', private: true, dependencies }));
await run('npm', ['install', '--offline', '--ignore-scripts', '--no-audit', '--no-fund']);

const imports = (main, capture) => `import * as main from '${main}';
  import * as capture from '${capture}';
  import { use } from './use.js';`;
const BY_NAME = imports('ridgepoint', 'ridgepoint/capture');
const BY_PATH = imports(
  './node_modules/ridgepoint/dist/index.js',
  './node_modules/ridgepoint/dist/capture.js',
);
const page = (script) =>
  `<!doctype html><link rel="icon" href="data:,"><script type="module" src="${script}"></script>`;
const inPage = (head) => `${head} globalThis.outcome = use(main, capture);`;
const inWorker = (head) =>
  `${head} use(main, capture).catch(String).then((outcome) => postMessage(outcome));`;
const starter = (script) => `
  const worker = new Worker(new URL('${script}', import.meta.url), { type: 'module' });
  globalThis.outcome = new Promise((resolve) => {
    worker.onmessage = worker.onerror = (event) => resolve(event.data ?? String(event.message));
  });`;

cpSync('tests/js/consumers', app(), { recursive: true });
for (const [name, text] of Object.entries({
  'plain.html': page('./plain.js'),
  'plain.js': inPage(BY_PATH),
  'plain-worker.html': page('./plain-starter.js'),
  'plain-starter.js': starter('./plain-worker.js'),
  'plain-worker.js': inWorker(BY_PATH),
  'index.html': page('./main.js'),
  'main.js': inPage(BY_NAME),
  'worker.html': page('./starter.js'),
  'starter.js': starter('./worker.js'),
  'worker.js': inWorker(BY_NAME),
  'webpack.html': page('./webpack/main.js').replace('type="module"', 'defer'),
})) {
  writeFileSync(app(name), text);
}

const [browser, site] = await Promise.all([launch(), serve(app())]);
after(() => browser.close().finally(site.close));

async function assertWorks(url) {
  const tab = await browser.newPage();
  const faults = [];
  tab.on('pageerror', (error) => faults.push(error.message));
  tab.on('console', (message) => ['warn', 'error'].includes(message.type()) && faults.push(message.text()));
  try {
    await tab.goto(url);
    assert.deepEqual(
      { outcome: await tab.evaluate(() => globalThis.outcome?.catch(String)), faults },
      {
        outcome: { checks: ['passed', 'passed'], blockBytes: 144, drawn: true, dispatchCount: 0 },
        faults: [],
      },
    );
  } finally {
    await tab.close();
  }
}

test('publint has nothing to say, and the tarball runs no script when it is installed', async () => {
  const tarball = Uint8Array.from(readFileSync(app(packed.filename))).buffer;
  const { messages, pkg } = await publint({ pack: { tarball }, strict: true });
  assert.deepEqual(
    messages.map((message) => formatMessage(message, pkg)),
    [],
  );
  assert.deepEqual(
    Object.keys(pkg.scripts).filter((name) => name.endsWith('install')),
    [],
  );
});

test('npx ridgepoint measures the device', async () => {
  const json = await run('npx', [
    '--offline',
    '--no',
    '--',
    'ridgepoint',
    '--only',
    'bandwidth/read',
    '--json',
  ]);
  assert.equal(JSON.parse(json).measurements[0].check.status, 'passed');
});

test('Node has the calls that need no GPU', async () => {
  const script = `
    import { readFileSync } from 'node:fs';
    import { compare, exportReport, inspectModel, quantize, readReport } from 'ridgepoint';
    import { exportTrace } from 'ridgepoint/capture';
    const report = await readReport(readFileSync(process.argv[1], 'utf8'));
    console.log(JSON.stringify([
      (await quantize('Q4_K', new Float32Array(256))).length,
      (await compare(report, report)).results[0].ratio,
      (await exportReport(report, 'svg')).includes('<svg'),
      (await inspectModel(process.argv[2])).analysis.models[0].tensorCount > 0,
      typeof exportTrace,
    ]));`;
  const files = ['reports/format-1-device.json', 'gguf/formats.gguf'].map((name) =>
    resolve('tests/fixtures', name),
  );
  const printed = await run(process.execPath, ['--input-type=module', '--eval', script, ...files]);
  assert.deepEqual(JSON.parse(printed), [144, 1, true, true, 'function']);
});

test('a strict TypeScript project compiles, with no other declarations installed', async () => {
  const strict = ['--strict', '--exactOptionalPropertyTypes', '--noUncheckedIndexedAccess', '--noEmit'];
  const tsc = [resolve('node_modules/typescript/bin/tsc'), 'typed.ts', ...strict, '--target', 'es2022'];
  // Node's way of resolving imports, and a bundler's.
  const compile = (module) => run(process.execPath, [...tsc, '--module', module]);
  assert.deepEqual(await Promise.all(['nodenext', 'preserve'].map(compile)), ['', '']);
});

test('a page with no bundler', () => assertWorks(`${site.url}plain.html`));

test('a worker with no bundler', () => assertWorks(`${site.url}plain-worker.html`));

/** Vite's defaults, with its warnings kept. */
function viteSettings(warnings) {
  const keep = (text) => warnings.push(text);
  const customLogger = { ...vite.createLogger('silent'), warn: keep, warnOnce: keep, error: keep };
  return { root: app(), configFile: false, logLevel: 'warn', customLogger };
}

test("Vite's dev server", async (context) => {
  const warnings = [];
  const server = await vite.createServer({
    ...viteSettings(warnings),
    server: { host: '127.0.0.1', port: 0 },
  });
  context.after(() => server.close());
  await assertWorks((await server.listen()).resolvedUrls.local[0]);
  assert.deepEqual(warnings, []);
});

test("Vite's build, for a page and a worker under a sub-path", async () => {
  const warnings = [];
  const input = [app('index.html'), app('worker.html')];
  // The charts are one chunk, loaded on demand, that is past Vite's advice of 500 kB.
  const build = { outDir: 'vite', rolldownOptions: { input }, chunkSizeWarningLimit: 800 };
  await vite.build({
    ...viteSettings(warnings),
    base: '/vite/',
    build,
  });
  assert.deepEqual(warnings, []);
  await assertWorks(`${site.url}vite/index.html`);
  await assertWorks(`${site.url}vite/worker.html`);
});

test('webpack', async () => {
  const stats = await promisify(webpack)({
    mode: 'production',
    context: app(),
    entry: './main.js',
    output: { path: app('webpack') },
    // Any WebAssembly module of use is past webpack's advice on size.
    performance: false,
  });
  const { errors, warnings } = stats.toJson('errors-warnings');
  assert.deepEqual(
    [...errors, ...warnings].map(({ message }) => message),
    [],
  );
  await assertWorks(`${site.url}webpack.html`);
});
