// Runs take turns, across all the profilers on this thread: side by side they would spoil each other's times.

let last: Promise<unknown> = Promise.resolve();

/** Starts `work` when earlier work has ended. An abort before then rejects at once, with `refusal()`. */
export function inTurn<T>(signal: AbortSignal, refusal: () => Error, work: () => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const leave = () => reject(refusal());
    if (signal.aborted) return leave();
    signal.addEventListener('abort', leave);
    last = last.then(async () => {
      signal.removeEventListener('abort', leave);
      if (!signal.aborted) await work().then(resolve, reject);
    });
  });
}

/** Settles when the work that is now waiting or running has ended. */
export function idle(): Promise<unknown> {
  return last;
}
