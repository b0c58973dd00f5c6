// The pipelines, distinct dispatches and passes seen so far, with their counts and clock readings.

import type {
  CapturedDispatch,
  CapturedPass,
  CapturedPipeline,
  PassNaming,
  Sampling,
  Tally,
} from '../generated/types.js';
import type { DebugGroup } from './debug-groups.js';
import { MOST, OTHERS } from './limits.js';

export interface PipelineFacts {
  label: string;
  shaderLabel?: string;
  code?: string;
  entry?: string;
  constants: Record<string, number>;
  kernel?: Kernel;
}

export interface Kernel {
  index: number;
  record: CapturedPipeline;
  variants: Map<string, DistinctDispatch>;
  /** The number of its launches that were encoded in a pass of their own outside the sample. */
  isolated: number;
  /** This one entry counts all the kernel's dispatches that came after the limit on distinct dispatches. */
  rest?: DistinctDispatch;
}

export interface DistinctDispatch {
  kernel: Kernel;
  record?: CapturedDispatch;
  /**
   * The encoder that will copy the dispatch's values out, or true once such an encoder has been submitted.
   */
  reader?: object | true;
  /** Whether its values already count against the limit. */
  budgeted?: boolean;
  /** For an indirect dispatch, the number of its launches that have been encoded. */
  indirectLaunches?: number;
  /** Whether a launch of it has been encoded yet. */
  seen?: boolean;
}

/** What a render pass drew, and the name that it gets if it has no label. */
export interface RenderFacts {
  name: string;
  namedBy: PassNaming;
  draws: number;
  target: [width: number, height: number] | undefined;
}

/** A pass as the GPU sees it. It is one of the app's passes, or a part of one that was split. */
export interface PassRecord {
  label: string;
  render?: RenderFacts;
  counts: Map<DistinctDispatch, number>;
  /** The number of launches in each debug group. */
  debugGroups: Map<DebugGroup, number>;
  /** Whether the pass could have been split, so that a sample of others can say how to divide its time. */
  splittable: boolean;
  /** In a split pass, this is the end of the part before this one. */
  previous?: { endNs?: number };
  /** The time at which the pass ended, once its timestamps have been read. */
  end: { endNs?: number };
  /** The tallies that the pass's time is added to. They are chosen when it is submitted. */
  owner?: { tallies: Tally[]; launches: number; pipeline?: number; mixesGroups?: boolean };
}

export const emptyTally = (): Tally => ({ passes: 0, launches: 0, totalNs: 0, leastNs: 0, greatestNs: 0 });

export function addReading(tally: Tally, ns: number, launches: number): void {
  tally.leastNs = tally.passes === 0 ? ns / launches : Math.min(tally.leastNs, ns / launches);
  tally.greatestNs = Math.max(tally.greatestNs, ns / launches);
  tally.passes++;
  tally.launches += launches;
  tally.totalNs += ns;
}

function addUnsplit(record: { unsplitLaunches?: number }, launches: number): void {
  record.unsplitLaunches = (record.unsplitLaunches ?? 0) + launches;
}

export class Catalog {
  readonly sources = new Map<string, number>();
  readonly kernels = new Map<string, Kernel>();
  readonly dispatches: CapturedDispatch[] = [];
  readonly passes = new Map<string, CapturedPass>();
  readonly dropped = { launches: 0, sources: 0, labels: 0 };
  readonly sampling: Sampling = { mixedPipelines: emptyTally(), mixedGroupsNs: 0 };
  wordsLeft: number = MOST.words;
  #charactersLeft: number = MOST.sourceCharacters;

  /**
   * Returns a pipeline's entry. It is made on first use, so that pipelines which are never used take no room.
   */
  kernel(facts: PipelineFacts | undefined): Kernel {
    return facts ? (facts.kernel ??= this.#enter(facts)) : this.#enter({ label: OTHERS, constants: {} });
  }

  /** `sizes` and `values` tell one dispatch from another. `describe` is called only for a new one. */
  variant(kernel: Kernel, sizes: string, values: string, describe: () => CapturedDispatch): DistinctDispatch {
    const { variants } = kernel;
    const exact = `${sizes}|${values}`;
    const key = variants.size < MOST.valueSets || variants.has(exact) ? exact : sizes;
    let variant = variants.get(key);
    if (variant) return variant;
    if (this.dispatches.length >= MOST.dispatches) return (kernel.rest ??= { kernel });
    variant = { kernel, record: describe() };
    this.dispatches.push(variant.record as CapturedDispatch);
    variants.set(key, variant);
    return variant;
  }

  /**
   * Counts a submitted pass's launches, and chooses the tallies for its time. An empty compute pass gets
   * none.
   */
  submit(piece: PassRecord): void {
    let [launches, mixed] = [0, false];
    let first: DistinctDispatch | undefined;
    for (const [variant, count] of piece.counts) {
      variant.kernel.record.launchCount += count;
      if (variant.record) variant.record.launchCount += count;
      else this.dropped.launches += count;
      launches += count;
      mixed ||= (first ??= variant).kernel !== variant.kernel;
    }
    if (piece.splittable && piece.counts.size > 1) {
      for (const [{ kernel, record }, count] of piece.counts) {
        if (record) addUnsplit(record, count);
        if (mixed) addUnsplit(kernel.record, count);
      }
    }
    if (mixed && piece.splittable) {
      piece.owner = { tallies: [this.sampling.mixedPipelines], launches };
    } else if (piece.render || mixed) {
      piece.owner = { tallies: [this.#countPass(piece).timed], launches: launches || 1 };
    } else if (first) {
      const { kernel, record } = first;
      const tallies = [kernel.record.timed, ...(record && piece.counts.size === 1 ? [record.timed] : [])];
      piece.owner = { tallies, launches, pipeline: kernel.index };
    }
    for (const [{ record }, count] of piece.debugGroups) {
      record.launchCount += count;
      if (piece.debugGroups.size === 1) piece.owner?.tallies.push(record.timed);
      else if (piece.splittable && piece.owner) {
        addUnsplit(record, count);
        piece.owner.mixesGroups = true;
      }
    }
    piece.counts.clear();
    piece.debugGroups.clear();
  }

  /** Gives a pipeline the label that the app set after creating it. */
  relabel(facts: PipelineFacts, label: string): void {
    // Launches from before it had any label stay with it. Otherwise later launches go under the new label.
    if (facts.kernel?.record.label === '') facts.kernel.record.label = label;
    else facts.kernel = undefined;
    facts.label = label;
  }

  /** Forgets every launch so far. The pipelines and dispatches stay, because the app's objects refer to them. */
  discard(): void {
    const kernels = [...this.kernels.values()];
    for (const record of [...kernels.map((kernel) => kernel.record), ...this.dispatches]) {
      Object.assign(record, { launchCount: 0, unsplitLaunches: 0, timed: emptyTally() });
    }
    for (const kernel of kernels) {
      kernel.isolated = 0;
      kernel.variants.forEach((variant) => (variant.seen = false));
    }
    this.passes.clear();
    this.dropped.launches = 0;
    Object.assign(this.sampling, { mixedPipelines: emptyTally(), mixedGroupsNs: 0 });
  }

  #countPass(piece: PassRecord): CapturedPass {
    const { render } = piece;
    const derived = piece.label === '' ? render : undefined;
    piece.label = derived?.name ?? piece.label;
    // Passes with one derived name may do different jobs, which the sizes of their targets often tell apart.
    const pass = this.#pass(render !== undefined, piece.label, derived?.target?.join() ?? '');
    pass.count++;
    if (!render) return pass;
    const area = (sides?: [number, number] | null) => (sides ? sides[0] * sides[1] : 0);
    if (pass.label !== OTHERS) pass.namedBy = derived?.namedBy;
    pass.draws = (pass.draws ?? 0) + render.draws;
    if (area(render.target) > area(pass.target)) pass.target = render.target;
    return pass;
  }

  #enter({ label, shaderLabel = '', code, entry, constants }: PipelineFacts): Kernel {
    const full = this.kernels.size >= MOST.pipelines;
    const source = code === undefined ? undefined : this.#source(code, full);
    // There is no way to tell whether two dropped sources were the same, so each gets a key of its own.
    const unknown = code !== undefined && source === undefined && this.kernels.size;
    const key = JSON.stringify([label, source, entry, constants, unknown]);
    let kernel = this.kernels.get(key);
    if (kernel) return kernel;
    if (full && code !== undefined) {
      this.dropped.labels++;
      return this.kernel(undefined);
    }
    const record = { label, shaderLabel, source, entry, constants, launchCount: 0, timed: emptyTally() };
    kernel = { index: this.kernels.size, record, variants: new Map(), isolated: 0 };
    this.kernels.set(key, kernel);
    return kernel;
  }

  #source(code: string, full: boolean): number | undefined {
    if (this.sources.has(code)) return this.sources.get(code);
    if (full || code.length > this.#charactersLeft) return void this.dropped.sources++;
    this.#charactersLeft -= code.length;
    return this.sources.set(code, this.sources.size).size - 1;
  }

  #pass(render: boolean, label: string, size = ''): CapturedPass {
    const key = `${Number(render)}${size} ${label}`;
    let pass = this.passes.get(key);
    if (pass) return pass;
    if (this.passes.size >= MOST.labels && label !== OTHERS) {
      this.dropped.labels++;
      return this.#pass(render, OTHERS);
    }
    pass = { label, render, count: 0, timed: emptyTally() };
    this.passes.set(key, pass);
    return pass;
  }
}
