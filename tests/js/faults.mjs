// Makes a page's WebGPU misbehave as real browsers do. `install` runs in the page, before the package loads.

export function install() {
  const faults = (globalThis.faults = { live: new Set(), devices: [], submits: 0 });
  const wrap = (type, name, replacement) => {
    const original = type.prototype[name];
    type.prototype[name] = function (...args) {
      return replacement.call(this, (...given) => original.apply(this, given), ...args);
    };
  };

  wrap(GPUDevice, 'createBuffer', (original, descriptor) => {
    const buffer = original(descriptor);
    faults.live.add(buffer);
    return buffer;
  });
  wrap(GPUBuffer, 'destroy', function (original) {
    faults.live.delete(this);
    original();
  });

  // `faults.stamps` changes each pair of timestamps on its way from a query set to the page.
  const stamped = new WeakSet();
  wrap(GPUCommandEncoder, 'resolveQuerySet', (original, set, first, count, target, offset) => {
    stamped.add(target);
    original(set, first, count, target, offset);
  });
  wrap(GPUCommandEncoder, 'copyBufferToBuffer', (original, ...args) => {
    if (stamped.has(args[0])) stamped.add(args[2]);
    original(...args);
  });
  wrap(GPUBuffer, 'getMappedRange', function (original, ...args) {
    const range = original(...args);
    if (!faults.stamps || !stamped.has(this)) return range;
    const times = new BigUint64Array(range.slice(0));
    for (let at = 0; at < times.length; at += 2) times.set(faults.stamps([times[at], times[at + 1]]), at);
    return times.buffer;
  });

  // `faults.pollMs` holds every wait until the next multiple of it, and `faults.delayMs` for that long.
  const polled = async (original, ...args) => {
    await original(...args);
    const { pollMs, delayMs } = faults;
    if (delayMs) await new Promise((resolve) => setTimeout(resolve, delayMs));
    if (pollMs)
      await new Promise((resolve) => setTimeout(resolve, pollMs - (performance.now() % pollMs) + 1));
  };
  wrap(GPUBuffer, 'mapAsync', polled);
  wrap(GPUQueue, 'onSubmittedWorkDone', polled);

  // `faults.reject` makes every timed pass invalid, so that its submit is refused and its old stamps stay.
  wrap(GPUCommandEncoder, 'beginComputePass', (original, descriptor) => {
    const pass = original(descriptor);
    if (faults.reject && descriptor?.timestampWrites) pass.dispatchWorkgroups(1);
    return pass;
  });

  // `faults.without` hides features and limits, and then refuses a request that names one.
  const features = Object.getOwnPropertyDescriptor(GPUAdapter.prototype, 'features').get;
  Object.defineProperty(GPUAdapter.prototype, 'features', {
    get() {
      return new Set([...features.call(this)].filter((name) => !faults.without?.includes(name)));
    },
  });
  wrap(GPUAdapter, 'requestDevice', async (original, descriptor = {}) => {
    const asked = [...(descriptor.requiredFeatures ?? []), ...Object.keys(descriptor.requiredLimits ?? {})];
    const unknown = asked.find((name) => faults.without?.includes(name));
    if (unknown) throw new DOMException(`${unknown} is not recognized`, 'OperationError');
    const device = await original(descriptor);
    faults.devices.push(device);
    return device;
  });

  // `faults.source` edits each shader.
  wrap(GPUDevice, 'createShaderModule', (original, descriptor) =>
    original({ ...descriptor, code: faults.source?.(descriptor.code) ?? descriptor.code }),
  );
}

/** Work for `inPage` that finds `faults` in place. */
export const faulty = (run) => ({ setUp: install, run });
