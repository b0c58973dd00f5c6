// Chooses the launches whose data is copied for a replay, and keeps those copies within a memory limit.
//
// Nobody knows at first which kernels will be the costliest, and an app may launch them only once. So the first
// launch of every dispatch is copied while there is room. Once times have come back, the costliest dispatches are
// copied at a later launch too, in place of cheaper ones.

import type { CapturedDispatch, Tally } from '../generated/types.js';
import { bindingUses } from './binding-uses.js';
import type { Kernel } from './catalog.js';
import { sizesOf, type Launch, type LaunchCopies } from './dispatches.js';
import type { Session } from './session.js';
import {
  TextureFacts,
  planSnapshot,
  unpackSnapshot,
  type Snapshot,
  type SnapshotLayout,
} from './snapshot-plan.js';
import { SnapshotStore, type Region } from './snapshot-store.js';

/** This is the largest buffer that a device allows by default. */
export const DEFAULT_REPLAY_MIB = 256;
/** A replay holds several copies of its data in a WebAssembly memory of 4 GiB. */
export const MOST_REPLAY_MIB = 1024;
/** Three are replayed. The others are in case the ranking changes before the end. */
const WANTED_KERNELS = 5;
const RANK_EVERY_MS = 250;
/** An app's first launches often work on little or on zeros, so the second snapshot waits for this one. */
const SETTLED_LAUNCH = 8;
/** Each snapshot adds two passes, so first launches are no longer copied when this many snapshots are held. */
const MOST_SNAPSHOTS = 512;
/** A uniform that changes at every step makes each launch a first one, and those must not fill the store. */
const MOST_OF_ONE_SIZE = 4;
/** Each device has a store of its own. Apps use one, and a few libraries open another to look at it. */
const MOST_STORES = 4;
const MIB = 2 ** 20;

interface HeldSnapshot {
  owner: DispatchState;
  layout: SnapshotLayout;
  /** This is set once the bytes have been read from the store. */
  snapshot?: Snapshot;
}

interface DispatchState {
  record: CapturedDispatch;
  sizes: string;
  launches: number;
  /** The earliest is first. */
  held: HeldSnapshot[];
  /** Whether a launch after the first ones has been copied, or never can be. */
  done: boolean;
  /** The ranking under which it was last tried. */
  triedIn?: object;
  reason?: string;
}

/** The time of these launches, from the mean of the first tally that has one. */
function costOf(launches: number, ...tallies: Tally[]): number {
  const timed = tallies.find((tally) => tally.launches > 0);
  return timed ? (launches * timed.totalNs) / timed.launches : 0;
}

const launchesWork = ({ workgroups }: Snapshot) => !workgroups.includes(0);
const changesData = ({ bindings }: Snapshot) => bindings.some(({ after }) => after !== undefined);

export class Snapshots {
  /** The snapshots that `finish` has read, by the keys that it wrote into the dispatches' records. */
  readonly taken = new Map<string, Snapshot>();
  readonly #textures: TextureFacts;
  readonly #stores = new Map<GPUDevice, SnapshotStore>();
  readonly #closing: Promise<void>[] = [];
  readonly #states = new Map<CapturedDispatch, DispatchState>();
  readonly #held = new Map<Region, HeldSnapshot>();
  readonly #uses = new WeakMap<Kernel, ReturnType<typeof bindingUses>>();
  readonly #timer: ReturnType<typeof setInterval>;
  /** The rank of each of the costliest kernels' costliest dispatches, from 0. */
  #wanted = new Map<CapturedDispatch, number>();
  #storesLeft = MOST_STORES;
  #stopped = false;

  /** This must be made before the recorder watches devices, so that it is the last to put off a `destroy`. */
  constructor(
    readonly session: Session,
    readonly limitMiB: number,
  ) {
    const { hooks } = session;
    this.#textures = new TextureFacts(hooks);
    this.#timer = setInterval(() => hooks.attempt(() => this.#rank()), RANK_EVERY_MS);
    hooks.watch(GPUAdapter, 'requestDevice', {
      after: (_, __, coming) => coming.then((device) => this.#open(device).then(() => device)),
    });
    const close = (device: unknown) => this.#close(device as GPUDevice);
    hooks.replace(
      GPUDevice,
      'destroy',
      (destroy) =>
        function () {
          const reading = close(this);
          return reading ? void reading.finally(() => destroy.call(this)) : destroy.call(this);
        },
    );
  }

  /** Called before every launch. Returns the copies to make around it, if it is to be copied. */
  plan(launch: Launch): LaunchCopies | undefined {
    const { variant, encoding, code, canSplit } = launch;
    const { kernel, record } = variant;
    if (!record) return;
    let state = this.#states.get(record);
    if (!state) {
      state = { record, sizes: sizesOf(record), launches: 0, held: [], done: false };
      this.#states.set(record, state);
    }
    // An indirect dispatch often launches nothing at first, before its counts have been worked out.
    const early = ++state.launches <= (record.indirect ? 2 : 1);
    if (!early && !this.#isDue(state)) return;
    state.triedIn = this.#wanted;
    const refuse = (reason: string) => void (state.reason = reason);

    const store = this.#stores.get(encoding.watched.deviceTimestamps.device);
    if (!store) return refuse("The app's device had no room for a copy of its data.");
    if (!canSplit) return refuse("Its pass holds the app's own timestamps, so no copy can be put into it.");
    if (code === undefined || kernel.record.source === undefined) return refuse('Its source was dropped.');
    if (early && !this.#takesFirstLaunch(state)) return refuse(this.#noRoom);
    const uses = this.#uses.get(kernel) ?? bindingUses(code);
    this.#uses.set(kernel, uses);
    const plan = planSnapshot(this.session, this.#textures, uses, launch);
    if (typeof plan === 'string') return refuse(plan);
    const { layout } = plan;
    if (layout.bytes > store.buffer.size) {
      state.done = true;
      const [needed, limit] = [layout.bytes, store.buffer.size].map((bytes) => Math.ceil(bytes / MIB));
      const cause =
        limit === this.limitMiB ? 'the memory for replays is' : "the app's device allows a buffer of";
      return refuse(`Its data takes ${needed} MiB, and ${cause} ${limit} MiB.`);
    }
    const [region, replaced = []] = store.claim(layout.bytes, early ? [] : this.#spareFor(state)) ?? [];
    if (!region) return refuse(this.#noRoom);
    replaced.forEach((each) => this.#forget(each));
    const held = { owner: state, layout };
    this.#held.set(region, held);
    state.held.push(held);
    state.done = !early;
    return {
      before: (encoder) => plan.copy('before', encoder, store.buffer, region.start),
      after(encoder) {
        plan.copy('after', encoder, store.buffer, region.start);
        store.markFilled(encoder, region);
      },
      submitted: () => void (region.submitted = true),
    };
  }

  /** What the app did so far no longer counts. Its snapshots stay, but each may be taken again. */
  discard(): void {
    for (const state of this.#states.values()) state.done = false;
  }

  /** Reads the snapshots back, and notes in each dispatch's record the key of its snapshot or why it has none. */
  async finish(): Promise<void> {
    this.#stopped = true;
    clearInterval(this.#timer);
    [...this.#stores.keys()].forEach((device) => void this.#close(device));
    await Promise.all(this.#closing);
    for (const { record, held, reason } of this.#states.values()) {
      const read = held.flatMap(({ snapshot }) => snapshot ?? []).reverse();
      const snapshot = read.filter(launchesWork).find(changesData) ?? read.find(launchesWork);
      if (snapshot) {
        // The recordings of several threads are joined, so a key must be unique among them all.
        const key = crypto.randomUUID();
        this.taken.set(key, snapshot);
        record.replay = { snapshot: key };
      } else if (read.length > 0)
        record.replay = { reason: 'The launches that were copied had no workgroups.' };
      else if (held.length > 0) record.replay = { reason: 'Its submit was refused, or its device was lost.' };
      else record.replay = { reason };
    }
  }

  get #noRoom(): string {
    return `The ${this.limitMiB} MiB of memory for replays held other kernels' data when it ran.`;
  }

  #takesFirstLaunch({ sizes }: DispatchState): boolean {
    if (this.#held.size >= MOST_SNAPSHOTS) return false;
    return [...this.#held.values()].filter(({ owner }) => owner.sizes === sizes).length < MOST_OF_ONE_SIZE;
  }

  #isDue({ record, done, triedIn, held, launches }: DispatchState): boolean {
    if (done || triedIn === this.#wanted || !this.#wanted.has(record)) return false;
    return held.length === 0 || launches >= SETTLED_LAUNCH;
  }

  /** As in the report, a kernel's costliest dispatch is the costliest set of values of its costliest size. */
  #rank(): void {
    const { kernels } = this.session.catalog;
    const tallies = [...kernels.values()].map(({ record }) => record.timed);
    const costs = [...this.#states.values()].map((state) => {
      const { launchCount, timed, pipeline } = state.record;
      return { state, ns: costOf(launchCount, timed, tallies[pipeline] ?? timed) };
    });
    const costliestFirst = (items: typeof costs, key: (state: DispatchState) => unknown) => {
      const groups = [...Map.groupBy(items, ({ state }) => key(state)).values()];
      const totals = groups.map((group) => ({ group, ns: group.reduce((sum, { ns }) => sum + ns, 0) }));
      return totals.sort((a, b) => b.ns - a.ns).map(({ group }) => group);
    };
    this.#wanted = new Map();
    for (const kernel of costliestFirst(costs, ({ record }) => record.pipeline).slice(0, WANTED_KERNELS)) {
      const [size = []] = costliestFirst(kernel, ({ sizes }) => sizes);
      const top = size.reduce((a, b) => (b.ns > a.ns ? b : a));
      this.#wanted.set(top.state.record, this.#wanted.size);
    }
  }

  /** The regions that a wanted dispatch may take, with the least valuable first. */
  #spareFor({ record }: DispatchState): Region[] {
    const worth = ({ owner }: HeldSnapshot) => costOf(owner.record.launchCount, owner.record.timed);
    const rankOf = (held: HeldSnapshot) =>
      held === held.owner.held.at(-1) ? (this.#wanted.get(held.owner.record) ?? Infinity) : WANTED_KERNELS;
    // A dispatch that has one snapshot already does not take the only one of another that is wanted.
    const least = this.#states.get(record)?.held.length
      ? WANTED_KERNELS
      : (this.#wanted.get(record) ?? 0) + 1;
    return [...this.#held]
      .filter(([, held]) => rankOf(held) >= least)
      .sort(([, a], [, b]) => rankOf(b) - rankOf(a) || worth(a) - worth(b))
      .map(([region]) => region);
  }

  #forget(region: Region): void {
    const held = this.#held.get(region);
    this.#held.delete(region);
    if (!held) return;
    const { owner } = held;
    Object.assign(owner, { held: owner.held.filter((each) => each !== held), reason: this.#noRoom });
    owner.done &&= owner.held.length > 0;
  }

  async #open(device: GPUDevice): Promise<void> {
    if (this.#storesLeft === 0 || this.#stopped) return;
    this.#storesLeft--;
    const store = await SnapshotStore.open(device, this.session.hooks, this.limitMiB * MIB).catch(() => {});
    if (store) this.#stores.set(device, store);
    else this.#storesLeft++;
    if (this.#stopped) void this.#close(device);
  }

  /** Returns a promise if there are snapshots to read. */
  #close(device: GPUDevice): Promise<void> | undefined {
    const store = this.#stores.get(device);
    if (!store) return;
    this.#stores.delete(device);
    if (store.isEmpty) {
      this.#storesLeft++;
      return void store.buffer.destroy();
    }
    const reading = store
      .close((region, bytes) => {
        const held = this.#held.get(region);
        if (held) held.snapshot = unpackSnapshot(held.layout, bytes);
      })
      .catch(() => {});
    this.#closing.push(reading);
    return reading;
  }
}
