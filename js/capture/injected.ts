// The command line runs this script in a page or worker, before the app's own scripts.

import { record } from './recorder.js';

/** The command line declares this around the script. */
declare const detailed: boolean;

if (globalThis.navigator?.gpu) {
  const { stop } = record({ detailed });
  Reflect.set(globalThis, Symbol.for('ridgepoint.stop'), async () => JSON.stringify(await stop()));
}
