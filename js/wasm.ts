// Loads each of the two WebAssembly modules once, and turns whatever goes wrong in one into a rejection.

import { failure, messageOf, normalized } from './errors.js';
import * as whole from './generated/ridgepoint.js';
import * as device from './generated/ridgepoint_device.js';

export type Wasm = typeof whole;

interface Bindings {
  default(options: { module_or_path: URL | BufferSource }): Promise<unknown>;
  onPanic(listener: (message: string) => void): void;
}

/** Makes a function that calls `use` with a module, which it loads the first time. */
function loadedOnFirstUse<Module extends Bindings>(module: Module, locate: () => URL) {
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
export const withDeviceWasm = loadedOnFirstUse(
  device,
  () => new URL('./ridgepoint_device_bg.wasm', import.meta.url),
);

/** The module that has everything. */
export const withWasm = loadedOnFirstUse(whole, () => new URL('./ridgepoint_bg.wasm', import.meta.url));
