// Runs every check. `npm test -- rust browser` runs only the stages named.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fail, root, run } from './shell.mjs';
import { WASM_TARGET, ensureTestTools } from './tools.mjs';

const shown = { stdio: ['ignore', 'inherit', 'inherit'] };
const node = (...args) => run(process.execPath, args, shown);
const cargo = (...args) => run('cargo', args, shown);

async function wasmTests(browser) {
  const { choose } = await import('../build/drive.mjs');
  const sandbox = process.getuid?.() === 0 ? ['--no-sandbox'] : [];
  const quiet = [
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
    '--disable-quic',
    '--no-first-run',
  ];
  const capabilities = {
    chrome: () => ({
      'goog:chromeOptions': {
        binary: choose('chromium').path,
        args: ['--enable-unsafe-webgpu', '--use-webgpu-adapter=swiftshader', ...quiet, ...sandbox],
      },
    }),
    firefox: () => ({
      'moz:firefoxOptions': {
        binary: choose('firefox').path,
        prefs: { 'dom.webgpu.enabled': true, 'gfx.webgpu.ignore-blocklist': true },
      },
    }),
  };
  const settings = join(root, `build/webdriver-${browser}.json`);
  mkdirSync(join(root, 'build'), { recursive: true });
  writeFileSync(settings, JSON.stringify(capabilities[browser]()));
  const env = {
    ...process.env,
    WASM_BINDGEN_TEST_WEBDRIVER_JSON: settings,
    // Pages are seldom isolated, and then their clock is coarse.
    WASM_BINDGEN_TEST_NO_ORIGIN_ISOLATION: '1',
    WASM_BINDGEN_TEST_TIMEOUT: '1200',
  };
  const test = ['test', '--mode', 'no-install', '--headless', `--${browser}`];
  for (const target of [['--lib'], ['examples/rust-crate', '--test', 'browser']]) {
    const [status] = await once(
      spawn('wasm-pack', [...test, ...target], { ...shown, cwd: root, env }),
      'exit',
    );
    if (status !== 0) return [browser];
  }
  return [];
}

const stages = {
  lint() {
    cargo('fmt', '--all', '--check');
    cargo('clippy', '--all-targets', '--', '-D', 'warnings');
    cargo(
      'clippy',
      '--target',
      WASM_TARGET,
      '--features',
      'js-api',
      '--lib',
      '--tests',
      '--',
      '-D',
      'warnings',
    );
    cargo(
      'clippy',
      '--target',
      WASM_TARGET,
      '--package',
      'ridgepoint-example',
      '--all-targets',
      '--',
      '-D',
      'warnings',
    );
    cargo('clippy', '--target', WASM_TARGET, '--features', 'js-device', '--', '-D', 'warnings');
    const env = { ...process.env, RUSTDOCFLAGS: '-D warnings' };
    run('cargo', ['doc', '--no-deps', '--target', WASM_TARGET], { ...shown, env });
    cargo('package', '--allow-dirty', '--no-verify');
    node('node_modules/prettier/bin/prettier.cjs', '--check', '--log-level', 'warn', '.');
    node('node_modules/eslint/bin/eslint.js', '--max-warnings', '0');
    node('node_modules/typescript/bin/tsc');
  },
  rust: () => cargo('test'),
  async wasm() {
    // Side by side: their time goes to compiling shaders, which each browser does on one core.
    const failed = (await Promise.all(['chrome', 'firefox'].map(wasmTests))).flat();
    if (failed.length > 0) fail(`wasm-pack test failed in ${failed.join(' and ')}.`);
  },
  browser() {
    const files = readdirSync(join(root, 'tests/js')).filter((name) => name.endsWith('.test.mjs'));
    // Two files at a time: a software adapter keeps every core busy, but only between long waits.
    node(
      '--test',
      '--test-concurrency=2',
      '--test-reporter=spec',
      ...files.map((name) => `tests/js/${name}`),
    );
  },
};

const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(stages);
const unknown = wanted.find((name) => !Object.hasOwn(stages, name));
if (unknown) fail(`There is no stage ${unknown}. The stages are ${Object.keys(stages).join(', ')}.`);
ensureTestTools();
node('scripts/build.mjs');
for (const name of wanted) await stages[name]();
