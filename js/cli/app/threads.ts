// Puts a recorder into each of an app's frames and workers, and takes their recordings out again.

import { readFileSync } from 'node:fs';
import type { CDPSession, Page } from 'puppeteer-core';
import { DEVICE_NOTICE, HANDLE, type InjectedSettings } from '../../capture/handle.js';
import { within } from '../browser.js';
import type { ProblemLog } from './problems.js';

/** A browser that has hung must not keep the command from ending. */
const RELEASE_MS = 3000;

/** A frame or a worker. */
export interface Thread {
  evaluate(expression: string): Promise<unknown>;
}

/** The expression that calls a method of the recorder in a thread. It gives undefined where there is none. */
export const recorderCall = (call: string) => `globalThis[Symbol.for('${HANDLE}')]?.${call}`;

/** A worker may end at any moment, and what was sent to it then fails. That is no fault of the capture. */
function tell(session: CDPSession, ...command: Parameters<CDPSession['send']>): void {
  session.send(...command).catch(() => {});
}

/** A new worker has no WebGPU until just before its first script runs, so it is paused there. */
function injectIntoWorker(session: CDPSession, script: string): void {
  session.once('Debugger.paused', () => {
    tell(session, 'Runtime.evaluate', { expression: script });
    tell(session, 'Debugger.disable');
  });
  tell(session, 'Debugger.enable');
  tell(session, 'Debugger.setInstrumentationBreakpoint', { instrumentation: 'beforeScriptExecution' });
}

function threadOf(session: CDPSession): Thread {
  return {
    async evaluate(expression) {
      const asked = { expression, awaitPromise: true, returnByValue: true };
      const { result, exceptionDetails } = await session.send('Runtime.evaluate', asked);
      if (exceptionDetails) throw new Error(exceptionDetails.exception?.description ?? exceptionDetails.text);
      return result.value as unknown;
    },
  };
}

export class AppThreads {
  /** How many threads have asked for a device, whether or not they are still running. */
  withDevice = 0;
  /** The session that reaches shared and service workers. Only Chromium's own protocol has one. */
  #browser: CDPSession | undefined;
  readonly #background = new Set<CDPSession>();

  private constructor(readonly page: Page) {}

  /** Must be called before the page opens the app at `url`. */
  static async watch(
    page: Page,
    url: string,
    given: Omit<InjectedSettings, 'reachesWorkers'>,
    problems: ProblemLog,
  ): Promise<AppThreads> {
    const threads = new AppThreads(page);
    const browser = await (async () => page.browser().target().createCDPSession())().catch(() => undefined);
    const settings: InjectedSettings = { ...given, reachesWorkers: browser !== undefined };
    const recorder = readFileSync(new URL('injected.js', import.meta.url), 'utf8');
    const script = `((settings) => {${recorder}})(${JSON.stringify(settings)})`;
    await page.evaluateOnNewDocument(script);
    page.on('console', (message) => threads.#hear(message.text()));
    if (browser) {
      threads.#browser = browser;
      page.on('workercreated', ({ client }) => injectIntoWorker(client, script));
      await threads.#watchBackground(browser, url, script, problems);
    }
    return threads;
  }

  /** Those that are running now. */
  all(): Thread[] {
    const workers = this.#browser ? this.page.workers() : [];
    const background = [...this.#background].filter((session) => !session.detached);
    return [...this.page.frames(), ...workers, ...background.map(threadOf)];
  }

  /** Lets go of the shared and service workers, which may outlive the page in a browser that is not ours. */
  async release(): Promise<void> {
    await within(RELEASE_MS, Promise.resolve(this.#browser?.detach())).catch(() => {});
  }

  #hear(text: unknown): void {
    if (text === DEVICE_NOTICE) this.withDevice++;
  }

  /** Shared and service workers belong to the browser and not to a page, so the app's are known by their origin. */
  async #watchBackground(browser: CDPSession, url: string, script: string, problems: ProblemLog) {
    const originOf = (address: string) => (URL.canParse(address) ? new URL(address).origin : '');
    browser.on('Target.attachedToTarget', ({ sessionId, targetInfo, waitingForDebugger }) => {
      const session = browser.connection()?.session(sessionId);
      if (!session) return;
      const origins = [url, ...this.page.frames().map((frame) => frame.url())].map(originOf);
      const isOurs = targetInfo.url.startsWith('data:') || origins.includes(originOf(targetInfo.url));
      if (!waitingForDebugger || !isOurs) {
        tell(session, 'Runtime.runIfWaitingForDebugger');
        return tell(browser, 'Target.detachFromTarget', { sessionId });
      }
      this.#background.add(session);
      session.on('Runtime.consoleAPICalled', ({ args }) => this.#hear(args[0]?.value));
      problems.watchWorker(session);
      injectIntoWorker(session, script);
      tell(session, 'Runtime.enable');
      tell(session, 'Network.enable');
      tell(session, 'Runtime.runIfWaitingForDebugger');
    });
    await browser.send('Target.setAutoAttach', {
      autoAttach: true,
      waitForDebuggerOnStart: true,
      flatten: true,
      filter: [{ type: 'shared_worker' }, { type: 'service_worker' }],
    });
  }
}
