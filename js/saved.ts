// Named reports, kept in this origin's IndexedDB.

import { openDB, type DBSchema, type IDBPDatabase } from 'idb';
import { failure, messageOf } from './errors.js';
import type { Report, Warning } from './generated/types.js';
import { readReport } from './offline.js';
import { describe, keyOf, newestFirst, notSaved, type SavedProfile } from './saved-profile.js';

type StoredProfile = Omit<SavedProfile, 'subject' | 'conditions'> & Partial<SavedProfile>;

/** Reports are apart from their descriptions, so that a list reads none of them. */
interface Stores extends DBSchema {
  profiles: { key: string; value: StoredProfile };
  reports: { key: string; value: string };
}
const STORES = ['profiles', 'reports'] as const;
/** An open waits without end behind another tab's upgrade or delete. A free store opens in milliseconds. */
const OPEN_DEADLINE_MS = 10_000;

function open(): Promise<IDBPDatabase<Stores>> {
  return new Promise((resolve, reject) => {
    const upgrade = (database: IDBPDatabase<Stores>) =>
      STORES.forEach((name) => database.createObjectStore(name));
    const opening = openDB<Stores>('ridgepoint', 1, { upgrade });
    const timer = setTimeout(() => {
      reject(new Error('another tab holds it'));
      opening.then((late) => late.close(), reject);
    }, OPEN_DEADLINE_MS);
    void opening.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** The connection is not kept, so it never stands in the way of another tab. */
async function withStore<T>(use: (database: IDBPDatabase<Stores>) => Promise<T>): Promise<T> {
  let database: IDBPDatabase<Stores> | undefined;
  try {
    return await use((database = await open()));
  } catch (cause) {
    const full = cause instanceof Error && cause.name === 'QuotaExceededError';
    const state = full ? 'is full. Delete some saved profiles' : `cannot be used: ${messageOf(cause)}`;
    throw failure('store-failed', `The browser's storage ${state.replace(/\.$/, '')}.`, cause);
  } finally {
    database?.close();
  }
}

/**
 * Keeps a report under a name, in place of any with that name. A store that is full or blocked is no error:
 * the call resolves to a warning that says why, and otherwise to `undefined`.
 */
export async function saveProfile(name: string, report: Report): Promise<Warning | undefined> {
  const [key, profile] = [keyOf(name), await describe(name, report)];
  const text = JSON.stringify(report);
  return withStore(async (database) => {
    const both = database.transaction(STORES, 'readwrite');
    const write = async () => {
      await both.objectStore('reports').put(text, key);
      await both.objectStore('profiles').put(profile, key);
    };
    await Promise.all([write(), both.done]);
    return undefined;
  }).catch((thrown: unknown) => notSaved(profile.name, thrown));
}

/** Version 0.1.0 stored no subject or conditions, so they are worked out from the report, once. */
async function completed(stored: StoredProfile): Promise<SavedProfile> {
  const profile = { subject: '', conditions: [], ...stored };
  if (stored.conditions) return profile;
  try {
    const report = await loadProfile(stored.name);
    const described = report ? await describe(stored.name, report) : profile;
    const replace = async (database: IDBPDatabase<Stores>) => {
      // Another tab may have deleted or replaced it in the meantime.
      const entry = await database.transaction('profiles', 'readwrite').store.openCursor(keyOf(stored.name));
      if (entry && !entry.value.conditions) await entry.update(described);
    };
    // A full store only means that this is worked out again next time.
    await withStore(replace).catch(() => {});
    return described;
  } catch {
    // A damaged report is still listed, so that it can be deleted.
    return profile;
  }
}

/** The saved profiles, the last measured first. */
export async function listProfiles(): Promise<SavedProfile[]> {
  const stored = await withStore((database) => database.getAll('profiles'));
  return (await Promise.all(stored.map(completed))).sort(newestFirst);
}

/** The report saved under a name, in any letter case, or `undefined` if there is none. */
export async function loadProfile(name: string): Promise<Report | undefined> {
  const key = keyOf(name);
  const text = await withStore((database) => database.get('reports', key));
  return text === undefined ? undefined : readReport(text);
}

/** Resolves to whether there was such a profile. */
export async function deleteProfile(name: string): Promise<boolean> {
  const key = keyOf(name);
  return withStore(async (database) => {
    const both = database.transaction(STORES, 'readwrite');
    const [count] = await Promise.all([
      both.objectStore('profiles').count(key),
      ...STORES.map((store) => both.objectStore(store).delete(key)),
      both.done,
    ]);
    return count > 0;
  });
}
