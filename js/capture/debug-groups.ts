// The debug groups that the app opens, as a tree with the launches and clock readings of each.

import type { CapturedDebugGroup } from '../generated/types.js';
import { emptyTally } from './catalog.js';
import { MOST, OTHERS, labelOf } from './limits.js';

export interface DebugGroup {
  record: CapturedDebugGroup;
  inner: Map<string, DebugGroup>;
}

export class DebugGroups {
  readonly records: CapturedDebugGroup[] = [];
  droppedLabels = 0;
  /** The work that is in no group. */
  readonly root = this.#create([]);

  /** Returns the group that `pushDebugGroup(given)` opens inside `outer`. */
  inside(outer: DebugGroup, given: unknown): DebugGroup {
    const [label, { path }] = [labelOf(given), outer.record];
    let group = outer.inner.get(label);
    if (group) return group;
    if (path.length >= MOST.debugGroupDepth) return outer;
    if (this.records.length >= MOST.labels && !(outer === this.root && label === OTHERS)) {
      this.droppedLabels++;
      return outer === this.root ? this.inside(outer, OTHERS) : outer;
    }
    group = this.#create([...path, label]);
    outer.inner.set(label, group);
    return group;
  }

  discard(): void {
    for (const record of this.records) {
      Object.assign(record, { launchCount: 0, unsplitLaunches: 0, timed: emptyTally() });
    }
  }

  #create(path: string[]): DebugGroup {
    const record = { path, launchCount: 0, unsplitLaunches: 0, timed: emptyTally() };
    this.records.push(record);
    return { record, inner: new Map() };
  }
}
