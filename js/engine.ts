// A profiler's engine. It starts in the small module, and moves to the whole one when a call needs that.

import type { Engine } from './generated/ridgepoint.js';
import type { Engine as DeviceEngine } from './generated/ridgepoint_device.js';
import { withDeviceWasm, withWasm } from './wasm.js';

/** Runs a call on whichever engine is open, or on that of the whole module. Its callers must take turns. */
export interface Engines {
  any<T>(use: (engine: Engine | DeviceEngine) => Promise<T>): Promise<T>;
  whole<T>(use: (engine: Engine) => Promise<T>): Promise<T>;
  free(): void;
}

export async function openEngine(): Promise<Engines> {
  const small = await withDeviceWasm((wasm) => wasm.Engine.open());
  let large: Engine | undefined;

  const whole: Engines['whole'] = (use) =>
    withWasm(async (wasm) => {
      if (!large) {
        const roofs: unknown = await withDeviceWasm(() => small.measuredRoofs());
        large = await wasm.Engine.open();
        small.free();
        await large.reuseRoofs(roofs);
      }
      return use(large);
    });
  return {
    any: (use) => (large ? whole(use) : withDeviceWasm(() => use(small))),
    whole,
    free: () => (large ?? small).free(),
  };
}
