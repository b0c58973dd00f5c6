// Hands snapshots from an app's thread to the command line, which can only evaluate text and receive text.

import type { Snapshot } from './snapshot-plan.js';

/** The name of the global symbol under which a thread offers its snapshots. */
export const SNAPSHOTS = 'ridgepoint.snapshots';

/** A snapshot with the length of each part in place of its bytes. */
export type SnapshotOutline = Omit<Snapshot, 'parts'> & { lengths: number[] };

function base64Of(bytes: Uint8Array): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).replace(/^[^,]*,/, ''));
    reader.onerror = () => reject(reader.error as Error);
    reader.readAsDataURL(new Blob([bytes as Uint8Array<ArrayBuffer>]));
  });
}

export function offerSnapshots(snapshots: Map<string, Snapshot>): void {
  Reflect.set(globalThis, Symbol.for(SNAPSHOTS), {
    /** The JSON of an outline, or undefined if the snapshot is another thread's. */
    outline(key: string): string | undefined {
      const { parts, ...rest } = snapshots.get(key) ?? {};
      return parts && JSON.stringify({ ...rest, lengths: parts.map(({ length }) => length) });
    },
    piece: (key: string, part: number, start: number, end: number) =>
      base64Of(snapshots.get(key)?.parts[part]?.subarray(start, end) ?? new Uint8Array()),
  });
}
