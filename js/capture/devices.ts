// Follows the creation and the end of devices, and waits on their queues.

import type { Environment } from '../generated/types.js';
import { amended } from './hooks.js';
import { MOST, labelOf } from './limits.js';
import type { Session, WatchedDevice } from './session.js';
import { DeviceTimestamps } from './timestamps.js';

const TIMESTAMPS = 'timestamp-query';

function describe(adapter: GPUAdapter, { features, limits }: GPUDevice): Environment {
  const info: Partial<GPUAdapterInfo> = adapter.info ?? {};
  const {
    vendor = '',
    architecture = '',
    device = '',
    description = '',
    subgroupMinSize,
    subgroupMaxSize,
  } = info;
  return {
    ...{ vendor, architecture, device, description },
    software: Boolean(info.isFallbackAdapter),
    userAgent: navigator.userAgent,
    features: [...features, ...(navigator.gpu.wgslLanguageFeatures ?? [])].sort(),
    subgroupSizes: subgroupMinSize && subgroupMaxSize ? [subgroupMinSize, subgroupMaxSize] : undefined,
    limits: {
      maxBufferSize: limits.maxBufferSize,
      maxStorageBufferBindingSize: limits.maxStorageBufferBindingSize,
      maxComputeWorkgroupStorageSize: limits.maxComputeWorkgroupStorageSize,
      maxComputeInvocationsPerWorkgroup: limits.maxComputeInvocationsPerWorkgroup,
      maxComputeWorkgroupSizeX: limits.maxComputeWorkgroupSizeX,
    },
  };
}

/** Stops following a device, and resolves when the times of its submitted work have been read. */
export async function close(session: Session, watched: WatchedDevice): Promise<void> {
  const { deviceTimestamps, record } = watched;
  session.devices.delete(deviceTimestamps.device);
  session.devices.delete(deviceTimestamps.device.queue);
  await deviceTimestamps.close();
  record.stepNs = deviceTimestamps.stepNs;
  session.open.delete(watched);
}

/** Starts to follow a device. It is ready to be timed when the promise resolves. */
function followDevice(session: Session, adapter: GPUAdapter, device: GPUDevice): Promise<void> | undefined {
  if (session.records.length >= MOST.devices) return void session.hooks.missed++;
  const timestamps = device.features.has(TIMESTAMPS);
  const watched: WatchedDevice = {
    index: session.records.length,
    record: { label: labelOf(device.label), timestamps, stepNs: 0 },
    deviceTimestamps: new DeviceTimestamps(device, session.hooks, timestamps, session.now, session.querySets),
    memory: new Map(),
  };
  session.environment ??= describe(adapter, device);
  if (session.records.push(watched.record) === 1) session.listener?.onFirstDevice();
  session.open.add(watched);
  session.devices.set(device, watched).set(device.queue, watched);
  // The callback holds only weak references. A closure would keep the whole recording alive as long as the
  // device.
  void device.lost.then(onLoss.bind(undefined, new WeakRef(session), new WeakRef(watched)));
  session.problems.watchDevice(device);
  session.thread.start(session.hooks);
  return timestamps ? watched.deviceTimestamps.querySets.refill().catch(() => {}) : undefined;
}

function onLoss(
  from: WeakRef<Session>,
  of: WeakRef<WatchedDevice>,
  { reason, message }: GPUDeviceLostInfo,
): void {
  const [session, watched] = [from.deref(), of.deref()];
  if (!session || !watched) return;
  session.hooks.attempt(() => {
    if (reason !== 'destroyed') watched.record.lost = labelOf(message) || 'the browser gave no reason';
    session.memoryTotals.release(watched.memory);
    void close(session, watched);
  });
}

/** Counts the app's timestamp query sets, and frees one of the recorder's when there is no room for both. */
function watchQuerySets({ hooks, open, querySets }: Session): void {
  const counted = new WeakSet<GPUQuerySet>();
  hooks.watch(GPUDevice, 'createQuerySet', {
    before(_, [{ type }]) {
      if (type !== 'timestamp') return;
      for (const { deviceTimestamps } of open) if (querySets.full) deviceTimestamps.querySets.giveUpSpare();
      for (const { deviceTimestamps } of open) if (querySets.full) deviceTimestamps.giveUpQuerySet();
    },
    after(_, [{ type }], querySet) {
      if (type !== 'timestamp') return;
      counted.add(querySet);
      querySets.app++;
    },
  });
  hooks.watch(globalThis.GPUQuerySet, 'destroy', {
    after(querySet) {
      if (!counted.delete(querySet)) return;
      querySets.app--;
      open.forEach(({ deviceTimestamps }) => deviceTimestamps.querySets.roomFreed());
    },
  });
}

export function watchDevices(session: Session): void {
  const { hooks, devices, timeline, problems } = session;
  watchQuerySets(session);
  // Libraries catch errors in scopes of their own, and often only log them.
  hooks.watch(GPUDevice, 'popErrorScope', {
    after: (device, _, caught) =>
      devices.has(device)
        ? caught.then((error) => (error && hooks.attempt(() => problems.addGpuError(error)), error))
        : caught,
  });
  hooks.watch(GPUAdapter, 'requestDevice', {
    before(adapter, args) {
      if (!adapter.features.has(TIMESTAMPS)) return;
      const requiredFeatures = [...new Set([...(args[0]?.requiredFeatures ?? []), TIMESTAMPS] as const)];
      args[0] = amended(args[0], { requiredFeatures });
    },
    after: (adapter, _, coming) =>
      coming.then(async (device) => {
        await hooks.attempt(() => followDevice(session, adapter, device));
        return device;
      }),
  });

  // A short job ends by destroying its device, which would lose its unread times. So the call waits for them.
  hooks.replace(
    GPUDevice,
    'destroy',
    (destroy) =>
      function () {
        const watched = devices.get(this as GPUDevice);
        if (!watched) return destroy.call(this);
        const busy = watched.deviceTimestamps.busy;
        session.memoryTotals.release(watched.memory);
        const closed = close(session, watched);
        return busy ? void closed.finally(() => destroy.call(this)) : destroy.call(this);
      },
  );

  // The app gets a promise of its own, so that a rejection which it does not handle is still reported.
  hooks.watch(GPUQueue, 'onSubmittedWorkDone', {
    after: (queue, _, done) => (devices.has(queue) ? done.finally(timeline.begin('wait', '')) : done),
  });
}
