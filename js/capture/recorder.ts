// The recorder: it watches WebGPU on this thread, and gives its facts to the engine as JSON.

import { expect, failure } from '../errors.js';
import type { Capture, Environment, Warning } from '../generated/types.js';
import { watchCanvases } from './canvases.js';
import { watchComputePasses } from './compute.js';
import { close, watchDevices } from './devices.js';
import { watchEncoders } from './encoders.js';
import { watchGroups } from './groups.js';
import { watchPipelines } from './pipelines.js';
import { watchRenderPasses } from './render.js';
import { watchResources } from './resources.js';
import { Session, type RecorderListener } from './session.js';
import type { Snapshot } from './snapshot-plan.js';
import { DEFAULT_REPLAY_MIB, MOST_REPLAY_MIB, Snapshots } from './snapshots.js';

export interface CaptureOptions {
  /** Times every dispatch alone, and not only a sample. That slows the app, and the report says by how much. */
  detailed?: boolean;
  /** Copies the app's data, and has `stop` run the costliest kernels again on it. That takes a few seconds. */
  replay?: boolean;
  /** The GPU memory for those copies on each of the app's devices, in MiB. The default is 256. */
  replayMemory?: number;
}

export interface Recorder {
  /** The number of frames or steps that the app has finished, since the start or the last `discard`. */
  frameCount(): number;
  /** Forgets what the app has done so far, except for its problems and the memory that it still holds. */
  discard(): void;
  stop(): Promise<Recording>;
  /** The data that was copied for replays, by the keys in the recording. It is filled by `stop`. */
  snapshots: Map<string, Snapshot>;
}

export interface Recording {
  createdAt: number;
  durationMs: number;
  environment: Environment | undefined;
  capture: Capture;
  warnings?: Warning[];
  /** The recordings of the app's other threads. */
  others?: Recording[];
}

/**
 * Stopping waits at most this long for the last times. By then a GPU's watchdog has fired, or the app has
 * queued more work than is worth waiting for.
 */
const LAST_READS_MS = 15_000;
/** This flag is shared by every copy of the package, because two recorders would record each other. */
const RUNNING = Symbol.for('ridgepoint.capture');

/** Starts to record. */
export function record(options: CaptureOptions, listener?: RecorderListener): Recorder {
  expect(typeof options === 'object' && options !== null, 'The options must be an object.');
  const { detailed = false, replay = false, replayMemory = DEFAULT_REPLAY_MIB, ...rest } = options;
  expect(typeof detailed === 'boolean', 'detailed must be true or false.');
  expect(typeof replay === 'boolean', 'replay must be true or false.');
  expect(
    Number.isInteger(replayMemory) && replayMemory >= 1 && replayMemory <= MOST_REPLAY_MIB,
    `replayMemory must be a whole number of MiB, from 1 to ${MOST_REPLAY_MIB}.`,
  );
  expect(
    Object.keys(rest).length === 0,
    `There is no option ${Object.keys(rest)[0]}. They are detailed, replay and replayMemory.`,
  );
  expect(!(RUNNING in globalThis), 'A capture is already running on this thread. Stop it first.');
  if (!globalThis.navigator?.gpu) {
    throw failure(
      'no-webgpu',
      'WebGPU is not available: it needs a browser that has it, and a page on https or localhost.',
    );
  }
  Reflect.set(globalThis, RUNNING, true);
  const [session, createdAt] = [new Session(detailed, listener), Date.now()];
  if (replay) session.snapshots = new Snapshots(session, replayMemory);
  watchDevices(session);
  watchPipelines(session);
  watchResources(session);
  watchGroups(session);
  watchCanvases(session);
  const encodings = watchEncoders(session);
  watchComputePasses(session, encodings);
  watchRenderPasses(session, encodings);
  session.thread.watchAnimationFrames(session.hooks);
  session.problems.watchThread();
  return {
    frameCount: () => session.frames.count,
    discard: () => session.discard(),
    stop: () => finish(session, createdAt),
    snapshots: session.snapshots?.taken ?? new Map<string, Snapshot>(),
  };
}

async function finish(session: Session, createdAt: number): Promise<Recording> {
  const { hooks, timeline, catalog, memoryTotals, passes, debugGroups } = session;
  const durationMs = timeline.now();
  const frames = session.frames.finish();
  session.thread.stop();
  hooks.remove();
  Reflect.deleteProperty(globalThis, RUNNING);

  let timer: ReturnType<typeof setTimeout> | undefined;
  const late = new Promise((resolve) => (timer = setTimeout(resolve, LAST_READS_MS)));
  const reads = [...[...session.open].map((each) => close(session, each)), session.snapshots?.finish()];
  await Promise.race([Promise.allSettled(reads), late]);
  clearTimeout(timer);
  for (const { record, deviceTimestamps } of session.open) record.stepNs = deviceTimestamps.stepNs;

  const capture: Capture = {
    detailed: session.detailed,
    devices: session.records,
    sources: [...catalog.sources.keys()],
    pipelines: [...catalog.kernels.values()].map((kernel) => kernel.record),
    dispatches: catalog.dispatches,
    passes: [...catalog.passes.values()],
    ...timeline.totals(durationMs),
    events: timeline.events,
    frames,
    debugGroups: debugGroups.records.length > 1 ? debugGroups.records : [],
    problems: session.problems.stop(),
    sampling: catalog.sampling,
    resources: [...memoryTotals.groups.values()].filter(({ createdCount }) => createdCount > 0),
    memory: memoryTotals.points,
    splitting: session.splitting,
    dropped: {
      ...catalog.dropped,
      labels: catalog.dropped.labels + memoryTotals.droppedLabels + debugGroups.droppedLabels,
      events: timeline.dropped,
      untimedPasses: passes.untimed,
      rejectedPasses: passes.rejected,
      calls: hooks.missed,
    },
  };
  return { createdAt, durationMs, environment: session.environment, capture };
}
