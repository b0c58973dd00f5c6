// The browser's storage. It may be blocked, full or damaged, and the page must work all the same.

type StoreName = 'localStorage' | 'sessionStorage';

/** What `use` gives, or `otherwise` if the store refuses. Even naming a blocked store throws. */
function attempt<T>(store: StoreName, use: (storage: Storage) => T, otherwise: T): T {
  try {
    return use(window[store]);
  } catch {
    return otherwise;
  }
}

/** What `key` holds, or null. */
export function recall(key: string, store: StoreName = 'localStorage'): unknown {
  return attempt<unknown>(store, (storage) => JSON.parse(storage.getItem(key) ?? 'null'), null);
}

/** Returns whether it was kept. */
export function remember(key: string, value: unknown, store: StoreName = 'localStorage'): boolean {
  return attempt(store, (storage) => (storage.setItem(key, JSON.stringify(value)), true), false);
}

export function forget(key: string): void {
  attempt('localStorage', (storage) => storage.removeItem(key), undefined);
}

export function storedKeys(): string[] {
  return attempt('localStorage', Object.keys, []);
}
