// What the command line and the recorder that it puts into an app both know.

import type { CaptureOptions } from './recorder.js';

/** The name of the global symbol under which a thread offers its `RecorderHandle`. */
export const HANDLE = 'ridgepoint.recorder';
/** A thread logs this when it first gets a device, so that it is missed if it ends before the capture does. */
export const DEVICE_NOTICE = 'Ridgepoint is recording this thread.';

export interface InjectedSettings {
  options: CaptureOptions;
  /** The recorder stops itself after this many frames. */
  frames?: number;
  /** Whether frames count toward `frames` from the start, and not only from `begin`. */
  begun: boolean;
  /** Whether the command line can put a recorder into workers. If it cannot, the page counts them. */
  reachesWorkers: boolean;
}

export interface RecorderHandle {
  /**
   * Starts to count frames, unless that has begun. With `discard`, it first forgets the app's work so far.
   * Returns whether the recorder has seen its frames and stopped.
   */
  begin(discard: boolean): boolean;
  /** Resolves to the JSON of the recording. */
  stop(): Promise<string>;
}
