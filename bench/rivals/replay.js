// Times a library on the clock that Ridgepoint uses: its dispatches are recorded, and then replayed many
// times in one timed pass, so that none of its own overhead counts against it.

const ROTATION_BYTES = 512 * 2 ** 20;
const SAMPLE_NS = 5e6;
/** A GPU that has idled needs this much work to reach its full clocks. */
const WARM_UP_NS = 5e8;
const SAMPLES = 15;

const groups = new WeakMap();
const devices = new WeakMap();
let recording;

function observe(type, name, observer) {
  const original = type.prototype[name];
  type.prototype[name] = function (...args) {
    const result = original.apply(this, args);
    observer(this, args, result);
    return result;
  };
}

const { requestDevice } = GPUAdapter.prototype;
GPUAdapter.prototype.requestDevice = function (descriptor = {}) {
  const requiredFeatures = [...new Set([...(descriptor.requiredFeatures ?? []), 'timestamp-query'])];
  return requestDevice.call(this, { ...descriptor, requiredFeatures });
};
observe(GPUDevice, 'createBindGroup', (device, [descriptor], group) => {
  groups.set(group, { ...descriptor, entries: [...descriptor.entries] });
  devices.set(group, device);
});
let state = {};
observe(GPUComputePassEncoder, 'setPipeline', (_, [pipeline]) => (state = { ...state, pipeline }));
observe(GPUComputePassEncoder, 'setBindGroup', (_, [, group]) => (state = { ...state, group }));
observe(GPUComputePassEncoder, 'dispatchWorkgroups', (_, grid) => recording?.push({ ...state, grid }));

export async function record(work) {
  const dispatches = (recording = []);
  const result = await work();
  recording = undefined;
  if (dispatches.length === 0) throw new Error('it dispatched nothing on the GPU');
  return { dispatches, result };
}

/** The dispatches again and again, each time on other copies of the buffers over `coldFrom` bytes. */
function turnsOf(device, dispatches, coldFrom) {
  const bufferOf = ({ resource }) => resource.buffer ?? resource;
  const bound = new Set(dispatches.flatMap(({ group }) => groups.get(group).entries.map(bufferOf)));
  const cold = [...bound].filter(({ size }) => size >= coldFrom);
  const bytes = cold.reduce((sum, { size }) => sum + size, 0);
  return Array.from({ length: bytes ? Math.ceil(ROTATION_BYTES / bytes) : 1 }, () => {
    const encoder = device.createCommandEncoder();
    const copies = new Map(
      cold.map((buffer) => [buffer, device.createBuffer({ size: buffer.size, usage: buffer.usage })]),
    );
    copies.forEach((copy, buffer) => encoder.copyBufferToBuffer(buffer, 0, copy, 0, buffer.size));
    device.queue.submit([encoder.finish()]);
    return dispatches.map(({ group, ...dispatch }) => {
      const { layout, entries } = groups.get(group);
      const swapped = (entry) =>
        copies.has(bufferOf(entry))
          ? {
              ...entry,
              resource: {
                offset: entry.resource.offset,
                size: entry.resource.size,
                buffer: copies.get(bufferOf(entry)),
              },
            }
          : entry;
      return { ...dispatch, group: device.createBindGroup({ layout, entries: entries.map(swapped) }) };
    });
  });
}

/** The median time of the dispatches together, in nanoseconds. */
export async function replay(dispatches, coldFrom = Infinity) {
  const device = devices.get(dispatches[0].group);
  device.pushErrorScope('validation');
  const turns = turnsOf(device, dispatches, coldFrom);
  const querySet = device.createQuerySet({ type: 'timestamp', count: 2 });
  const resolved = device.createBuffer({
    size: 16,
    usage: GPUBufferUsage.QUERY_RESOLVE | GPUBufferUsage.COPY_SRC,
  });
  const readable = device.createBuffer({
    size: 16,
    usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST,
  });
  let turn = 0;
  const span = async (launches) => {
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass({
      timestampWrites: { querySet, beginningOfPassWriteIndex: 0, endOfPassWriteIndex: 1 },
    });
    for (let launch = 0; launch < launches; launch++) {
      for (const { pipeline, group, grid } of turns[turn++ % turns.length]) {
        pass.setPipeline(pipeline);
        pass.setBindGroup(0, group);
        pass.dispatchWorkgroups(...grid);
      }
    }
    pass.end();
    encoder.resolveQuerySet(querySet, 0, 2, resolved, 0);
    encoder.copyBufferToBuffer(resolved, 0, readable, 0, 16);
    device.queue.submit([encoder.finish()]);
    await readable.mapAsync(GPUMapMode.READ);
    const [begin, end] = new BigUint64Array(readable.getMappedRange());
    readable.unmap();
    return Number(end - begin);
  };

  let launches = 1;
  for (let warmed = 0; warmed < WARM_UP_NS;) {
    const ns = await span(launches);
    if (ns < SAMPLE_NS) launches = Math.min(launches * 2, 4096);
    warmed += Math.max(ns, 1e6);
  }
  const samples = [];
  while (samples.length < SAMPLES) samples.push((await span(launches)) / launches);
  const error = await device.popErrorScope();
  if (error) throw new Error(error.message);
  return samples.sort((a, b) => a - b)[SAMPLES >> 1];
}
