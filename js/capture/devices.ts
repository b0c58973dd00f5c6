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

function followDevice(session: Session, adapter: GPUAdapter, device: GPUDevice): void {
  if (session.records.length >= MOST.devices) return void session.hooks.missed++;
  const timestamps = device.features.has(TIMESTAMPS);
  const watched: WatchedDevice = {
    index: session.records.length,
    record: { label: labelOf(device.label), timestamps, stepNs: 0 },
    deviceTimestamps: new DeviceTimestamps(device, session.hooks, timestamps),
    memory: new Map(),
  };
  session.environment ??= describe(adapter, device);
  session.records.push(watched.record);
  session.open.add(watched);
  session.devices.set(device, watched).set(device.queue, watched);
  // The callback holds only weak references. A closure would keep the whole recording alive as long as the
  // device.
  void device.lost.then(onLoss.bind(undefined, new WeakRef(session), new WeakRef(watched)));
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

export function watchDevices(session: Session): void {
  const { hooks, devices, timeline } = session;
  hooks.watch(GPUAdapter, 'requestDevice', {
    before(adapter, args) {
      if (!adapter.features.has(TIMESTAMPS)) return;
      const requiredFeatures = [...new Set([...(args[0]?.requiredFeatures ?? []), TIMESTAMPS] as const)];
      args[0] = amended(args[0], { requiredFeatures });
    },
    after: (adapter, _, coming) =>
      coming.then((device) => {
        hooks.attempt(() => followDevice(session, adapter, device));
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
