// The command line runs this script in a page or worker, before the app's own scripts.

import { DEVICE_NOTICE, HANDLE, type InjectedSettings, type RecorderHandle } from './handle.js';
import { record, type Recording } from './recorder.js';
import { offerSnapshots } from './snapshot-transfer.js';

/** The command line declares this around the script. */
declare const settings: InjectedSettings;

/** Returns a function that tells how many workers this thread has started. */
function countWorkers(): () => number {
  let count = 0;
  for (const name of ['Worker', 'SharedWorker'] as const) {
    if (!(name in globalThis)) continue;
    const counting = new Proxy(globalThis[name], {
      construct: (...call) => (count++, Reflect.construct(...call) as object),
    });
    Reflect.set(globalThis, name, counting);
  }
  const services = globalThis.ServiceWorkerContainer?.prototype;
  if (services) {
    services.register = new Proxy(Reflect.get(services, 'register'), {
      apply: (...call) => (count++, Reflect.apply(...call) as unknown),
    });
  }
  return () => count;
}

if (globalThis.navigator?.gpu) {
  // The app may replace the console's methods later.
  const log = console.debug.bind(console);
  const workers = settings.reachesWorkers ? () => 0 : countWorkers();
  let recording: Promise<Recording> | undefined;
  /** The count of frames from which `settings.frames` are wanted. */
  let firstFrame = settings.begun ? 0 : undefined;
  const recorder = record(settings.options, {
    onFirstDevice: () => log(DEVICE_NOTICE),
    onFrame() {
      const seen = recorder.frameCount() - (firstFrame ?? Infinity);
      if (seen >= (settings.frames ?? Infinity)) recording ??= recorder.stop();
    },
  });
  offerSnapshots(recorder.snapshots);
  Reflect.set(globalThis, Symbol.for(HANDLE), {
    begin(discard) {
      if (discard) recorder.discard();
      firstFrame ??= recorder.frameCount();
      return recording !== undefined;
    },
    async stop() {
      const { capture, ...rest } = await (recording ??= recorder.stop());
      return JSON.stringify({ ...rest, capture: { ...capture, threads: { unreachedWorkers: workers() } } });
    },
  } satisfies RecorderHandle);
}
