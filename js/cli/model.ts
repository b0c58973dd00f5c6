import { InvalidArgumentError, Option, type Command } from 'commander';
import { inspectModel } from '../model/inspect.js';
import { measure, measuring, type MeasuringFlags } from './measuring.js';
import { emitReport } from './output.js';
import { storeOrWarn } from './store.js';

interface ModelFlags extends MeasuringFlags {
  inspect?: boolean;
  context?: number;
  kvType?: string;
  memory?: number;
  minSpeed?: number;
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

async function model(sources: string[], flags: ModelFlags): Promise<void> {
  const { context, kvType, memory: memoryBudget, minSpeed, trialAllocation, trialRun, only } = flags;
  const question = { context, kvType, memoryBudget };
  // Headers are read here and not in the browser, so CORS does not apply and a bad file fails before a
  // browser starts.
  const inspected = await inspectModel(sources, question);
  if (flags.inspect) {
    if (flags.save !== undefined) await storeOrWarn(flags.save, inspected);
    return emitReport(inspected, flags);
  }
  const options = { ...question, minTokensPerSec: minSpeed, trialAllocation, trialRun, only };
  await measure(flags, 'profileModel', inspected, options);
}

export function addModel(program: Command): void {
  const onGpu = ['minSpeed', 'trialAllocation', 'trialRun', 'only'];
  measuring(program.command('model'))
    .description('whether a GGUF model fits and how fast it can run, from its header alone')
    .argument('<file-or-url...>', 'one model, or several to choose from; a shard brings in the others')
    .addOption(new Option('--inspect', 'sizes only; needs no GPU').conflicts(onGpu))
    .option('--context <tokens>', 'tokens in the KV cache (default: 4096)', number)
    .option('--kv-type <format>', 'the format of the KV cache (default: F16)')
    .option('--memory <size>', 'the budget for weights and cache, such as 6GiB', size)
    .option('--min-speed <tokens>', 'the fewest tokens a second of a recommended model', number)
    .option('--trial-allocation', 'allocate the memory that each model needs, then free it')
    .option('--trial-run', "also run all of a token's matrix products in order")
    .action(model);
}
