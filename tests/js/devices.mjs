// Mocks of the laptops and phones that people own. They sit below the package, on whatever adapter the browser has,
// and give it one device's name, limits, features, clock and reported quirks.
/* global faults */
import { install } from './faults.mjs';

const MIB = 2 ** 20;
const MAC = 'Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7)';
const CHROME = 'AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0';
const NEWEST_LIMITS = ['Buffers', 'Textures'].flatMap((kind) =>
  ['Vertex', 'Fragment'].map((stage) => `maxStorage${kind}In${stage}Stage`),
);
/** Metal's passes overlap, and it allows 32 query sets. */
const METAL = { overlaps: true, querySets: 32 };

export const DEVICES = {
  'an Apple laptop in Safari': {
    ...METAL,
    userAgent: `${MAC} AppleWebKit/605.1.15 (KHTML, like Gecko) Version/26.0 Safari/605.1.15`,
    info: { vendor: 'apple', architecture: 'apple' },
    without: ['subgroups', ...NEWEST_LIMITS],
    limits: { maxBufferSize: 1024 * MIB, maxStorageBufferBindingSize: 1024 * MIB },
    budgetBytes: 768 * MIB,
  },
  'an Apple laptop in Chrome': {
    ...METAL,
    userAgent: `${MAC} ${CHROME} Safari/537.36`,
    deviceMemory: 8,
    info: { vendor: 'apple', architecture: 'metal-3' },
    roundsStamps: true,
    clockJumps: true,
    budgetBytes: 1024 * MIB,
  },
  'an Apple laptop in Firefox': {
    ...METAL,
    userAgent: 'Mozilla/5.0 (Macintosh; Intel Mac OS X 10.15; rv:153.0) Gecko/20100101 Firefox/153.0',
    info: {},
    without: ['subgroups'],
    limits: { maxStorageBufferBindingSize: 128 * MIB },
    pollMs: 100,
    passesInEncoder: 512,
    budgetBytes: 1024 * MIB,
  },
  'an Android phone in compatibility mode': {
    userAgent: `Mozilla/5.0 (Linux; Android 10; K) ${CHROME} Mobile Safari/537.36`,
    deviceMemory: 4,
    info: { vendor: 'qualcomm', architecture: 'adreno-6xx' },
    compatibilityOnly: true,
    without: ['core-features-and-limits', 'subgroups', 'shader-f16'],
    limits: {
      maxBufferSize: 256 * MIB,
      maxStorageBufferBindingSize: 128 * MIB,
      maxComputeWorkgroupStorageSize: 16_384,
      maxComputeInvocationsPerWorkgroup: 128,
      maxComputeWorkgroupSizeX: 128,
      maxComputeWorkgroupSizeY: 128,
    },
    roundsStamps: true,
    flushesSubnormals: true,
    budgetBytes: 240 * MIB,
  },
  'an Intel laptop on Windows': {
    userAgent: `Mozilla/5.0 (Windows NT 10.0; Win64; x64) ${CHROME} Safari/537.36`,
    deviceMemory: 8,
    info: { vendor: 'intel', architecture: 'gen-12lp', subgroupMinSize: 8, subgroupMaxSize: 32 },
    limits: { maxComputeWorkgroupStorageSize: 32_768 },
    roundsStamps: true,
    scattersSubgroups: true,
    budgetBytes: 1024 * MIB,
  },
};

/** Runs in the page after `install`. It counts in `faults.counted` what the package allocates and encodes. */
function become(device) {
  const counted = (faults.counted = { bytes: 0, peakBytes: 0, passesInEncoder: 0 });
  const getter = (type, name, get) =>
    Object.defineProperty(type.prototype, name, { get, configurable: true });
  const wrap = (type, name, replacement) => {
    const original = type.prototype[name];
    type.prototype[name] = function (...args) {
      return replacement.call(this, (...given) => original.apply(this, given), ...args);
    };
  };

  getter(Navigator, 'userAgent', () => device.userAgent);
  getter(Navigator, 'deviceMemory', () => device.deviceMemory);
  getter(GPUAdapter, 'info', () => ({ isFallbackAdapter: false, ...device.info }));
  const realLimits = Object.getOwnPropertyDescriptor(GPUAdapter.prototype, 'limits').get;
  getter(GPUAdapter, 'limits', function () {
    const names = Object.keys(GPUSupportedLimits.prototype).filter((name) => !faults.without.includes(name));
    const capped = (name) => Math.min(realLimits.call(this)[name], device.limits?.[name] ?? Infinity);
    return Object.fromEntries(names.map((name) => [name, capped(name)]));
  });
  // None of these devices offers Chromium's experiments.
  faults.without = [...(device.without ?? []), 'chromium-experimental-subgroup-matrix'];
  faults.pollMs = device.pollMs;
  wrap(GPU, 'requestAdapter', async (original, options) =>
    device.compatibilityOnly && options?.featureLevel !== 'compatibility' ? null : original(options),
  );

  const sizes = new WeakMap();
  const count = (object, bytes) => {
    sizes.set(object, bytes);
    counted.peakBytes = Math.max(counted.peakBytes, (counted.bytes += bytes));
    return object;
  };
  wrap(GPUDevice, 'createBuffer', (original, descriptor) => count(original(descriptor), descriptor.size));
  wrap(GPUBuffer, 'destroy', function (original) {
    counted.bytes -= sizes.get(this) ?? 0;
    sizes.delete(this);
    original();
  });

  const passes = new WeakMap();
  wrap(GPUCommandEncoder, 'beginComputePass', function (original, descriptor) {
    passes.set(this, (passes.get(this) ?? 0) + 1);
    counted.passesInEncoder = Math.max(counted.passesInEncoder, passes.get(this));
    if (passes.get(this) > device.passesInEncoder) faults.devices.forEach((each) => each.destroy());
    return original(descriptor);
  });

  // Past its room, the device hands out invalid query sets.
  const sets = new Set();
  wrap(GPUDevice, 'createQuerySet', (original, descriptor) => {
    if (sets.size >= device.querySets) return original({ ...descriptor, count: 5000 });
    const set = original(descriptor);
    return (sets.add(set), set);
  });
  wrap(GPUQuerySet, 'destroy', function (original) {
    sets.delete(this);
    original();
  });

  let [readbacks, firstBegin] = [0n];
  wrap(GPUBuffer, 'getMappedRange', (original, ...args) => {
    [readbacks, firstBegin] = [readbacks + 1n];
    return original(...args);
  });
  faults.stamps = ([begin, end]) => {
    if (!begin) return [begin, end];
    const offset = device.clockJumps ? (readbacks % 3n) * 2n ** 33n : 0n;
    const pair = [device.overlaps ? (firstBegin ??= begin) : begin, end].map((time) => time + offset);
    return device.roundsStamps ? pair.map((time) => time & ~0xffffn) : pair;
  };

  faults.source = (code) => {
    if (device.flushesSubnormals && code.includes('unpack2x16float(')) {
      code = `${code.replaceAll('unpack2x16float(', 'flushing(')}
        fn flushing(word: u32) -> vec2f {
          let pair = unpack2x16float(word);
          return select(pair, vec2f(), abs(pair) < vec2f(1.0 / 16384.0));
        }`;
    }
    // Swapping two bits of each invocation's index changes which invocations share a subgroup, and nothing else.
    if (device.scattersSubgroups && code.includes('enable subgroups')) {
      code = `${code.replaceAll('grid.lane', 'scattered(grid.lane)')}
        fn scattered(lane: u32) -> u32 { return lane ^ (((lane ^ (lane >> 2u)) & 1u) * 5u); }`;
    }
    return code;
  };
}

/** The script that turns a page's browser into `device`. */
export const mocking = (device) => `(${install})(); (${become})(${JSON.stringify(device)});`;
