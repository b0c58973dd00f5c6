// Follows command encoders and submits. No work is counted until it is submitted.

import { addReading, type PassRecord } from './catalog.js';
import type { DebugGroup } from './debug-groups.js';
import type { LaunchCopies } from './dispatches.js';
import { amended } from './hooks.js';
import { labelOf } from './limits.js';
import type { Session, WatchedDevice } from './session.js';
import type { Slot } from './timestamps.js';

export interface EncoderState {
  encoder: GPUCommandEncoder;
  watched: WatchedDevice;
  parts: PassPart[];
  /** The debug groups that are open on the encoder, with the outermost first. */
  debugGroups: DebugGroup[];
}

export interface PassPart extends PassRecord {
  /** The app's pass, whose label may be set at any time before the submit. */
  pass?: GPUObjectBase;
  slot?: Slot;
  /** Whether the pass is timed by a marker pass on either side of it. */
  bracketed?: boolean;
  /** The timestamps that the app itself writes for this pass, if it does. */
  appTimestamps?: { querySet: GPUQuerySet; queries: number[] };
  copies: LaunchCopies[];
}

type Descriptor = GPUComputePassDescriptor | undefined;

/** Returns the record of a pass that is about to begin, and the descriptor to begin it with. */
export function preparePart<D extends Descriptor>(
  { encoder, watched }: EncoderState,
  descriptor: D,
): [PassPart, D] {
  const part: PassPart = {
    label: '',
    counts: new Map(),
    debugGroups: new Map(),
    splittable: false,
    end: {},
    copies: [],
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
  } else {
    // The app writes only one of the two timestamps, and a pass can name only one query set.
    part.slot = watched.deviceTimestamps.claim();
    part.bracketed = true;
    if (part.slot) watched.deviceTimestamps.mark(encoder, part.slot, 'begin');
  }
  return [part, descriptor];
}

/**
 * Copies out the app's timestamps and the dispatches' values right after a pass, before anything changes
 * them.
 */
export function endPart(
  { encoder, watched: { deviceTimestamps } }: EncoderState,
  { slot, appTimestamps, bracketed, copies }: PassPart,
): void {
  if (slot && bracketed) deviceTimestamps.mark(encoder, slot, 'end');
  if (slot && appTimestamps)
    deviceTimestamps.copyFromApp(encoder, slot, appTimestamps.querySet, appTimestamps.queries);
  for (const each of copies) each.after?.(encoder);
}

function submitPart(
  session: Session,
  { index, deviceTimestamps }: WatchedDevice,
  part: PassPart,
  submittedMs: number,
): void {
  const { catalog, timeline, frames, passes, splitting, discards } = session;
  part.label = labelOf(part.pass?.label);
  catalog.submit(part);
  const { owner, slot, previous, end, label } = part;
  const { copies } = part;
  for (const each of copies) each.submitted();
  const { open: openFrames } = frames;
  if (previous) splitting.addedPasses++;
  if (owner) frames.computed();
  for (const frame of owner ? openFrames : []) {
    frame.passes++;
    if (previous) frame.addedPasses++;
    if (!part.render) frame.dispatches += owner?.launches ?? 0;
  }
  // The pass counts as untimed until its time arrives, so the count is right even if the device never
  // answers.
  // Outside the detailed mode only the app's own passes are counted, and not the parts that were added.
  const counted = Number(session.detailed || !previous);
  if (owner && deviceTimestamps.enabled) passes.untimed += counted;
  if (!slot) return;
  deviceTimestamps.submitted(slot, submittedMs, (reading) => {
    if (!reading || !owner) return;
    if (reading === 'refused') copies.forEach((each) => each.refused?.());
    if (session.discards !== discards) return;
    passes.untimed -= counted;
    if (reading === 'refused' || reading === 'too-long') return void (passes.rejected += counted);
    const { beginNs, endNs, ownNs, clock } = reading;
    end.endNs = endNs;
    splitting.gapNs += Math.max(beginNs - (previous?.endNs ?? beginNs), 0);
    for (const tally of owner.tallies) addReading(tally, ownNs, owner.launches);
    if (owner.mixesGroups) catalog.sampling.mixedGroupsNs += ownNs;
    for (const frame of openFrames) {
      frame.gpuMs += ownNs / 1e6;
      frame.timedPasses++;
    }
    const place = { device: index, beginMs: beginNs / 1e6, pipeline: owner.pipeline, clock };
    timeline.pass(label, submittedMs, (endNs - beginNs) / 1e6, ownNs / 1e6, place);
  });
}

/** Returns what is known of each open encoder. */
export function watchEncoders(session: Session): WeakMap<GPUCommandEncoder, EncoderState> {
  const { hooks, devices, timeline, thread, frames, debugGroups } = session;
  const encodings = new WeakMap<GPUCommandEncoder, EncoderState>();
  const finished = new WeakMap<GPUCommandBuffer, EncoderState>();

  hooks.watch(GPUDevice, 'createCommandEncoder', {
    after(device, _, encoder) {
      const watched = devices.get(device);
      if (!watched) return;
      thread.called();
      encodings.set(encoder, { encoder, watched, parts: [], debugGroups: [] });
    },
  });
  hooks.watch(GPUCommandEncoder, 'pushDebugGroup', {
    after(encoder, [label]) {
      const open = encodings.get(encoder)?.debugGroups;
      open?.push(debugGroups.inside(open.at(-1) ?? debugGroups.root, label));
    },
  });
  hooks.watch(GPUCommandEncoder, 'popDebugGroup', {
    after: (encoder) => void encodings.get(encoder)?.debugGroups.pop(),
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
      if (thread.animating) frames.drew();
      for (const commands of all) {
        const encoding = finished.get(commands);
        encoding?.parts.splice(0).forEach((part) => submitPart(session, encoding.watched, part, startMs));
      }
    },
  });
  return encodings;
}
