// Loads the WebAssembly module once, and turns whatever goes wrong in it into a rejection.

import { failure, messageOf, normalized } from './errors.js';
import init, * as wasm from './generated/ridgepoint.js';

export type Wasm = typeof wasm;

let loading: Promise<unknown> | undefined;
let panic: Error | undefined;
const pending = new Set<(error: Error) => void>();

async function load(): Promise<void> {
  // Bundlers look for this very expression, and ship the file that it names.
  const url = new URL('./ridgepoint_bg.wasm', import.meta.url);
  try {
    // Node's fetch does not read files. Asking for `fs` this way hides it from bundlers.
    const source = url.protocol === 'file:' ? process.getBuiltinModule('node:fs').readFileSync(url) : url;
    await init({ module_or_path: source });
  } catch (cause) {
    loading = undefined;
    throw failure('load-failed', `${url.href} could not be loaded: ${messageOf(cause)}`, cause);
  }
  wasm.onPanic((message: string) => {
    const error = failure('internal', `Ridgepoint failed, and the page must be reloaded: ${message}`);
    panic = error;
    pending.forEach((reject) => reject(error));
  });
}

export async function withWasm<T>(use: (module: Wasm) => T | Promise<T>): Promise<T> {
  await (loading ??= load());
  if (panic) throw panic;
  let reject: (error: Error) => void = () => {};
  const panicked = new Promise<never>((_, onPanic) => pending.add((reject = onPanic)));
  try {
    return await Promise.race([panicked, (async () => use(wasm))()]);
  } catch (thrown) {
    throw normalized(thrown);
  } finally {
    pending.delete(reject);
  }
}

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
