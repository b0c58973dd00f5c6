// Holds Ridgepoint to its speed targets on this machine's GPU. `npm run bench -- device` runs one benchmark,
// and `--out FOLDER` keeps the results and the reports behind them.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { BLANK, choose, closeBrowser, openBrowser, serveFolder } from '../build/drive.mjs';

const BENCHMARKS = ['device', 'quant', 'kernel', 'model', 'compare', 'route', 'capture'];

const { values, positionals } = parseArgs({ options: { out: { type: 'string' } }, allowPositionals: true });
const unknown = positionals.find((name) => !BENCHMARKS.includes(name));
if (unknown) throw new Error(`There is no benchmark ${unknown}. They are ${BENCHMARKS.join(', ')}.`);
// Drivers keep compiled shaders on disk, and a first visitor has none there.
Object.assign(process.env, { __GL_SHADER_DISK_CACHE: '0', MESA_SHADER_CACHE_DISABLE: 'true' });
const { url, server } = await serveFolder('.', 0);

/** Lends `use` a page in a new browser, whose shader cache is empty, and tells it if the adapter is software. */
async function withPackage({ stock = false }, use) {
  const { browser, page } = await openBrowser(choose('chromium'), url + BLANK, stock);
  try {
    const software = await page.evaluate(
      async () => (await navigator.gpu.requestAdapter()).info.isFallbackAdapter,
    );
    if (software) console.error('This is a software adapter: the figures mean nothing.');
    return await use(page, software);
  } finally {
    await closeBrowser(browser);
  }
}

let peer;
/** PyTorch's figures on the same card, or undefined where there is no PyTorch with CUDA. */
function torch() {
  try {
    return (peer ??= JSON.parse(execFileSync('python3', ['bench/torch_peer.py'], { stdio: 'pipe' })));
  } catch {
    return undefined;
  }
}

function keep(name, text) {
  if (!values.out) return;
  mkdirSync(values.out, { recursive: true });
  writeFileSync(join(values.out, name), text);
}

const verdict = (met) => (met === undefined ? '' : met ? 'met' : 'MISSED');
let markdown = '';
for (const name of positionals.length ? positionals : BENCHMARKS) {
  const rows = await (await import(`./${name}.mjs`)).run({ withPackage, torch, keep });
  const lines = rows.map(
    ({ figure, value, target = '', met }) => `| ${figure} | ${value} | ${target} | ${verdict(met)} |\n`,
  );
  const table = `\n## ${name}\n\n| Figure | Result | Target | |\n|---|---|---|---|\n${lines.join('')}`;
  process.stdout.write(table);
  keep('results.md', (markdown += table));
  if (rows.some(({ met }) => met === false)) process.exitCode = 1;
}
console.log(`\nCard: ${peer?.card ?? 'not named, as PyTorch was not run'}`);
server.close().closeAllConnections();
