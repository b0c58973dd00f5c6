// Changes to the saved profiles, each of which is announced to every tab.

import { deleteProfile, listProfiles, loadProfile, saveProfile, type Report, type Warning } from 'ridgepoint';
import { stampOf } from '#display';

/** A day's work, and about 10 MB if each is a full report. Named profiles are never dropped. */
export const MOST_RUNS = 30;
const RUN_NAME = /^Run \d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC( \(\d+\))?$/;

// A channel does not hear its own messages, so there are two, and this tab hears of its own runs as well.
const [announcements, news] = [1, 2].map(() => new BroadcastChannel('ridgepoint/history'));

export function onHistoryChange(changed: () => void): void {
  news?.addEventListener('message', changed);
}

async function announced<T>(change: Promise<T>): Promise<T> {
  return change.finally(() => announcements?.postMessage(null));
}

/** The saved name that `name` would replace. The store ignores letter case. */
export async function nameInUse(name: string): Promise<string | undefined> {
  const key = name.trim().normalize().toLowerCase();
  return (await listProfiles()).find((each) => each.name.toLowerCase() === key)?.name;
}

export async function keepNamed(name: string, report: Report): Promise<void> {
  const warning = await announced(saveProfile(name, report));
  if (warning) throw new Error(warning.message);
}

/** Deletes a profile, and gives its report so that this can be undone. A damaged one gives none. */
export async function remove(name: string): Promise<Report | undefined> {
  const report = await loadProfile(name).catch(() => undefined);
  await announced(deleteProfile(name));
  return report;
}

/** Adds a run to the history, and drops the oldest. Resolves to a warning if it could not be kept. */
export async function keepRun(report: Report): Promise<Warning | undefined> {
  const runs = (await listProfiles().catch(() => []))
    .map(({ name }) => name)
    .filter((name) => RUN_NAME.test(name));
  const stem = `Run ${stampOf(report)} UTC`;
  let name = stem;
  // Two tabs can begin runs in the same second.
  for (let count = 2; runs.includes(name); count++) name = `${stem} (${count})`;
  const warning = await announced(saveProfile(name, report));
  // An old run goes only once the new one is safe. One that cannot be dropped is tried again after the next run.
  if (!warning) await announced(Promise.allSettled(runs.slice(MOST_RUNS - 1).map(deleteProfile)));
  return warning;
}
