// Limits on what the recorder keeps. Together they hold it under 96 MiB on one device, however long it runs.

export const MOST = {
  /** This covers minutes of a busy app, and is still quick to draw. */
  events: 50_000,
  /** A large model has a few hundred. */
  pipelines: 2048,
  sourceCharacters: 2 ** 22,
  dispatches: 4096,
  /**
   * The limit on one pipeline's dispatches that differ only in their values. Without it, a frame counter in a
   * uniform would add a dispatch on every frame.
   */
  valueSets: 32,
  /** The limit on the 32-bit words of uniform values in the whole capture. */
  words: 2 ** 19,
  /** The limit on distinct labels. It applies to passes, debug groups and resources separately. */
  labels: 1024,
  labelCharacters: 120,
  debugGroupDepth: 16,
  /** The limit on the frames that are kept one by one. This is over five minutes at 60 frames a second. */
  frames: 20_000,
  /** An app that fails with another message in every frame would bury the first ones, which matter most. */
  problems: 64,
  problemCharacters: 500,
  memoryPoints: 2048,
  /**
   * The limit on passes whose timestamps are still on the GPU. They fill 16 query sets, and Metal allows 32.
   */
  unreadPasses: 32_768,
  devices: 256,
} as const;

/** The label of everything past a limit on labels or pipelines. */
export const OTHERS = '(others)';

export function labelOf(label: unknown): string {
  // Cutting the text can split a surrogate pair, and JSON readers refuse half of one.
  return String(label ?? '')
    .slice(0, MOST.labelCharacters)
    .toWellFormed();
}
