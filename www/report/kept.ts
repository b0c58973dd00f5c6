// Keeps the reports that a view has on show through a reload of this tab. They can be far larger than the tab's
// own storage allows, so that holds only a key into IndexedDB.

import { openDB, type DBSchema } from 'idb';
import { readReport } from 'ridgepoint';
import { recall, remember } from '../storage.js';
import type { Origin, Shown } from './pane.js';

/** Nothing says when a tab is closed for good, so only the newest few entries are kept. */
const MOST_KEPT = 8;

type StoredReport = { text: string; origin: Origin } | undefined;

interface KeptStore extends DBSchema {
  /** Keys count up, so the first are the oldest. */
  shown: { key: number; value: StoredReport[] };
}

/** The key that each view has written since this page was loaded. */
const written = new Map<string, number>();

const keyName = (view: string) => `ridgepoint/shown/${view}`;

const open = () =>
  openDB<KeptStore>('ridgepoint-page', 1, {
    upgrade: (database) => void database.createObjectStore('shown', { autoIncrement: true }),
  });

/** Rejects when the store is full or blocked. */
export async function keepShown(view: string, reports: (Shown | undefined)[]): Promise<void> {
  // Until the new ones are safe, a reload must not bring back older reports in their place.
  remember(keyName(view), null, 'sessionStorage');
  const database = await open();
  try {
    // A key from before the load may also be in use by the tab that this one was duplicated from.
    const earlier = written.get(view);
    if (earlier !== undefined) await database.delete('shown', earlier);
    const stored = reports.map((each) => each && { text: JSON.stringify(each.report), origin: each.origin });
    const key = await database.add('shown', stored);
    written.set(view, key);
    remember(keyName(view), key, 'sessionStorage');
    for (const old of (await database.getAllKeys('shown')).slice(0, -MOST_KEPT))
      await database.delete('shown', old);
  } finally {
    database.close();
  }
}

/** What `keepShown` was last given in this tab. It is empty if there is nothing. */
export async function keptShown(view: string): Promise<(Shown | undefined)[]> {
  const key = recall(keyName(view), 'sessionStorage');
  if (typeof key !== 'number') return [];
  const database = await open();
  const stored = (await database.get('shown', key).finally(() => database.close())) ?? [];
  return Promise.all(
    stored.map(async (each) => each && { report: await readReport(each.text), origin: each.origin }),
  );
}
