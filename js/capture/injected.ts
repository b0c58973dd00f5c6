// The command line runs this script in a page or worker, before the app's own scripts.

import { record, type CaptureOptions } from './recorder.js';
import { offerSnapshots } from './snapshot-transfer.js';

/** The command line declares this around the script. */
declare const options: CaptureOptions;

if (globalThis.navigator?.gpu) {
  const { stop, snapshots } = record(options);
  offerSnapshots(snapshots);
  Reflect.set(globalThis, Symbol.for('ridgepoint.stop'), async () => JSON.stringify(await stop()));
}
