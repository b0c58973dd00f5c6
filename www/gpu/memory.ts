// Notices a run that never ended, as when a phone closes a page for its memory, and keeps a smaller budget.

import type { Progress } from 'ridgepoint';
import { forget, recall, remember } from '../storage.js';
import type { Gpu } from './call.js';

/** While a run is under way, this key holds its budget, and the tab holds a lock of the same name. */
const RUNNING = 'ridgepoint-running';
const BUDGET = 'ridgepoint-memory-budget';
/** The package refuses a smaller budget. */
const LEAST_BYTES = 32 * 2 ** 20;

function storedBytes(key: string): number | undefined {
  const bytes = Number(recall(key));
  return Number.isFinite(bytes) && bytes >= LEAST_BYTES ? bytes : undefined;
}

function store(key: string, bytes: number | undefined): void {
  if (bytes === undefined) forget(key);
  else remember(key, bytes);
}

/** The budget that the visitor chose, if any. */
export const chosenBudget = (): number | undefined => storedBytes(BUDGET);

export function chooseBudget(bytes: number | undefined): void {
  store(BUDGET, bytes);
  store(RUNNING, undefined);
}

/** The budget of a run that never ended and is not going on in another tab, with a smaller one to offer. */
export async function unfinishedRun(): Promise<{ bytes: number; smaller: number } | undefined> {
  const bytes = storedBytes(RUNNING);
  if (bytes === undefined || (await navigator.locks.query()).held?.some(({ name }) => name === RUNNING))
    return undefined;
  return { bytes, smaller: Math.max(Math.floor(bytes / 4), LEAST_BYTES) };
}

/** Gives each run the chosen budget, and marks it in storage until it ends or the visitor leaves. */
export function withBudget(gpu: Gpu): Gpu {
  const run: Gpu['run'] = ({ args, ...call }, options) => {
    const given = { ...(args.at(-1) as object), memoryBudgetBytes: chosenBudget() };
    const job = { ...call, args: [...args.slice(0, -1), given] } as Parameters<Gpu['run']>[0];
    const onProgress = (progress: Progress) => {
      store(RUNNING, progress.report.memoryBudgetBytes ?? undefined);
      options.onProgress(progress);
    };
    const unmark = () => store(RUNNING, undefined);
    addEventListener('pagehide', unmark);
    const running = gpu.run(job, { ...options, onProgress }).finally(() => {
      removeEventListener('pagehide', unmark);
      unmark();
    });
    navigator.locks.request(RUNNING, { mode: 'shared' }, () => running).catch(() => {});
    return running;
  };
  return { ...gpu, run };
}
