// Runs in the page. Really does a job on each side, end to end, with kernels that are not Ridgepoint's.

const BUFFERS = `
  @group(0) @binding(0) var<storage> a: array<vec4f>;
  @group(0) @binding(1) var<storage> b: array<vec4f>;
  @group(0) @binding(2) var<storage, read_write> out: array<vec4f>;
  @group(0) @binding(3) var<storage, read_write> total: atomic<u32>;
  override SIZE: u32;
  var<workgroup> part: atomic<u32>;`;

/** The inputs are small whole numbers, so every sum is exact, and a reduction can use integer atomics. */
const SHADER = `${BUFFERS}
  @compute @workgroup_size(256) fn elementwise(@builtin(global_invocation_id) id: vec3u) {
    if (id.x < SIZE / 4) { out[id.x] = a[id.x] + b[id.x]; }
  }
  @compute @workgroup_size(256) fn reduction(@builtin(global_invocation_id) id: vec3u) {
    if (id.x < SIZE / 4) { atomicAdd(&part, u32(dot(a[id.x], vec4f(1)))); }
    workgroupBarrier();
    if (id.x % 256 == 0) { atomicAdd(&total, atomicLoad(&part)); }
  }
  @compute @workgroup_size(256) fn matmul(@builtin(global_invocation_id) id: vec3u) {
    let width = SIZE / 4;
    if (id.x >= SIZE * width) { return; }
    var sum = vec4f();
    for (var k = 0u; k < width; k++) {
      let at = 4 * k * width + id.x % width;
      sum += mat4x4f(b[at], b[at + width], b[at + 2 * width], b[at + 3 * width]) * a[id.x / width * width + k];
    }
    out[id.x] = sum;
  }`;

/** Bytes in each of the three arrays. */
const ROOM = 2 ** 26;
const SAMPLES = 7;
/** Thirty steps of the page's clock. */
const SPAN_MS = 3;

/** One sample, in milliseconds. Awaiting only what is a promise keeps a tiny CPU job's time its own. */
async function sample(work) {
  const began = performance.now();
  let count = 0;
  do {
    const pending = work();
    if (pending) await pending;
    count++;
  } while (performance.now() - began < SPAN_MS);
  return (performance.now() - began) / count;
}

export async function openSides() {
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: 'high-performance' });
  const device = await adapter.requestDevice();
  const { queue } = device;
  const simd = (await WebAssembly.instantiateStreaming(fetch('/build/simd.wasm'))).instance.exports;
  const heap = simd.memory.buffer;
  const [floats, bytes] = [new Float32Array(heap), new Uint8Array(heap)];
  for (let at = 0; at < ROOM / 2; at++) floats[at] = Math.imul(at, 2654435761) >>> 30;

  const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  const buffer = (size, usage = STORAGE | COPY_SRC | COPY_DST) => device.createBuffer({ size, usage });
  const buffers = [ROOM, ROOM, ROOM, 4].map((size) => buffer(size));
  const module = device.createShaderModule({ code: SHADER });
  const types = ['read-only-storage', 'read-only-storage', 'storage', 'storage'];
  const entries = types.map((type, binding) => ({
    binding,
    visibility: GPUShaderStage.COMPUTE,
    buffer: { type },
  }));
  const layout = device.createBindGroupLayout({ entries });
  const group = device.createBindGroup({
    layout,
    entries: buffers.map((buffer, binding) => ({ binding, resource: { buffer } })),
  });

  /** The median milliseconds on each side. `size` is elements, or a matrix's side: a multiple of 16. */
  return async function time(kind, size, data) {
    const length = 4 * (kind === 'matmul' ? size * size : size);
    const [inputs, output, outputLength] = kind === 'reduction' ? [[0], 3, 4] : [[0, 1], 2, length];
    const pipeline = await device.createComputePipelineAsync({
      layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module, entryPoint: kind, constants: { SIZE: size } },
    });
    const staging = new Map(
      [...inputs.map((at) => [at, length]), [output, outputLength]].map(([at, size]) => [
        at,
        buffer(size, MAP_READ | COPY_DST),
      ]),
    );
    // An array has the same place on both sides, except that the GPU's result comes back to a fourth.
    const upload = (at) => queue.writeBuffer(buffers[at], 0, heap, at * ROOM, length);
    const download = (encoder, places) => {
      places.forEach((at) =>
        encoder.copyBufferToBuffer(buffers[at], 0, staging.get(at), 0, staging.get(at).size),
      );
      queue.submit([encoder.finish()]);
      const read = async (at) => {
        await staging.get(at).mapAsync(GPUMapMode.READ);
        bytes.set(new Uint8Array(staging.get(at).getMappedRange()), (at === output ? 3 : at) * ROOM);
        staging.get(at).unmap();
      };
      return Promise.all(places.map(read));
    };
    const launch = () => {
      const encoder = device.createCommandEncoder();
      if (kind === 'reduction') encoder.clearBuffer(buffers[3]);
      const pass = encoder.beginComputePass();
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(Math.ceil(length / 16 / 256));
      pass.end();
      return encoder;
    };
    const compute = () => void simd[kind](0, ROOM, 2 * ROOM, kind === 'matmul' ? 4 * size : length);
    const fromHost = { gpu: () => (inputs.forEach(upload), download(launch(), [output])), cpu: compute };
    const resident = {
      gpu: () => (queue.submit([launch().finish()]), queue.onSubmittedWorkDone()),
      async cpu() {
        await download(device.createCommandEncoder(), inputs);
        compute();
        queue.writeBuffer(buffers[output], 0, heap, 2 * ROOM, outputLength);
        await queue.onSubmittedWorkDone();
      },
    };

    await fromHost.gpu();
    compute();
    const [ours, theirs] = [2, 3].map((at) =>
      floats.subarray((at * ROOM) / 4, (at * ROOM + Math.max(outputLength, 16)) / 4),
    );
    const agree =
      kind === 'reduction'
        ? ours.reduce((sum, part) => sum + part) === new Uint32Array(heap, 3 * ROOM, 1)[0]
        : ours.every((value, at) => value === theirs[at]);
    if (!agree) throw new Error(`The two sides disagree on ${kind} of ${size}.`);

    const [sides, samples] = [data === 'cpu' ? fromHost : resident, { gpu: [], cpu: [] }];
    for (let round = 0; round < SAMPLES; round++)
      for (const side of ['gpu', 'cpu']) samples[side].push(await sample(sides[side]));
    staging.forEach((each) => each.destroy());
    const median = (times) => times.sort((a, b) => a - b)[SAMPLES >> 1];
    return { gpu: median(samples.gpu), cpu: median(samples.cpu) };
  };
}
