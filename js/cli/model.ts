import { InvalidArgumentError, Option, type Command } from 'commander';
import { expect } from '../errors.js';
import type { Report } from '../generated/types.js';
import { readModels } from '../model/inspect.js';
import { withWasm } from '../wasm.js';
import { seconds, size } from './amounts.js';
import { expandPatterns } from './disk.js';
import { checkEngineFlags, withEngineFlags, withEngineInBrowser, type EngineFlags } from './engine.js';
import { measureWith, measuring, type MeasuringFlags } from './measuring.js';
import { emitReport } from './output.js';
import { withProfiler } from './remote.js';
import { storeOrWarn } from './store.js';

interface ModelFlags extends MeasuringFlags, EngineFlags {
  inspect?: boolean;
  context?: number;
  kvType?: string;
  memory?: number;
  minSpeed?: number;
  downloadRate?: number;
  allowUnknownQuality?: boolean;
  header?: string[];
  trialAllocation?: boolean;
  trialRun?: boolean;
  sustain?: number;
}

function number(text: string): number {
  if (!/^\s*\d*\.?\d+\s*$/.test(text)) throw new InvalidArgumentError('Give a number, in digits.');
  return Number(text);
}

/** The package refuses a smaller budget for a run. */
const LEAST_RUN_BYTES = 32 * 2 ** 20;

/** Commander would print a value that it refuses, so a header is checked here, where its secret is left out. */
function header(text: string): [string, string] {
  const colon = text.indexOf(':');
  expect(colon > 0, "Give --header as 'Name: value'.");
  return [text.slice(0, colon).trim(), text.slice(colon + 1)];
}

async function model(sources: string[], flags: ModelFlags): Promise<void> {
  const { context, kvType, memory: memoryBudget, minSpeed, trialAllocation, trialRun, only } = flags;
  const { downloadRate: downloadMbps, allowUnknownQuality } = flags;
  const question = { context, kvType, memoryBudget, downloadMbps, allowUnknownQuality };
  checkEngineFlags(flags);
  // Headers are read here and not in the browser, so CORS does not apply and a bad file fails before a
  // browser starts.
  const [models, asked, files] = await readModels(expandPatterns(sources), {
    ...question,
    headers: flags.header?.map(header),
  });
  const inspected = await withWasm((wasm) => wasm.inspectModels(models, asked) as Report);
  if (flags.inspect) {
    if (flags.save !== undefined) await storeOrWarn(flags.save, inspected);
    return emitReport(inspected, flags);
  }
  const options = { ...question, minTokensPerSec: minSpeed, trialAllocation, trialRun, only };
  // The run that times a model keeps to the model's budget too, down to the least that a run needs.
  const memory = memoryBudget && Math.max(memoryBudget, LEAST_RUN_BYTES);
  await measureWith(flags, async (one) => {
    const report = await withProfiler({ ...one, memory }, async (call) => {
      // A profiler keeps a sustained speed for its later runs.
      if (flags.sustain)
        await call('profileDevice', { only: 'bandwidth/read', sustainSeconds: flags.sustain });
      return call<Report>('profileModel', inspected, options);
    });
    return withEngineInBrowser(report, files, one);
  });
}

export function addModel(program: Command): void {
  const onGpu = ['minSpeed', 'trialAllocation', 'trialRun', 'only', 'sustain'];
  withEngineFlags(measuring(program.command('model'), { withMemory: false }))
    .description('whether a GGUF, ONNX or safetensors model fits and how fast it can run, from its header')
    .argument(
      '<file-or-url...>',
      'one model, several to choose from, or a Hugging Face repository as OWNER/NAME',
    )
    .addOption(new Option('--inspect', 'sizes only; needs no GPU').conflicts(onGpu))
    .option('--context <tokens>', 'tokens in the KV cache (default: 4096)', number)
    .option('--kv-type <format>', 'the format of the KV cache (default: F16)')
    .option('--memory <size>', 'the budget for weights, cache and working buffers, such as 6GiB', size)
    .option('--min-speed <tokens>', 'the fewest tokens a second of a recommended model', number)
    .option('--download-rate <mbps>', 'megabits a second, for the time of a download (default: 100)', number)
    .option('--allow-unknown-quality', 'let a format whose error is not known be recommended')
    .option(
      '--header <header>',
      "'Name: value', sent to each link's host; HF_TOKEN is read too",
      (text, earlier: string[] = []) => [...earlier, text],
    )
    .option(
      '--sustain <seconds>',
      'first keep the GPU busy this long, and estimate for the speed that it settles at',
      seconds,
    )
    .option('--trial-allocation', 'allocate the memory that each model needs, then free it')
    .option('--trial-run', "also run all of a token's matrix products in order")
    .action(model);
}
