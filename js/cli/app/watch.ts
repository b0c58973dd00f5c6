// Opens an app, drives it, and takes the recording of all its frames and workers.

import { setTimeout as delay } from 'node:timers/promises';
import type { Page } from 'puppeteer-core';
import type { CaptureOptions, Recording } from '../../capture/recorder.js';
import { failure, messageOf } from '../../errors.js';
import { printable } from '../output.js';
import { ProblemLog } from './problems.js';
import { AppThreads, recorderCall, type Thread } from './threads.js';

export interface WatchPlan {
  options: CaptureOptions;
  /** Takes the steps that bring the app to the part that is to be captured, if there are any. */
  drive: ((page: Page) => Promise<void>) | undefined;
  /** The capture lasts this long, unless it has its `frames` sooner. */
  seconds: number;
  frames: number | undefined;
  /** What the app does until this many seconds after the steps is left out. */
  skip: number | undefined;
}

/** The recorder waits 15 s for the GPU. A thread that takes longer is stuck in the app's own code. */
const ANSWER_MS = 20_000;
/** How often the threads are asked whether they have their frames. */
const ASK_EVERY_MS = 200;
/** Only a few problems are shown with a step's failure, because the first ones matter most. */
const MOST_PROBLEMS_SHOWN = 5;

const pause = (ms: number) => delay(ms, null, { ref: false });

/** Each thread's answer. It is null from one that failed or did not answer within `ms`. */
function askAll(threads: AppThreads, call: string, ms: number): Promise<unknown[]> {
  const late = pause(ms);
  const ask = (thread: Thread) => Promise.race([thread.evaluate(recorderCall(call)).catch(() => null), late]);
  return Promise.all(threads.all().map(ask));
}

async function open(page: Page, url: string): Promise<void> {
  const refuse = (cause: string) => failure('bad-input', `Cannot open ${url}: ${cause}.`);
  const response = await page.goto(url, { waitUntil: 'domcontentloaded' }).catch((cause: unknown) => {
    throw refuse(messageOf(cause).replace(/ at http.*/s, ''));
  });
  if (response && response.status() >= 400) throw refuse(`the server answered ${response.status()}`);
}

/** Waits for the capture's end. Returns false if its time was up before it had its frames. */
async function wait(threads: AppThreads, { seconds, frames, skip }: WatchPlan): Promise<boolean> {
  const crashed = new Promise((resolve) => threads.page.once('error', resolve)).then(() => 'crashed');
  const sleep = (ms: number) => Promise.race([pause(ms), crashed]);
  if (skip !== undefined) {
    console.error(`Skipping ${skip} s`);
    await sleep(skip * 1000);
    await askAll(threads, 'begin(true)', ANSWER_MS);
  }
  console.error(`Capturing ${frames === undefined ? 'for' : `${frames} frames, for at most`} ${seconds} s`);
  if (frames === undefined) return sleep(seconds * 1000).then(() => true);
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline;) {
    // A thread that has started since the last round begins to count now.
    if ((await askAll(threads, 'begin(false)', 5 * ASK_EVERY_MS)).includes(true)) return true;
    if ((await sleep(ASK_EVERY_MS)) === 'crashed') break;
  }
  return false;
}

async function collect(threads: AppThreads, problems: ProblemLog): Promise<Recording> {
  const answers = await askAll(threads, 'stop()', ANSWER_MS);
  const all = answers
    .filter((answer) => typeof answer === 'string')
    .map((text) => JSON.parse(text) as Recording);
  const [first, ...others] = all;
  if (!first && answers.includes(null))
    throw failure('device-lost', 'The page crashed or stopped answering.');
  if (!first)
    throw failure('no-webgpu', `${threads.page.url()} has no WebGPU, which needs https or localhost.`);
  const captures = all.map(({ capture }) => capture);
  const withDevice = captures.filter(({ devices }) => devices.length > 0).length;
  const unseen = problems.besides(captures.flatMap((each) => each.problems ?? []));
  const capture = {
    ...first.capture,
    problems: [...(first.capture.problems ?? []), ...unseen],
    threads: {
      joined: 0,
      leftOut: Math.max(threads.withDevice - withDevice, 0),
      unreachedWorkers: captures.reduce((sum, each) => sum + (each.threads?.unreachedWorkers ?? 0), 0),
    },
  };
  return { ...first, capture, others };
}

/** Captures the app at `url`, and calls `use` while its threads are still running. */
export async function watch<T>(
  page: Page,
  url: string,
  plan: WatchPlan,
  use: (recording: Recording, threads: Thread[]) => Promise<T>,
): Promise<T> {
  const { options, frames, drive, skip, seconds } = plan;
  const problems = new ProblemLog();
  problems.watchPage(page);
  // An open dialog would block the page forever.
  page.on('dialog', (dialog) => void dialog.dismiss().catch(() => {}));
  const settings = { options, frames, begun: !drive && skip === undefined };
  const threads = await AppThreads.watch(page, url, settings, problems);
  try {
    await open(page, url);
    await drive?.(page).catch((thrown: unknown) => {
      for (const { message } of problems.besides([]).slice(0, MOST_PROBLEMS_SHOWN))
        console.error(`The app had a problem: ${printable(message)}`);
      throw thrown;
    });
    const finished = await wait(threads, plan);
    const message = `The app did not finish ${frames} frames in ${seconds} s. --seconds gives it more time.`;
    const warnings = finished ? [] : [{ code: 'too-few-frames', message, derived: false }];
    return await use({ ...(await collect(threads, problems)), warnings }, threads.all());
  } finally {
    await threads.release();
  }
}
