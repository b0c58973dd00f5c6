import { InvalidArgumentError, Option, type Command } from 'commander';
import { expect } from '../errors.js';
import type { Report } from '../generated/types.js';
import { readModels } from '../model/inspect.js';
import { withWasm } from '../wasm.js';
import { checkEngineFlags, withEngineFlags, withEngineInBrowser, type EngineFlags } from './engine.js';
import { measureWith, measuring, type MeasuringFlags } from './measuring.js';
import { emitReport } from './output.js';
import { callProfiler } from './remote.js';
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
}

function number(text: string): number {
  if (!/^\s*\d*\.?\d+\s*$/.test(text)) throw new InvalidArgumentError('Give a number, in digits.');
  return Number(text);
}

/**
 * Parses a size such as `6GiB` or `800 MB`. A bare number is refused, as it could mean bytes or gigabytes.
 */
function size(text: string): number {
  const [, digits, prefix, binary] = /^\s*(\d*\.?\d+)\s*(?:([kmgt])(i?)b?|b)\s*$/i.exec(text) ?? [];
  if (digits === undefined)
    throw new InvalidArgumentError('Give a size with its unit, such as 6GiB or 800MB.');
  const power = prefix ? 'kmgt'.indexOf(prefix.toLowerCase()) + 1 : 0;
  return Math.round(Number(digits) * (binary ? 1024 : 1000) ** power);
}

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
  const [models, asked, files] = await readModels(sources, {
    ...question,
    headers: flags.header?.map(header),
  });
  const inspected = await withWasm((wasm) => wasm.inspectModels(models, asked) as Report);
  if (flags.inspect) {
    if (flags.save !== undefined) await storeOrWarn(flags.save, inspected);
    return emitReport(inspected, flags);
  }
  const options = { ...question, minTokensPerSec: minSpeed, trialAllocation, trialRun, only };
  await measureWith(flags, async (one) =>
    withEngineInBrowser(await callProfiler<Report>(one, 'profileModel', inspected, options), files, one),
  );
}

export function addModel(program: Command): void {
  const onGpu = ['minSpeed', 'trialAllocation', 'trialRun', 'only'];
  withEngineFlags(measuring(program.command('model')))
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
    .option('--trial-allocation', 'allocate the memory that each model needs, then free it')
    .option('--trial-run', "also run all of a token's matrix products in order")
    .action(model);
}
