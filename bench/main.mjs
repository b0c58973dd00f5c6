// Holds Ridgepoint to its speed targets on this machine's GPU. `npm run bench -- device` runs one benchmark,
// and `--out FOLDER` keeps the results and the reports behind them. The `--no-…` flags each leave out a rival.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { BLANK, choose, closeBrowser, openBrowser, serveFolder } from '../build/drive.mjs';
import { tableOf } from './table.mjs';

const BENCHMARKS = [
  'device',
  'devices',
  'quant',
  'matrix',
  'attention',
  'llama',
  'kernel',
  'limits',
  'model',
  'compare',
  'separate',
  'route',
  'capture',
  'engine',
  'wllama',
];

const { values, positionals } = parseArgs({
  options: {
    out: { type: 'string' },
    'no-torch': { type: 'boolean' },
    'no-rivals': { type: 'boolean' },
    'no-f16-rivals': { type: 'boolean' },
  },
  allowPositionals: true,
});
/** The flag as it is typed, if it was given. */
const flag = (name) => (values[name] ? `--${name}` : undefined);
const unknown = positionals.find((name) => !BENCHMARKS.includes(name));
if (unknown) throw new Error(`There is no benchmark ${unknown}. They are ${BENCHMARKS.join(', ')}.`);
// Drivers keep compiled shaders on disk, and a first visitor has none there.
Object.assign(process.env, { __GL_SHADER_DISK_CACHE: '0', MESA_SHADER_CACHE_DISABLE: 'true' });
const { url, server } = await serveFolder('.', 0);

let sawSoftware = false;

/** Calls `use` with a page in a new browser, whose shader cache is empty, and with whether the adapter is software. */
async function withPackage({ stock = false }, use) {
  const { browser, page } = await openBrowser(choose('chromium'), url + BLANK, stock);
  try {
    const software = await page.evaluate(
      async () => (await navigator.gpu.requestAdapter()).info.isFallbackAdapter,
    );
    sawSoftware ||= software;
    return await use(page, software);
  } finally {
    await closeBrowser(browser);
  }
}

let peer;
/** PyTorch's figures on the same card, or its `problem`, or the flag that it was `leftOutBy`. */
function torch() {
  if (flag('no-torch')) return { leftOutBy: flag('no-torch') };
  try {
    return (peer ??= JSON.parse(execFileSync('python3', ['bench/torch_peer.py'], { stdio: 'pipe' })));
  } catch (error) {
    // Python prints the cause on the last line of its traceback.
    return { problem: error.stderr?.toString().trim().split('\n').at(-1) || error.message };
  }
}

function keep(name, text) {
  if (!values.out) return;
  mkdirSync(values.out, { recursive: true });
  writeFileSync(join(values.out, name), text);
}

async function rowsOf(name) {
  const rows = await (await import(`./${name}.mjs`)).run({ withPackage, torch, keep, flag });
  const adapter = {
    figure: 'Adapter',
    value: 'software, so these figures mean nothing',
    target: 'a GPU',
    met: false,
  };
  return sawSoftware ? [adapter, ...rows] : rows;
}

let results = '';
function print(markdown) {
  process.stdout.write(markdown);
  keep('results.md', (results += markdown));
}

const chosen = positionals.length ? positionals : BENCHMARKS;
for (const name of chosen) {
  const { markdown, passed } = await tableOf(name, () => rowsOf(name));
  print(markdown);
  if (!passed) process.exitCode = 1;
}
const others = BENCHMARKS.filter((name) => !chosen.includes(name));
if (others.length > 0) print(`\nLeft out, since the command did not name them: ${others.join(', ')}.\n`);
console.log(`\nCard: ${peer?.card ?? 'not named, as PyTorch was not run'}`);
server.close().closeAllConnections();
