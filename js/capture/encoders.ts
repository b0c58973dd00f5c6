// Follows command encoders and submits. No work is counted until it is submitted.

import { addReading, type PassRecord } from './catalog.js';
import { encodeSnapshot, readSnapshot, type ValueReadback } from './dispatches.js';
import { amended } from './hooks.js';
import { labelOf } from './limits.js';
import type { Session, WatchedDevice } from './session.js';
import type { Slot } from './timestamps.js';

/**
 * A pass cannot be longer than the time since its submit. This margin allows for the steps of both clocks.
 */
const CLOCK_SLACK_MS = 20;

export interface EncoderState {
  encoder: GPUCommandEncoder;
  watched: WatchedDevice;
  parts: PassPart[];
}

export interface PassPart extends PassRecord {
  slot?: Slot;
  /** The timestamps that the app itself writes for this pass, if it does. */
  appTimestamps?: { querySet: GPUQuerySet; queries: number[] };
  snapshots: ValueReadback[];
}

type Descriptor = GPUComputePassDescriptor | undefined;

/** Returns the record of a pass that is about to begin, and the descriptor to begin it with. */
export function preparePart<D extends Descriptor>(
  { watched }: EncoderState,
  render: boolean,
  descriptor: D,
): [PassPart, D] {
  const part: PassPart = {
    label: labelOf(descriptor?.label),
    render,
    counts: new Map(),
    end: {},
    snapshots: [],
  };
  const writes = descriptor?.timestampWrites;
  if (!writes) {
    const slot = (part.slot = watched.deviceTimestamps.claim());
    const timed =
      slot && amended<Descriptor>(descriptor, { timestampWrites: watched.deviceTimestamps.writes(slot) });
    return [part, (timed as D) ?? descriptor];
  }
  const { querySet, beginningOfPassWriteIndex: begin, endOfPassWriteIndex: end } = writes;
  if (begin !== undefined && end !== undefined) {
    part.appTimestamps = { querySet, queries: [begin, end] };
    part.slot = watched.deviceTimestamps.claim(true);
  }
  return [part, descriptor];
}

/**
 * Copies out the app's timestamps and the dispatches' values right after a pass, before anything changes
 * them.
 */
export function endPart(
  { encoder, watched: { deviceTimestamps } }: EncoderState,
  { slot, appTimestamps, snapshots }: PassPart,
): void {
  if (slot && appTimestamps)
    deviceTimestamps.copyFromApp(encoder, slot, appTimestamps.querySet, appTimestamps.queries);
  for (const snapshot of snapshots) encodeSnapshot(snapshot, encoder, deviceTimestamps);
}

function submitPart(
  session: Session,
  { index, deviceTimestamps }: WatchedDevice,
  part: PassPart,
  submittedMs: number,
): void {
  const { catalog, timeline, passes, splitting } = session;
  catalog.submit(part);
  const { owner, slot, previous, end, label } = part;
  const reads = part.snapshots.map((snapshot) => readSnapshot(snapshot, deviceTimestamps));
  if (previous) splitting.addedPasses++;
  // The pass counts as untimed until its time arrives, so the count is right even if the device never
  // answers.
  if (owner && deviceTimestamps.enabled) passes.untimed++;
  if (!slot) return;
  deviceTimestamps.submitted(slot, (times) => {
    if (!times || !owner) return;
    passes.untimed--;
    if (times === 'impossible') reads.forEach((read) => read.refused());
    if (
      times === 'impossible' ||
      (times[1] - times[0]) / 1e6 > timeline.now() - submittedMs + CLOCK_SLACK_MS
    ) {
      return void passes.rejected++;
    }
    const [beginNs, endNs] = times;
    end.endNs = endNs;
    splitting.gapNs += Math.max(beginNs - (previous?.endNs ?? beginNs), 0);
    for (const tally of owner.tallies) addReading(tally, endNs - beginNs, owner.launches);
    const place = { device: index, beginMs: beginNs / 1e6, pipeline: owner.pipeline };
    timeline.pass(label, submittedMs, (endNs - beginNs) / 1e6, place);
  });
}

/** Returns what is known of each open encoder. */
export function watchEncoders(session: Session): WeakMap<GPUCommandEncoder, EncoderState> {
  const { hooks, devices, timeline } = session;
  const encodings = new WeakMap<GPUCommandEncoder, EncoderState>();
  const finished = new WeakMap<GPUCommandBuffer, EncoderState>();
  const renders = new WeakMap<GPURenderPassEncoder, [EncoderState, PassPart]>();

  hooks.watch(GPUDevice, 'createCommandEncoder', {
    after(device, _, encoder) {
      const watched = devices.get(device);
      if (watched) encodings.set(encoder, { encoder, watched, parts: [] });
    },
  });
  hooks.watch(GPUCommandEncoder, 'finish', {
    after(encoder, _, commands) {
      const encoding = encodings.get(encoder);
      if (encoding) finished.set(commands, encoding);
      encodings.delete(encoder);
    },
  });
  hooks.watch(GPUQueue, 'submit', {
    before(_, args) {
      if (!Array.isArray(args[0])) args[0] = [...args[0]];
      return timeline.now();
    },
    after(queue, [all], _, startMs) {
      if (!devices.has(queue)) return;
      timeline.call('submit', '', startMs);
      for (const commands of all) {
        const encoding = finished.get(commands);
        encoding?.parts.splice(0).forEach((part) => submitPart(session, encoding.watched, part, startMs));
      }
    },
  });

  hooks.watch(GPUCommandEncoder, 'beginRenderPass', {
    before(encoder, args): [EncoderState, PassPart] | undefined {
      const encoding = encodings.get(encoder);
      if (!encoding || !args[0]) return;
      const [part, descriptor] = preparePart(encoding, true, args[0]);
      args[0] = descriptor;
      return [encoding, part];
    },
    after(_, __, pass, begun) {
      begun?.[0].parts.push(begun[1]);
      if (begun) renders.set(pass, begun);
    },
  });
  hooks.watch(GPURenderPassEncoder, 'end', {
    after(pass) {
      const begun = renders.get(pass);
      renders.delete(pass);
      if (begun) endPart(...begun);
    },
  });
  return encodings;
}
