// Loads each of the two WebAssembly modules once, and turns whatever goes wrong in one into a rejection.

import { failure, messageOf, normalized } from './errors.js';
import * as whole from './generated/ridgepoint.js';
import * as device from './generated/ridgepoint_device.js';

export type Wasm = typeof whole;

interface Bindings {
  default(options: { module_or_path: URL | BufferSource }): Promise<unknown>;
  onPanic(listener: (message: string) => void): void;
}

/** A function that lends out a module, which it loads on first use. */
function lender<Module extends Bindings>(module: Module, locate: () => URL) {
  let loading: Promise<void> | undefined;
  let panic: Error | undefined;
  const pending = new Set<(error: Error) => void>();

  async function load(): Promise<void> {
    const url = locate();
    // Node's fetch does not read files. Asking for `fs` this way hides it from bundlers.
    const source = url.protocol === 'file:' ? process.getBuiltinModule('node:fs').readFileSync(url) : url;
    await module.default({ module_or_path: source });
    module.onPanic((message) => {
      const error = failure('internal', `Ridgepoint failed, and the page must be reloaded: ${message}`);
      panic = error;
      pending.forEach((reject) => reject(error));
    });
  }

  return async <T>(use: (module: Module) => T | Promise<T>): Promise<T> => {
    await (loading ??= load().catch((cause: unknown) => {
      loading = undefined;
      throw failure('load-failed', `${locate().href} could not be loaded: ${messageOf(cause)}`, cause);
    }));
    if (panic) throw panic;
    let reject: (error: Error) => void = () => {};
    const panicked = new Promise<never>((_, onPanic) => pending.add((reject = onPanic)));
    try {
      return await Promise.race([panicked, (async () => use(module))()]);
    } catch (thrown) {
      throw normalized(thrown);
    } finally {
      pending.delete(reject);
    }
  };
}

// Bundlers look for these very `new URL` expressions, and ship the files that they name.

/** The small module, which profiles devices and formats and does nothing else. */
export const withDeviceWasm = lender(device, () => new URL('./ridgepoint_device_bg.wasm', import.meta.url));

/** The module that has everything. */
export const withWasm = lender(whole, () => new URL('./ridgepoint_bg.wasm', import.meta.url));

/** A value as the JSON that the engine reads, with each part as `replace` gives it. */
export function toJson(value: unknown, what: string, replace = (each: unknown) => each): string {
  try {
    // JSON would turn these into null, which reads as "not given".
    return JSON.stringify(value ?? null, function (this: Record<string, unknown>, key, given: unknown) {
      // A Node Buffer has turned itself into an object by now.
      const each = ArrayBuffer.isView(this[key]) ? this[key] : given;
      if (typeof each === 'number' && !Number.isFinite(each)) throw new Error(`${key} is ${each}`);
      return replace(each);
    });
  } catch (cause) {
    throw failure('bad-input', `${what} cannot be used: ${messageOf(cause)}.`, cause);
  }
}
