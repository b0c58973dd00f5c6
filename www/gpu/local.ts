import { createProfiler, type Profiler, type ProfilerOptions, type Report } from 'ridgepoint';
import { failureOf, type Gpu } from './call.js';

/** Measures on this thread. One profiler is kept until its device is lost, so later runs reuse the roofs. */
export async function openLocal(options?: ProfilerOptions): Promise<Gpu> {
  let kept: Profiler | undefined = await createProfiler(options);
  return {
    environment: kept.environment,
    async run({ method, args, engine }, runOptions) {
      const profiler = (kept ??= await createProfiler(options));
      const call = profiler[method] as (...args: unknown[]) => Promise<Report>;
      try {
        const hosted = engine && { engine: await (await import('#engines')).hostedEngine(engine) };
        return await call.call(profiler, ...args.slice(0, -1), {
          ...(args.at(-1) as object),
          ...hosted,
          ...runOptions,
        });
      } catch (thrown) {
        if (failureOf(thrown).code === 'device-lost') {
          profiler.dispose();
          kept = undefined;
        }
        throw thrown;
      }
    },
  };
}
