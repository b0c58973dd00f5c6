/** Runs in the page. It makes one call on a profiler that lasts as long as the page. */
export async function ours(method, argument) {
  globalThis.profiler ??= await (await import('/dist/index.js')).createProfiler();
  return globalThis.profiler[method](argument);
}
