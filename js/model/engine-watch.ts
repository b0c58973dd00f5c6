// Sees what an engine does with the GPU, on this thread and in the workers that it starts. It is much lighter than a
// capture, because the engine is being timed.

export interface GpuFault {
  code: 'out-of-memory' | 'device-lost' | 'gpu-error';
  message: string;
}

type GpuEvent = { held: number } | { dispatched: true } | { fault: GpuFault };

/**
 * Hooks this thread's WebGPU, and returns what undoes that. Its text also runs in workers, so it cannot use anything
 * else from this file.
 */
function watchThread(tell: (event: GpuEvent) => void): () => void {
  if (!globalThis.GPUDevice) return () => {};
  const undos: (() => void)[] = [];
  const after = <T extends object>(
    owner: T,
    name: keyof T,
    observe: (self: T, result: never) => void,
  ): void => {
    const original = owner[name] as (...args: unknown[]) => never;
    owner[name] = function (this: T, ...args: unknown[]) {
      const result = original.apply(this, args);
      observe(this, result);
      return result;
    } as never;
    undos.push(() => (owner[name] = original as never));
  };

  const [buffers, devices] = [new WeakMap<GPUBuffer, GPUDevice>(), new Map<GPUDevice, number>()];
  const change = (device: GPUDevice, bytes: number) => {
    const held = devices.get(device);
    if (held === undefined) return;
    devices.set(device, held + bytes);
    tell({ held: bytes });
  };
  const onError = ({ error }: GPUUncapturedErrorEvent) => {
    const code = error instanceof GPUOutOfMemoryError ? 'out-of-memory' : 'gpu-error';
    tell({ fault: { code, message: error.message } });
  };
  after(GPUDevice.prototype, 'createBuffer', (device, buffer: GPUBuffer) => {
    if (!devices.has(device)) {
      devices.set(device, 0);
      device.addEventListener('uncapturederror', onError);
      undos.push(() => device.removeEventListener('uncapturederror', onError));
      void device.lost.then(({ reason, message }) => {
        if (reason !== 'destroyed') tell({ fault: { code: 'device-lost', message } });
      });
    }
    buffers.set(buffer, device);
    change(device, buffer.size);
  });
  after(GPUBuffer.prototype, 'destroy', (buffer) => {
    const device = buffers.get(buffer);
    if (buffers.delete(buffer) && device) change(device, -buffer.size);
  });
  after(GPUDevice.prototype, 'destroy', (device) => {
    change(device, -(devices.get(device) ?? 0));
    devices.delete(device);
  });

  // A message for each dispatch would slow the engine, so submits tell of them, at most every 10 ms.
  let [dispatched, toldAt] = [false, -Infinity];
  for (const name of ['dispatchWorkgroups', 'dispatchWorkgroupsIndirect'] as const)
    after(GPUComputePassEncoder.prototype, name, () => (dispatched = true));
  after(GPUQueue.prototype, 'submit', () => {
    if (dispatched && performance.now() - toldAt > 10) {
      toldAt = performance.now();
      tell({ dispatched: true });
    }
    dispatched = false;
  });
  return () => undos.forEach((undo) => undo());
}

/**
 * Puts the hooks into each worker that is started from a Blob, as wllama's is. A worker with an address of its own
 * would lose that address if its script were replaced, so it is left alone and `onUnseen` is called.
 */
function watchWorkers(channel: string, onUnseen: () => void): () => void {
  const [{ Worker: Original }, createObjectURL] = [globalThis, URL.createObjectURL.bind(URL)];
  if (!Original) return () => {};
  const own = Object.getOwnPropertyDescriptor(URL, 'createObjectURL') as PropertyDescriptor;
  const scripts = new Map<string, Blob>();
  const hooks = `{const to=new BroadcastChannel(${JSON.stringify(channel)});(${String(watchThread)})((event)=>to.postMessage(event))}`;
  URL.createObjectURL = (object) => {
    const address = createObjectURL(object);
    if (object instanceof Blob) scripts.set(address, object);
    return address;
  };
  globalThis.Worker = new Proxy(Original, {
    construct(target, [address, options]: [string | URL, WorkerOptions?], newTarget) {
      const script = scripts.get(String(address));
      if (!script) onUnseen();
      const hooked = script && createObjectURL(new Blob([hooks, script], { type: 'text/javascript' }));
      try {
        return Reflect.construct(target, [hooked ?? address, options], newTarget) as Worker;
      } finally {
        if (hooked) URL.revokeObjectURL(hooked);
      }
    },
  });
  return () => {
    Object.defineProperty(URL, 'createObjectURL', own);
    globalThis.Worker = Original;
  };
}

export interface GpuUse {
  gpuBytes: number;
  dispatched: boolean;
  unseenWorker: boolean;
}

/** Keeps `use` up to date until the function that it returns is called. */
export function watchGpu(use: GpuUse, onFault: (fault: GpuFault) => void): () => void {
  let [held, watching] = [0, true];
  const tell = (event: GpuEvent) => {
    if (!watching) return;
    if ('held' in event) use.gpuBytes = Math.max(use.gpuBytes, (held += event.held));
    else if ('fault' in event) onFault(event.fault);
    else use.dispatched = true;
  };
  const channel = new BroadcastChannel(`ridgepoint-${crypto.randomUUID()}`);
  channel.onmessage = ({ data }: MessageEvent<GpuEvent>) => tell(data);
  const undos = [watchThread(tell), watchWorkers(channel.name, () => (use.unseenWorker = true))];
  return () => {
    watching = false;
    channel.close();
    undos.forEach((undo) => undo());
  };
}
