// Runs a capture's costliest kernels again, as ordinary kernel specs that hold the app's own data.

import { messageOf } from '../errors.js';
import type { CapturedKernel, Replay, Report } from '../generated/types.js';
import { readReport } from '../offline.js';
import { plainReport } from '../plain.js';
import type { KernelSpec } from '../spec.js';
import { withWasm } from '../wasm.js';
import { sizesOf } from './dispatches.js';
import type { Snapshot } from './snapshot-plan.js';

/** A few kernels hold most of an app's time, and each replay takes a second or two. */
const REPLAYED_KERNELS = 3;

type BindingKeys = NonNullable<KernelSpec['bindings']>[string];

/** Specs with the app's data, by the ids of their dispatches. */
export type SpecsWithData = Map<number, KernelSpec>;

const costliestKernels = (report: Report) =>
  report.analysis.capture?.kernels.slice(0, REPLAYED_KERNELS) ?? [];
const keyOf = (report: Report, id: number) => report.capture?.dispatches[id]?.replay?.snapshot;

/** The ids of a kernel's dispatches, costliest first. One of its rows may stand for several of the same size. */
function dispatchesOf({ capture }: Report, { dispatches: rows }: CapturedKernel): number[] {
  const all = (capture?.dispatches ?? []).map((each, id) => ({ ...each, id, sizes: sizesOf(each) }));
  const launched = all
    .filter(({ launchCount }) => launchCount > 0)
    .sort((a, b) => b.launchCount - a.launchCount);
  const ofRows = new Set(rows.map(({ id }) => id));
  return rows.flatMap((row) => {
    const others = launched.filter(({ id, sizes }) => sizes === all[row.id]?.sizes && !ofRows.has(id));
    return [row.id, ...others.map(({ id }) => id)];
  });
}

function withBindings(spec: KernelSpec, change: (keys: BindingKeys) => BindingKeys): KernelSpec {
  const bindings = Object.entries(spec.bindings ?? {}).map(([name, keys]) => [name, change(keys)] as const);
  return { ...spec, bindings: Object.fromEntries(bindings) };
}

function filled(spec: KernelSpec, { workgroups, bindings, parts }: Snapshot): KernelSpec {
  return withBindings({ ...spec, workgroups }, (slot) => {
    const found = bindings.find(({ group, binding }) => group === slot.group && binding === slot.binding);
    const data = { init: parts[found?.before ?? -1], expected: parts[found?.after ?? -1] };
    const keys = Object.entries({ ...found?.keys, ...data });
    return Object.fromEntries(keys.filter(([, value]) => value !== undefined));
  });
}

/**
 * Makes specs of the dispatches to replay or, with `all`, of every one that has a snapshot. `fetch` gives the
 * snapshot of a key, or nothing if that is gone.
 */
export async function specsWithData(
  report: Report,
  fetch: (key: string) => Promise<Snapshot | undefined> | Snapshot | undefined,
  all: boolean,
): Promise<SpecsWithData> {
  const kernels = all ? (report.analysis.capture?.kernels ?? []) : costliestKernels(report);
  const ids = kernels.flatMap((kernel) => {
    const copied = dispatchesOf(report, kernel).filter((id) => keyOf(report, id));
    return all ? copied : copied.slice(0, 1);
  });
  const specs: SpecsWithData = new Map();
  if (ids.length === 0) return specs;
  const empty = await withWasm(
    (wasm) => wasm.captureSpecsToFill(plainReport(report), Uint32Array.from(ids)) as KernelSpec[],
  );
  for (const [index, id] of ids.entries()) {
    const snapshot = await fetch(keyOf(report, id) as string);
    if (snapshot) specs.set(id, filled(empty[index] as KernelSpec, snapshot));
  }
  return specs;
}

/** Opens a profiler, and lends `use` its `profileKernel`. One profiler measures the roofs once for all replays. */
export type WithProfiler = (
  use: (profile: (spec: KernelSpec) => Promise<Report>) => Promise<void>,
) => Promise<void>;

async function replayOne(spec: KernelSpec, profile: (spec: KernelSpec) => Promise<Report>): Promise<Replay> {
  let run = await profile(spec);
  const mismatch = run.measurements.find(
    ({ id, check }) => id.startsWith('kernel/') && check.status === 'failed',
  );
  // A kernel whose output is wrong is not timed. Here the output may only depend on the order of invocations.
  if (mismatch) run = await profile(withBindings(spec, (keys) => ({ ...keys, expected: undefined })));
  return { run: plainReport(run) as Replay['run'], mismatch: mismatch?.check };
}

const failed = (thrown: unknown): Replay => ({ reason: `Its replay failed: ${messageOf(thrown)}` });

/** Returns the report with its costliest kernels replayed. A replay that fails costs the report nothing else. */
export async function withReplays(report: Report, specs: SpecsWithData, open: WithProfiler): Promise<Report> {
  if (!report.capture) return report;
  const replays = new Map<number, Replay>();
  const chosen = new Map<number, KernelSpec>();
  for (const kernel of costliestKernels(report)) {
    const ids = dispatchesOf(report, kernel);
    const id = ids.find((each) => specs.has(each)) ?? ids[0];
    if (id === undefined) continue;
    const [spec, reason] = [specs.get(id), report.capture.dispatches[id]?.replay?.reason];
    if (spec) chosen.set(id, spec);
    else
      replays.set(id, { reason: reason ?? 'Its data could not be read from the thread that launched it.' });
  }
  if (chosen.size > 0) {
    await open(async (profile) => {
      for (const [id, spec] of chosen) replays.set(id, await replayOne(spec, profile).catch(failed));
    }).catch((thrown: unknown) =>
      chosen.forEach((_, id) => replays.has(id) || replays.set(id, failed(thrown))),
    );
  }
  const dispatches = report.capture.dispatches.map((each, id) => ({ ...each, replay: replays.get(id) }));
  return readReport(JSON.stringify(plainReport({ ...report, capture: { ...report.capture, dispatches } })));
}
