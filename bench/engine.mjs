// A default capture of a real engine: llama.cpp's WebGPU back end, as `@wllama/wllama` packs it, decoding a model
// with SmolLM2-135M's header and random weights. It needs no network, but it needs a GPU with `shader-f16`, without
// which wllama decodes on the CPU.
//
// Besides the command line's own dependencies, it reads two files in node_modules:
//   @wllama/wllama/esm/index.js
//   @wllama/wllama/esm/wasm/wllama.wasm
import { execFile } from 'node:child_process';
import { copyFileSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { writeRandomModel } from './engine/random-model.mjs';
import { atLeast, noneOf, percent, seconds } from './rows.mjs';

const WLLAMA = 'node_modules/@wllama/wllama/esm';
const HEADER = 'tests/fixtures/gguf/smollm2-135m-q4_k_m-header.gguf.gz';
const REPLAYED = 3;

/** Puts the app into a folder: its page, the engine and the model. */
export function writeApp(folder, header = gunzipSync(readFileSync(HEADER))) {
  copyFileSync('bench/engine/index.html', join(folder, 'index.html'));
  copyFileSync(`${WLLAMA}/index.js`, join(folder, 'wllama.js'));
  copyFileSync(`${WLLAMA}/wasm/wllama.wasm`, join(folder, 'wllama.wasm'));
  writeRandomModel(header, join(folder, 'model.gguf'));
}

const ridgepoint = (...args) =>
  promisify(execFile)(process.execPath, ['dist/cli.js', ...args], { maxBuffer: 2 ** 28 });
const micros = (ns) => (ns > 0 ? `${(ns / 1000).toFixed(1)} µs` : 'no time');

function replayRow(kernel, place) {
  const [figure, target] = [`Replay of kernel ${place + 1}`, "counted, and gives the app's output"];
  if (!kernel?.replay) return { figure, value: kernel?.notReplayed ?? 'no such kernel', target, met: false };
  const { inAppNs, timeNs, shareOfRoof, limit, counts, output } = kernel.replay;
  const times = `${micros(inAppNs)} in the app, ${micros(timeNs)} replayed`;
  const found = `${percent(shareOfRoof)} of its roof, limit ${limit}, ${counts ? 'counted' : 'not counted'}`;
  const value = `${kernel.stats.name}: ${times}, ${found}, output ${output}`;
  return { figure, value, target, met: timeNs > 0 && Boolean(counts) && output === 'matched' };
}

/** The rows for the report of a capture. */
export function rowsOf({ analysis: { capture } }) {
  const { kernels, frames, verdict, problems } = capture;
  const ranked = kernels.filter(({ share }) => share > 0);
  const leaders = ranked.slice(0, 5).map(({ stats, share }) => `${stats.name} ${percent(share)}`);
  const rankedShare = ranked.reduce((sum, { share }) => sum + share, 0);
  return [
    noneOf(
      "The app's problems",
      problems.map(({ message }) => message),
    ),
    atLeast('Kernels ranked by time', ranked.length, REPLAYED, String, leaders.join(', ')),
    atLeast('GPU time that is given to kernels', rankedShare, 0.9, percent),
    ...Array.from({ length: REPLAYED }, (_, place) => replayRow(kernels[place], place)),
    {
      figure: 'Tokens',
      value: frames ? `${frames.count}, with a median of ${micros(frames.medianNs)}` : 'none',
    },
    {
      figure: 'Limit',
      value: `${verdict.limit}: ${verdict.summary}`,
      target: 'host or waits',
      met: ['host', 'waits'].includes(verdict.limit),
    },
  ];
}

export async function run({ withPackage, keep }) {
  const hasF16 = await withPackage({}, (page) =>
    page.evaluate(async () => (await navigator.gpu.requestAdapter()).features.has('shader-f16')),
  );
  const f16 = {
    figure: 'shader-f16',
    value: hasF16 ? 'offered' : 'not offered',
    target: 'offered',
    met: hasF16,
  };
  const folder = mkdtempSync(join(tmpdir(), 'ridgepoint-engine-'));
  try {
    writeApp(folder);
    const [began, saved] = [performance.now(), join(folder, 'capture.json')];
    const flags = ['--wait-for', '#started', '--step-timeout', '180', '--out', saved];
    const { stdout, stderr } = await ridgepoint('capture', join(folder, 'index.html'), ...flags);
    const took = { figure: 'The whole command', value: seconds(performance.now() - began) };
    const json = readFileSync(saved, 'utf8');
    keep('engine.json', json);
    keep('engine.txt', stderr + stdout);
    return [f16, ...rowsOf(JSON.parse(json)), took];
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
