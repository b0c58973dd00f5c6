// Keeps the open capture across a reload. It is too large for the tab's own storage, which holds only its key.

import { openDB, type IDBPDatabase } from 'idb';
import { readReport } from 'ridgepoint';
import type { Shown } from '../../report/pane.js';

const NAME = 'ridgepoint-open-captures';
const STORE = 'captures';
/** A tab that is closed cannot delete its capture, so only the newest few are kept. */
const MOST_KEPT = 4;

interface Kept {
  text: string;
  origin: Shown['origin'];
}

async function withStore<T>(use: (database: IDBPDatabase) => Promise<T>): Promise<T> {
  const database = await openDB(NAME, 1, { upgrade: (fresh) => void fresh.createObjectStore(STORE) });
  return use(database).finally(() => database.close());
}

export async function keepCapture({ report, origin }: Shown): Promise<void> {
  const [earlier, key] = [Number(sessionStorage.getItem(NAME)), Date.now()];
  sessionStorage.setItem(NAME, String(key));
  await withStore(async (database) => {
    await database.delete(STORE, earlier);
    await database.put(STORE, { text: JSON.stringify(report), origin } satisfies Kept, key);
    for (const old of (await database.getAllKeys(STORE)).slice(0, -MOST_KEPT))
      await database.delete(STORE, old);
  });
}

/** The capture that this tab had open, if there was one. */
export async function keptCapture(): Promise<Shown | undefined> {
  const key = sessionStorage.getItem(NAME);
  if (key === null) return undefined;
  const kept = (await withStore((database) => database.get(STORE, Number(key)))) as Kept | undefined;
  return kept && { report: await readReport(kept.text), origin: kept.origin };
}
