// Collects the app's own errors. It only listens, so the app and the console still get every one.

import type { AppProblem } from '../generated/types.js';
import type { Hooks } from './hooks.js';
import { MOST } from './limits.js';

const PAST_THE_LIMIT = 'There were more problems of this kind, whose messages were not kept.';
const GPU_ERRORS: Record<string, string> = {
  GPUOutOfMemoryError: 'out-of-memory',
  GPUInternalError: 'internal-error',
};

/** A query may hold a key, and a report is made to be passed around. */
const withoutQuery = (address: string) => address.replace(/[?#].*/s, '');

export class Problems {
  readonly #found = new Map<string, AppProblem>();
  readonly #listening = new AbortController();
  #loads: PerformanceObserver | undefined;

  constructor(readonly hooks: Hooks) {}

  add(code: string, text: unknown): void {
    const whole = String(text).trim().slice(0, MOST.problemCharacters).toWellFormed();
    const kept = this.#found.size < MOST.problems || this.#found.has(`${code} ${whole}`);
    const message = kept ? whole : PAST_THE_LIMIT;
    const problem = this.#found.get(`${code} ${message}`) ?? { code, message, count: 0 };
    this.#found.set(`${code} ${message}`, problem);
    problem.count++;
  }

  addGpuError(error: GPUError | GPUPipelineError): void {
    this.add(GPU_ERRORS[error.constructor.name] ?? 'validation-error', error.message);
  }

  watchDevice(device: GPUDevice): void {
    this.#listen(device, 'uncapturederror', ({ error }: GPUUncapturedErrorEvent) => this.addGpuError(error));
  }

  watchThread(): void {
    this.#listen(globalThis, 'unhandledrejection', ({ reason }: PromiseRejectionEvent) =>
      this.add('unhandled-rejection', reason),
    );
    this.#listen(globalThis, 'error', (event: Event) => {
      // A worker's error reaches its page as text alone, with a word in front.
      if (event instanceof ErrorEvent)
        return this.add('uncaught-exception', event.error ?? event.message.replace(/^Uncaught /, ''));
      // A failed element gives no reason. Where the server gave one, that is already listed.
      this.#noteLoads(this.#loads?.takeRecords() ?? []);
      const { src, href, localName } = event.target as Partial<HTMLScriptElement & HTMLLinkElement>;
      const address = withoutQuery(src || href || '');
      const listed = [...this.#found.values()].some(({ message }) => message.startsWith(`${address}: `));
      if (address && !listed) this.add('failed-load', `${address}: a <${localName}> could not load it`);
    });
    this.#loads = new PerformanceObserver((list) => this.#noteLoads(list.getEntries()));
    this.#loads.observe({ type: 'resource' });
  }

  /** Stops listening, and returns the problems in the order in which they first occurred. */
  stop(): AppProblem[] {
    this.#noteLoads(this.#loads?.takeRecords() ?? []);
    this.#loads?.disconnect();
    this.#listening.abort();
    return [...this.#found.values()];
  }

  #noteLoads(entries: PerformanceEntry[]): void {
    for (const { name, responseStatus } of entries as PerformanceResourceTiming[]) {
      // The browser asks for an icon by itself.
      if (responseStatus >= 400 && !name.endsWith('/favicon.ico')) {
        this.add('failed-load', `${withoutQuery(name)}: the server answered ${responseStatus}`);
      }
    }
  }

  /** Listens in the capture phase, since an element's error does not bubble. */
  #listen<E>(target: Partial<EventTarget>, type: string, note: (event: E) => void): void {
    const listener = (event: Event) => {
      try {
        note(event as E);
      } catch {
        // What an app throws may not convert to text. An error from here would look like one of the app's.
        this.hooks.missed++;
      }
    };
    target.addEventListener?.(type, listener, { capture: true, signal: this.#listening.signal });
  }
}
