// `ridgepoint model --engine wllama` on a bare header, against a plain script that runs wllama on a whole file on disk.
// That file's weights are made by other code than a stand-in's, and the script has clocks of its own. It needs
// no network, 2 GB in the temporary folder, and a GPU with `shader-f16`.
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { TINY } from '../tests/js/gguf.mjs';
import { runnableHeader } from '../tests/js/runnable-gguf.mjs';
import { writeRandomModel } from './engine/random-model.mjs';
import { atLeast, atMost, median, noneOf, percent, ratio, seconds } from './rows.mjs';

const LLAMA_1B = { layers: 16, width: 2048, hidden: 8192, heads: 32, kvHeads: 8, vocabulary: 128256 };
const LLAMA_3B = { layers: 28, width: 3072, hidden: 8192, heads: 24, kvHeads: 8, vocabulary: 128256 };
const HEADERS = {
  '135M': () => gunzipSync(readFileSync('tests/fixtures/gguf/smollm2-135m-q4_k_m-header.gguf.gz')),
  '1B': () => runnableHeader(LLAMA_1B, 'Q4_K_M').header,
  '3B': () => runnableHeader(LLAMA_3B, 'Q4_0').header,
};
/** A software adapter gets this in their place, which shows only that the benchmark runs. */
const TINY_HEADERS = { Tiny: () => runnableHeader(TINY, 'Q4_K_M').header };
const CONTEXT = 2048;
/** The plain script's first rounds compile kernels, and are left out. */
const [WARM_UPS, ROUNDS, NEW_TOKENS] = [2, 7, 32];

const mebibytes = (bytes) => `${(bytes / 2 ** 20).toFixed(1)} MiB`;
const rate = (tokens) => `${tokens?.toFixed(1)} tokens a second`;

async function plainRun(page, path, promptTokens) {
  await page.goto(new URL('/bench/engine/plain.html', page.url()).href);
  await (await page.$('input')).uploadFile(path);
  const sizes = { context: CONTEXT, promptTokens, newTokens: NEW_TOKENS, count: WARM_UPS + ROUNDS };
  const { rounds, log } = await page.evaluate((given) => globalThis.measure(given), sizes);
  const timed = rounds.slice(WARM_UPS);
  const buffers = log.flatMap((line) => /WebGPU\S* +\w+ buffer size = +([\d.]+) MiB/.exec(line)?.[1] ?? []);
  return {
    // The first new token comes with the prompt, so it takes none of llama.cpp's time of decoding.
    decode: median(
      timed.map(({ many: { timings } }) => (1000 * (timings.predicted_n - 1)) / timings.predicted_ms),
    ),
    prefill: median(timed.map(({ one }) => (1000 * one.timings.prompt_n) / one.ms)),
    gpuBytes: buffers.reduce((sum, size) => sum + size * 2 ** 20, 0),
    rounds,
    log,
  };
}

function rowsOf(name, model, plain, ms) {
  const { engine } = model;
  const near = (figure, ours, theirs, most, show) =>
    atMost(
      `${name}: ${figure}`,
      Math.abs(ratio(ours, theirs) - 1),
      most,
      percent,
      `${show(ours)} against ${show(theirs)}`,
    );
  const underBound = (figure, ours, bounds) => {
    const least = Math.min(bounds?.ceiling, bounds?.tuned, bounds?.portable);
    return atMost(
      `${name}: ${figure} over its least upper bound`,
      ratio(ours, least),
      1,
      percent,
      rate(least),
    );
  };
  const whole = `${name}: the whole command`;
  return [
    noneOf(
      `${name}: faults`,
      [engine.failure?.message ?? [], engine.onGpu ? [] : 'It did not run on the GPU.'].flat(),
    ),
    near('decoding', engine.decodeTokensPerSec, plain.decode, 0.15, rate),
    near('prefill', engine.prefillTokensPerSec, plain.prefill, 0.15, rate),
    near('GPU memory', engine.gpuBytes, plain.gpuBytes, 0.05, mebibytes),
    underBound('decoding', engine.decodeTokensPerSec, model.decodeTokensPerSec),
    underBound('prefill', engine.prefillTokensPerSec, model.prefillTokensPerSec),
    {
      figure: `${name}: load and first token`,
      value: `${seconds(engine.loadMs)} and ${seconds(engine.firstTokenMs)}`,
    },
    name === '1B' ? atMost(whole, ms, 30_000, seconds) : { figure: whole, value: seconds(ms) },
  ];
}

async function standInRow(header) {
  const { standIn } = await import('../dist/index.js');
  const began = performance.now();
  const [file] = (await standIn(new Blob([header]))).files;
  let bytes = 0;
  for await (const chunk of file.stream()) bytes += chunk.length;
  const show = (value) => `${value.toFixed(0)} MB a second`;
  return atLeast(
    'Making a stand-in',
    bytes / 1000 / (performance.now() - began),
    500,
    show,
    mebibytes(bytes),
  );
}

export async function run({ withPackage, keep }) {
  const headers = (await withPackage({}, (_, software) => software)) ? TINY_HEADERS : HEADERS;
  const folder = mkdtempSync(join(tmpdir(), 'ridgepoint-wllama-'));
  const [bare, whole] = [join(folder, 'header.gguf'), join(folder, 'model.gguf')];
  const rows = [await standInRow(HEADERS['1B']())];
  try {
    for (const [name, headerOf] of Object.entries(headers)) {
      const header = headerOf();
      writeFileSync(bare, header);
      const began = performance.now();
      const args = [
        'dist/cli.js',
        'model',
        bare,
        '--engine',
        'wllama',
        '--context',
        String(CONTEXT),
        '--json',
      ];
      // An engine's failure is in the report, and also makes the exit code 1.
      const { stdout } = await promisify(execFile)(process.execPath, args, { maxBuffer: 2 ** 28 }).catch(
        (error) => (error.stdout ? error : Promise.reject(error)),
      );
      const ms = performance.now() - began;
      keep(`wllama-${name}.json`, stdout);
      const [model] = JSON.parse(stdout).analysis.models;
      writeRandomModel(header, whole);
      const plain = await withPackage({}, (page) => plainRun(page, whole, model.engine.promptTokens ?? 512));
      keep(`wllama-${name}-plain.json`, JSON.stringify(plain));
      rows.push(...rowsOf(name, model, plain, ms));
    }
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
  return rows;
}
