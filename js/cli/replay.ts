// Takes the app's data out of its threads, and replays its costliest kernels once the app has been closed.

import { InvalidArgumentError, type Command } from 'commander';
import { specsWithData, withReplays, type SpecsWithData } from '../capture/replay.js';
import type { Snapshot } from '../capture/snapshot-plan.js';
import { SNAPSHOTS, type SnapshotOutline } from '../capture/snapshot-transfer.js';
import { DEFAULT_REPLAY_MIB, MOST_REPLAY_MIB } from '../capture/snapshots.js';
import type { Report } from '../generated/types.js';
import { within } from './browser.js';
import { printable } from './output.js';
import { withProfiler, type BrowserFlags } from './remote.js';

export interface ReplayFlags {
  replay: boolean;
  /** In MiB. */
  replayMemory: number;
}

/** A frame or a worker of the app. */
interface SnapshotSource {
  evaluate(expression: string): Promise<unknown>;
}

/** The app may still be running, and its thread is held up for no more than a few milliseconds by this much. */
const PIECE_BYTES = 2 ** 22;
/** A thread that takes longer over one piece is stuck in the app's own code. */
const ANSWER_MS = 20_000;

function mebibytes(text: string): number {
  const value = Number(text);
  if (!(Number.isInteger(value) && value >= 1 && value <= MOST_REPLAY_MIB))
    throw new InvalidArgumentError(`Give a whole number of MiB, from 1 to ${MOST_REPLAY_MIB}.`);
  return value;
}

export function withReplayFlags(command: Command): Command {
  return command
    .option('--no-replay', "copy none of the app's data, and run no kernel again")
    .option(
      '--replay-memory <MiB>',
      "the GPU memory for copies of the app's data",
      mebibytes,
      DEFAULT_REPLAY_MIB,
    );
}

function ask(thread: SnapshotSource, method: string, ...args: unknown[]): Promise<unknown> {
  const call = `globalThis[Symbol.for('${SNAPSHOTS}')]?.${method}(...${JSON.stringify(args)})`;
  return within(ANSWER_MS, thread.evaluate(call));
}

/** The answers come from the app's page, so they may ask for no more memory than a snapshot can have. */
async function download(threads: SnapshotSource[], key: string, mostBytes: number): Promise<Snapshot> {
  const [thread, { lengths, ...rest }] = await Promise.any(
    threads.map(async (each) => {
      const outline = JSON.parse(String(await ask(each, 'outline', key))) as SnapshotOutline;
      return [each, outline] as const;
    }),
  );
  const parts: Uint8Array[] = [];
  for (const [part, length] of lengths.entries()) {
    if (!((mostBytes -= length) >= 0)) throw new Error('The snapshot is larger than the memory for replays.');
    const bytes = new Uint8Array(length);
    for (let start = 0; start < length; start += PIECE_BYTES) {
      const piece = await ask(thread, 'piece', key, part, start, start + PIECE_BYTES);
      bytes.set(Buffer.from(String(piece), 'base64'), start);
    }
    parts.push(bytes);
  }
  return { ...rest, parts };
}

/**
 * Must be called while the app's threads still run. It takes the data of the kernels to replay or, for `--specs`, of
 * every dispatch that was copied. A snapshot that cannot be read is left out, and the report then says so.
 */
export function takeSpecsWithData(
  report: Report,
  threads: SnapshotSource[],
  { replayMemory, specs }: ReplayFlags & { specs?: string },
): Promise<SpecsWithData> {
  const fetch = (key: string) => download(threads, key, replayMemory * 2 ** 20).catch(() => undefined);
  return specsWithData(report, fetch, specs !== undefined);
}

/** Returns the report with its replays. They run in a new browser or tab, so that nothing of the app disturbs them. */
export async function withReplaysInBrowser(
  report: Report,
  specs: SpecsWithData,
  flags: BrowserFlags & ReplayFlags,
): Promise<Report> {
  if (!flags.replay) return report;
  return withReplays(report, specs, (use) =>
    withProfiler(flags, (call) =>
      use((spec) => {
        console.error(printable(`Replaying ${spec.name}`));
        return call<Report>('profileKernel', spec, {});
      }),
    ),
  );
}
