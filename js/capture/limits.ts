// What the recorder keeps, at most. Together these hold it under 96 MiB on one device, however long it runs.

export const MOST = {
  /** Minutes of a busy app, and still quick to draw. */
  events: 50_000,
  /** A large model has a few hundred. */
  pipelines: 2048,
  sourceCharacters: 2 ** 22,
  dispatches: 4096,
  /** Of one pipeline, dispatches that differ only in their values. A frame counter would make one a frame. */
  valueSets: 32,
  /** Of uniform values, in all. */
  words: 2 ** 19,
  /** Of passes, and of resources. */
  labels: 1024,
  labelCharacters: 120,
  memoryPoints: 2048,
  /** Passes whose timestamps are still on the GPU. They fill 16 query sets, and Metal allows 32. */
  unreadPasses: 32_768,
  devices: 256,
} as const;

/** The label of everything past a limit on labels or pipelines. */
export const OTHERS = '(others)';

export function labelOf(label: unknown): string {
  // A cut can part a surrogate pair, and JSON readers refuse half of one.
  return String(label ?? '')
    .slice(0, MOST.labelCharacters)
    .toWellFormed();
}
