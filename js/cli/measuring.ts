// The commands that measure a device.

import { InvalidArgumentError, Option, type Command } from 'commander';
import { expect } from '../errors.js';
import { readTensor } from '../files.js';
import type { Report } from '../generated/types.js';
import type { Dimensions } from '../options.js';
import { plainOptions } from '../plain.js';
import { withWasm } from '../wasm.js';
import { checkedName } from '../saved-profile.js';
import { seconds, size } from './amounts.js';
import { withSlices } from './disk.js';
import { addDoctor } from './doctor.js';
import { onEachBrowser } from './machines.js';
import { withOutputFlags, type OutputFlags } from './output.js';
import { callProfiler, withBrowserFlags, type BrowserFlags, type Method } from './remote.js';
import { storeOrWarn } from './store.js';

/** M × K of the attention and feed-forward matrices in common models of 1.5 to 14 billion parameters. */
const COMMON_SHAPES = [
  [1536, 1536],
  [1536, 8960],
  [8960, 1536],
  [4096, 4096],
  [4096, 14336],
  [5120, 5120],
  [5120, 13824],
  [13824, 5120],
] as const;

export type MeasuringFlags = BrowserFlags & OutputFlags & { only?: string; save?: string };

interface QuantFlags extends MeasuringFlags {
  formats?: string[];
  shape?: Dimensions;
  all?: boolean;
  weights?: string;
  tensor?: string;
  errorBudget?: number;
}

export function measuring(command: Command, { withMemory = true } = {}): Command {
  if (withMemory) command.option('--memory <size>', 'the most GPU memory to hold, such as 512MiB', size);
  return withBrowserFlags(withOutputFlags(command))
    .option('--save <name>', 'also keep the report as a named profile', checkedName)
    .option('--only <pattern>', 'only cases whose ids hold this; * is any text, and commas part choices');
}

/** Measures, prints and saves, on each browser that was asked for. */
export function measureWith<F extends MeasuringFlags>(
  flags: F,
  run: (one: F) => Promise<Report>,
): Promise<Report> {
  expect(
    flags.save === undefined || (flags.connect ?? []).length < 2,
    '--save keeps one report. With several browsers, use --out.',
  );
  return onEachBrowser(flags, async (one) => {
    const report = await run(one);
    if (flags.save !== undefined) await storeOrWarn(flags.save, report);
    return report;
  });
}

/** The same, for one call on a profiler. */
export function measure(flags: MeasuringFlags, method: Method, ...args: object[]): Promise<Report> {
  return measureWith(flags, (one) => callProfiler<Report>(one, method, ...args));
}

function shape(text: string): Dimensions {
  const [, m, n, k] = (/^\s*(\d+)\s*[x×,]\s*(\d+)\s*[x×,]\s*(\d+)\s*$/i.exec(text) ?? []).map(Number);
  if (m === undefined || n === undefined || k === undefined)
    throw new InvalidArgumentError('A shape is MxNxK, such as 4096x1x14336.');
  return [m, n, k];
}

/** Parses a share that is written as `0.05` or as `5%`. */
export function share(text: string): number {
  const [, digits, percent] = /^\s*(\d*\.?\d+(?:e-?\d+)?)\s*(%?)\s*$/i.exec(text) ?? [];
  if (digits === undefined) throw new InvalidArgumentError('Give a share such as 0.05 or 5%.');
  return Number(digits) / (percent ? 100 : 1);
}

async function quant(flags: QuantFlags): Promise<void> {
  const { formats, errorBudget, only, tensor } = flags;
  expect(tensor === undefined || flags.weights !== undefined, '--tensor needs --weights FILE.');
  const shapes = flags.all ? COMMON_SHAPES.map(([m, k]) => [m, 1, k]) : undefined;
  const options = { formats, dimensions: flags.shape, shapes, errorBudget, only };
  await withWasm((wasm) => wasm.checkQuantOptions(plainOptions(options)));
  const weights =
    flags.weights === undefined
      ? undefined
      : await withSlices(flags.weights, (file) => readTensor(file, tensor));
  await measure(flags, 'profileQuant', { ...options, weights });
}

export function addMeasuringCommands(program: Command): void {
  measuring(program.command('device', { isDefault: true }))
    .description('the roofline, transfers, launch costs, kernels and weight formats')
    .addOption(
      new Option('--preset <name>', 'how much to measure').choices(['quick', 'full']).default('quick'),
    )
    .option(
      '--sustain <seconds>',
      'then keep the GPU busy this long, to find the speed that it settles at',
      seconds,
    )
    .action(async ({ preset, sustain, ...flags }: MeasuringFlags & { preset: string; sustain?: number }) => {
      await measure(flags, 'profileDevice', { preset, only: flags.only, sustainSeconds: sustain });
    });

  measuring(program.command('quant'))
    .description('speed, size and error of weight formats')
    .option('--formats <names>', 'such as Q4_K,Q8_0; all by default', (text) =>
      text.split(/[\s,]+/).filter(Boolean),
    )
    .option('--shape <MxNxK>', 'output rows, activation columns and input length', shape)
    .option('--all', 'sweep eight shapes from common models')
    .option('--weights <file>', 'take the error on a tensor in this GGUF or safetensors file')
    .option('--tensor <name>', 'which tensor; the command `tensors` lists them')
    .option('--error-budget <share>', 'the largest error of a recommended format (default: 10%)', share)
    .action(quant);

  addDoctor(program);
}
