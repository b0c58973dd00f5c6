import { openEngine } from './engine.js';
import { expect, failure } from './errors.js';
import { readTensor, slicesOf, type TensorRows } from './files.js';
import type { Caller, GivenWeights } from './generated/ridgepoint.js';
import type { Environment, Progress, Report } from './generated/types.js';
import { plainSpec } from './kernel.js';
import type {
  DeviceOptions,
  KernelOptions,
  ProfilerOptions,
  QuantOptions,
  RunOptions,
  TuneOptions,
  Weights,
} from './options.js';
import { readModels } from './model/inspect.js';
import type { ModelInput, ModelOptions } from './model/options.js';
import { plainOptions } from './plain.js';
import { idle, inTurn } from './queue.js';
import type { KernelSpec } from './spec.js';

/** An open GPU. Calls that overlap take turns. */
export interface Profiler {
  /** The browser and adapter that it measures. */
  readonly environment: Environment;
  /** The roofline, transfers, launch costs, kernels and weight formats. */
  profileDevice(options?: DeviceOptions): Promise<Report>;
  /** Speed, size and error of weight formats. */
  profileQuant(options?: QuantOptions): Promise<Report>;
  /** Checks a kernel's output, times it with a cold and a warm cache, and says what limits it. */
  profileKernel(spec: KernelSpec, options?: KernelOptions): Promise<Report>;
  /** Tries every setting of a spec's `sweep`, and ranks those that are right. */
  tune(spec: KernelSpec, options?: TuneOptions): Promise<Report>;
  /** Whether models fit and how fast they can run, from their files' headers alone. */
  profileModel(input: ModelInput, options?: ModelOptions): Promise<Report>;
  /** The rate of moving `bytes` to the GPU and back, in GB/s: 2 × bytes / (upload time + download time). */
  measureBandwidth(bytes: number, options?: RunOptions): Promise<number>;
  /** Cancels every call, and frees the device. */
  dispose(): void;
}

/** Loads the engine and opens the GPU. The profiler measures on the thread that calls this. */
export async function createProfiler(options: ProfilerOptions = {}): Promise<Profiler> {
  const isHidden = options.isHidden ?? (() => globalThis.document?.hidden ?? false);
  const engines = await openEngine();
  const environment = (await engines.any((engine) => engine.environment())) as Environment;
  const disposal = new AbortController();

  /** Takes the run's own options off, and calls the engine with the rest when its turn comes. */
  async function run<O extends RunOptions, T>(
    given: O,
    call: (rest: Omit<O, keyof RunOptions>, caller: Caller, signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    if (disposal.signal.aborted)
      throw failure('disposed', 'This profiler has been disposed. Create a new one.');
    expect(typeof given === 'object' && given !== null, 'The options must be an object.');
    const { onProgress, signal: own, memoryBudgetBytes = options.memoryBudgetBytes, ...rest } = given;
    expect(
      memoryBudgetBytes === undefined || (Number.isFinite(memoryBudgetBytes) && memoryBudgetBytes >= 0),
      `memoryBudgetBytes must be a number of bytes, not ${String(memoryBudgetBytes)}.`,
    );
    expect(own === undefined || own instanceof AbortSignal, 'signal must be an AbortSignal.');
    expect(onProgress === undefined || typeof onProgress === 'function', 'onProgress must be a function.');
    const signal = AbortSignal.any(own ? [own, disposal.signal] : [disposal.signal]);
    const caller: Caller = {
      cancelled: () => signal.aborted,
      hidden: () => guarded(isHidden) === true,
      memoryBudgetBytes,
      listening: onProgress !== undefined,
      progress: (progress) => guarded(() => onProgress?.(progress as Progress)),
    };
    const refusal = () => failure('cancelled', 'The run was cancelled before it began.');
    return inTurn(signal, refusal, async () => call(rest, caller, signal));
  }

  return {
    environment,
    profileDevice: (given = {}) =>
      run(given, (rest, caller) =>
        engines.any<Report>((engine) => engine.profileDevice(plainOptions(rest), caller)),
      ),
    profileQuant: (given = {}) =>
      run(given, async ({ weights, ...rest }, caller) => {
        const rows = await rowsOf(weights);
        return engines.any<Report>((engine) => engine.profileQuant(plainOptions(rest), rows, caller));
      }),
    profileKernel: (spec, given = {}) =>
      run(given, ({ against, ...rest }, caller) => {
        const [own, base] = [plainSpec(spec), against ? plainSpec(against) : undefined];
        return engines.whole<Report>((engine) => engine.profileKernel(own, base, plainOptions(rest), caller));
      }),
    tune: (spec, given = {}) =>
      run(given, (rest, caller) =>
        engines.whole<Report>((engine) => engine.tune(plainSpec(spec), plainOptions(rest), caller)),
      ),
    profileModel: (input, given = {}) =>
      run(given, async ({ engine, engineTimeoutMs: timeoutMs, ...rest }, caller, signal) => {
        const read = () => readModels(input, { ...rest, signal });
        const profile = (models: unknown, question: unknown, told: Caller) =>
          engines.whole<Report>((own) => own.profileModel(models, question, told));
        if (engine === undefined && timeoutMs === undefined) {
          const [models, question] = await read();
          return profile(models, question, caller);
        }
        const { profileWithEngine } = await import('./model/engine-profile.js');
        return profileWithEngine({ engine, timeoutMs, caller, signal, read, profile });
      }),
    measureBandwidth: (bytes, given = {}) =>
      run(given, (_, caller) => {
        expect(
          Number.isSafeInteger(bytes) && bytes > 0,
          `measureBandwidth takes a whole number of bytes above 0, not ${String(bytes)}.`,
        );
        return engines.any((engine) => engine.measureBandwidth(bytes, caller));
      }),
    dispose() {
      if (disposal.signal.aborted) return;
      disposal.abort();
      void idle().then(() => engines.free());
    },
  };
}

/** An exception must not unwind through the engine, so a callback's is reported as an event handler's would be. */
function guarded<T>(callback: () => T): T | undefined {
  try {
    return callback();
  } catch (thrown) {
    reportError(thrown);
    return undefined;
  }
}

/** The command line reads a tensor's rows itself, and passes them in place of a file. */
async function rowsOf(weights: Weights | TensorRows | undefined): Promise<GivenWeights | undefined> {
  if (weights === undefined || weights instanceof Float32Array) return weights && { values: weights };
  const fields = Object(weights) as Partial<TensorRows> & { file?: unknown; tensor?: string };
  if (fields.values instanceof Float32Array) return { ...fields, values: fields.values };
  expect(
    fields.file instanceof Blob,
    'weights must be a Float32Array, or { file, tensor } with a Blob or File.',
  );
  return readTensor(slicesOf(fields.file), fields.tensor);
}
