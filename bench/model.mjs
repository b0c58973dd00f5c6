// Model files: what reading a header costs, and how soon and how truly a profile predicts a token's products.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { LLAMA_8B, TINY, gguf, llama } from '../tests/js/gguf.mjs';
import { atMost, faultsOf, noneOf, percent, ratio, seconds, times } from './rows.mjs';

/** Each makes a header of about 20 MB. */
const TOKENS = 1_000_000;
const TENSORS = 300_000;

/** Runs in a process of its own, so that the peak memory is its own. Loading the package is counted. */
const INSPECT = `
  const [before, started] = [process.memoryUsage.rss(), performance.now()];
  const { inspectModel } = await import('./dist/index.js');
  await inspectModel(process.argv[1]);
  const [ms, mb] = [performance.now() - started, (process.resourceUsage().maxRSS * 1024 - before) / 1e6];
  let warmMs = Infinity;
  for (let turn = 0; turn < 5; turn++) {
    const started = performance.now();
    await inspectModel(process.argv[1]);
    warmMs = Math.min(warmMs, performance.now() - started);
  }
  console.log(JSON.stringify({ ms, mb, warmMs }));`;

function headerRows() {
  const folder = mkdtempSync(join(tmpdir(), 'ridgepoint-bench-'));
  const inspect = ({ header }) => {
    const path = join(folder, 'header.gguf');
    writeFileSync(path, header);
    // A child that is forked from this process would start with its peak, so a shell stands between.
    const args = ['-c', '"$@"; exit', 'sh', process.execPath, '--input-type=module', '-e', INSPECT, path];
    return { ...JSON.parse(execFileSync('sh', args)), size: `${(header.length / 1e6).toFixed(1)} MB` };
  };
  const [metadata, tensors] = llama(LLAMA_8B, 'Q4_K_M');
  const tokens = Array.from({ length: TOKENS }, (_, index) => `token-${index}`);
  const experts = (length) =>
    gguf(
      metadata,
      Array.from({ length }, (_, n) => [`blk.${n >> 8}.ffn_down.${n & 255}.weight`, [256, 64], 'Q4_K']),
    );
  const [tokenizer, many, few] = [
    gguf({ ...metadata, 'tokenizer.ggml.tokens': tokens }, tensors),
    experts(TENSORS),
    experts(TENSORS / 10),
  ].map(inspect);
  rmSync(folder, { recursive: true });
  const millis = (ms) => `${ms.toFixed(0)} ms`;
  return [
    ...Object.entries({ tokenizer, tensors: many }).flatMap(([content, { ms, mb, size }]) => [
      atMost(`A header of ${size} of ${content}: time`, ms, 1000, millis),
      atMost(`A header of ${size} of ${content}: memory`, mb, 100, (mb) => `${mb.toFixed(0)} MB`),
    ]),
    atMost(
      'Ten times the tensors',
      ratio(many.warmMs, few.warmMs),
      13,
      times,
      `${millis(many.warmMs)} against ${millis(few.warmMs)}`,
    ),
  ];
}

/** Runs in the page. Times count from before the package is fetched. */
async function profile(headers) {
  const started = performance.now();
  const profiler = await (await import('/dist/index.js')).createProfiler();
  const file = new File(
    [Uint8Array.from(headers[profiler.environment.software ? 'tiny' : 'large'])],
    'llama.gguf',
  );
  const steps = [];
  const onProgress = ({ label }) => steps.push(`${label} ${(performance.now() - started).toFixed(0)}`);
  const report = await profiler.profileModel(file, { onProgress });
  const ms = performance.now() - started;
  const trial = await profiler.profileModel(file, { trialRun: true, trialAllocation: true });
  profiler.dispose();
  return { report, ms, steps, trial };
}

export async function run({ withPackage, keep }) {
  const [large, tiny] = [LLAMA_8B, TINY].map((sizes) => [...gguf(...llama(sizes, 'Q4_K_M')).header]);
  const { report, ms, steps, trial } = await withPackage({ stock: true }, (page) =>
    page.evaluate(profile, { large, tiny }),
  );
  keep('model.json', JSON.stringify(report));
  keep('model-trial.json', JSON.stringify(trial));

  const [[model], [tried]] = [report.analysis.models, trial.analysis.models];
  const us = (ns) => `${(ns / 1000).toFixed(1)} µs`;
  const rates = (rate) =>
    ['ceiling', 'tuned', 'portable'].map((name) => `${name} ${rate?.[name].toFixed(0)}`).join(', ');
  // The prediction is the first run's, so it owes nothing to the run that it is judged by.
  const [predicted, real] = [model.speed?.productsNs, tried.speed?.trialRunNs];
  const faults = [
    ...[report, trial].flatMap(({ skipped }) => skipped.map(({ message }) => message)),
    ...faultsOf(report, trial),
  ];
  return [
    ...headerRows(),
    atMost(
      `A profile of ${(model.parameters / 1e9).toFixed(2)} billion parameters in Q4_K_M`,
      ms,
      5000,
      seconds,
    ),
    atMost(
      "A token's products, predicted against really run",
      Math.abs(ratio(predicted, real) - 1),
      0.1,
      percent,
      `${us(predicted)} against ${us(real)}`,
    ),
    noneOf('Cases skipped or wrong', faults),
    { figure: 'Decode, tokens a second', value: rates(model.decodeTokensPerSec) },
    { figure: 'Prefill, tokens a second', value: rates(model.prefillTokensPerSec) },
    {
      figure: 'Trial allocation',
      value: `${(tried.fit.totalBytes / 2 ** 30).toFixed(2)} GiB: ${tried.fit.allocated}`,
    },
    ...(model.speed?.tokenTime ?? []).map(({ part, tunedNs }) => ({
      figure: `Of a token: ${part}`,
      value: us(tunedNs),
    })),
    ...(model.speed?.products ?? []).map(({ count, format, dimensions, tunedNs, portableNs, basis }) => ({
      figure: `${count} of ${format} at ${dimensions.join('×')}`,
      value: `${us(tunedNs)}, portable ${us(portableNs)}, ${basis}`,
    })),
    { figure: 'When each step began, in ms', value: steps.join('; ') },
  ];
}
