// The commands that capture a running app, and export a trace or kernel specs from a capture.

import { mkdirSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { InvalidArgumentError, type Command } from 'commander';
import { MOST } from '../capture/limits.js';
import type { Recording } from '../capture/recorder.js';
import type { SpecsWithData } from '../capture/replay.js';
import { exportTrace, reportOf, specsOf } from '../capture/reports.js';
import { expect, failure, messageOf } from '../errors.js';
import type { Report } from '../generated/types.js';
import { seconds } from './amounts.js';
import { addStepFlags, prepareSteps } from './app/steps.js';
import type { Thread } from './app/threads.js';
import { watch, type WatchPlan } from './app/watch.js';
import { checkWritable, writeAtomically } from './disk.js';
import { onEachBrowser } from './machines.js';
import { withOutputFlags, type OutputFlags } from './output.js';
import { withBrowserFlags, withPage, type BrowserFlags } from './remote.js';
import { takeSpecsWithData, withReplayFlags, withReplaysInBrowser, type ReplayFlags } from './replay.js';
import { serveFolder } from './server.js';
import { openReport } from './show.js';
import { writeSideFiles } from './side-files.js';

const DEFAULT_SECONDS = 10;
/** The time that an app gets for the frames of `--frames`, and for each step, which may load a model. */
const PATIENCE_SECONDS = 60;
/** The recorder needs two frames to tell what an app repeats. */
const FEWEST_FRAMES = 2;

interface ExportFlags {
  trace?: string;
  specs?: string;
}

type CaptureFlags = BrowserFlags &
  OutputFlags &
  ExportFlags &
  ReplayFlags & { seconds?: number; frames?: number; skip?: number; stepTimeout: number; detailed?: boolean };

function secondsOrZero(text: string): number {
  return /^\s*0+\.?0*\s*$/.test(text) ? 0 : seconds(text);
}

function frameCount(text: string): number {
  const value = Number(text);
  if (!(Number.isInteger(value) && value >= FEWEST_FRAMES && value <= MOST.frames))
    throw new InvalidArgumentError(`Give a whole number from ${FEWEST_FRAMES} to ${MOST.frames}.`);
  return value;
}

/**
 * Calls `use` with the app's address. A file's folder is served on loopback, because modules do not load from
 * files.
 */
async function withAddress<T>(app: string, use: (url: string) => Promise<T>): Promise<T> {
  if (/^https?:\/\//i.test(app)) {
    expect(URL.canParse(app), `${app} is not a valid address.`);
    return use(app);
  }
  const isFile = statSync(app, { throwIfNoEntry: false })?.isFile() ?? false;
  expect(isFile, `${app} is neither a file nor an address that starts with http:// or https://.`);
  const { url, server } = await serveFolder(dirname(resolve(app)), 0);
  return use(url + encodeURIComponent(basename(app))).finally(() => server.close().closeAllConnections());
}

/** Returns the report without its replays, and the data that they need. */
function capture(app: string, plan: WatchPlan, flags: CaptureFlags): Promise<[Report, SpecsWithData]> {
  const finish = async (recording: Recording, threads: Thread[]): Promise<[Report, SpecsWithData]> => {
    const report = await reportOf(recording);
    return [report, await takeSpecsWithData(report, threads, flags)];
  };
  return withAddress(app, (url) => withPage(flags, (page) => watch(page, url, plan, finish)));
}

async function checkExports({ trace, specs }: ExportFlags): Promise<void> {
  if (trace !== undefined) await checkWritable(trace);
  if (specs === undefined) return;
  try {
    mkdirSync(specs, { recursive: true });
  } catch (cause) {
    throw failure('bad-input', `Cannot make the folder ${specs}: ${messageOf(cause)}.`, cause);
  }
}

async function writeExports(
  report: Report,
  { trace, specs: folder }: ExportFlags,
  withData?: SpecsWithData,
): Promise<void> {
  if (trace !== undefined) await writeAtomically(trace, await exportTrace(report));
  if (folder === undefined) return;
  const dispatches = report.analysis.capture?.kernels.flatMap((kernel) => kernel.dispatches) ?? [];
  const ids = dispatches.filter(({ exportable }) => exportable).map(({ id }) => id);
  const plain = await specsOf(report, ids);
  const specs = new Map([...plain.map((spec, index) => [ids[index], spec] as const), ...(withData ?? [])]);
  for (const [id, spec] of specs) {
    // A label is the app's own text, and must not choose where a file goes.
    const stem = `${id}-${(spec.name ?? '').replace(/[^a-z0-9]+/gi, '-').slice(0, 40)}`.replace(/-+$/, '');
    const { source = '', ...rest } = await writeSideFiles(spec, folder, stem);
    await writeAtomically(join(folder, `${stem}.wgsl`), source);
    await writeAtomically(
      join(folder, `${stem}.json`),
      `${JSON.stringify({ shader: `${stem}.wgsl`, ...rest })}\n`,
    );
  }
  console.error(`Kernel specs in ${folder}: ${specs.size}`);
}

function withExportFlags(command: Command): Command {
  return command
    .option('--trace <file>', 'write the timeline as a Chrome trace, for Perfetto')
    .option('--specs <folder>', 'write each distinct dispatch as a kernel spec');
}

export function addCapture(program: Command): void {
  const command = program
    .command('capture')
    .description('what limits a running app, and where its GPU time and memory go')
    .argument('<url>', "the app's address, or its HTML file");
  const steps = addStepFlags(command);
  command
    .option('--step-timeout <seconds>', 'how long each of those may take', seconds, PATIENCE_SECONDS)
    .option('--skip <seconds>', 'leave out all that the app does until this long after them', secondsOrZero)
    .option('--frames <n>', 'stop after this many frames or steps of the app', frameCount)
    .option(
      '--seconds <n>',
      `how long to watch (default: ${DEFAULT_SECONDS}, or at most ${PATIENCE_SECONDS} with --frames)`,
      seconds,
    )
    .option('--detailed', 'time every dispatch alone, which slows the app');
  withBrowserFlags(withOutputFlags(withExportFlags(withReplayFlags(command)))).action(
    async (app: string, flags: CaptureFlags) => {
      expect(
        (flags.connect ?? []).length < 2 || (flags.trace ?? flags.specs) === undefined,
        'With several browsers, save the captures with --out, and then use `ridgepoint extract` on each.',
      );
      await checkExports(flags);
      const { detailed, replay, replayMemory, frames, skip } = flags;
      const plan: WatchPlan = {
        options: { detailed, replay, replayMemory },
        drive: steps.length > 0 ? await prepareSteps(steps, flags.stepTimeout) : undefined,
        seconds: flags.seconds ?? (frames === undefined ? DEFAULT_SECONDS : PATIENCE_SECONDS),
        frames,
        skip,
      };
      let withData: SpecsWithData | undefined;
      const report = await onEachBrowser(flags, async (one) => {
        const [captured, specs] = await capture(app, plan, one);
        withData = specs;
        return withReplaysInBrowser(captured, specs, one);
      });
      await writeExports(report, flags, withData);
    },
  );

  withExportFlags(program.command('extract'))
    .description("write a saved capture's trace or kernel specs; needs no GPU")
    .argument('<report>', 'a saved capture')
    .action(async (path: string, flags: ExportFlags) => {
      expect(
        flags.trace !== undefined || flags.specs !== undefined,
        'Give --trace FILE, --specs FOLDER or both.',
      );
      const report = await openReport(path);
      expect(report.kind === 'capture', `${path} is not a capture of an app.`);
      await checkExports(flags);
      await writeExports(report, flags);
    });
}
