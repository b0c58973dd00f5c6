// The app's failed loads and uncaught exceptions, as the browser reports them. A page itself is told less: not the
// address of a missing import, and nothing of a thread that has ended.

import type { CDPSession, Page } from 'puppeteer-core';
import { messageOf } from '../../errors.js';
import type { AppProblem } from '../../generated/types.js';

interface SeenProblem {
  code: 'failed-load' | 'uncaught-exception';
  message: string;
  count: number;
}

/** An app that fails with another message in every frame would fill the memory and bury the report. */
const MOST_MESSAGES = 64;
const MOST_CHARACTERS = 500;
/** The app cancelled the request, or left the page. */
const CANCELLED = /^(net::ERR_ABORTED|NS_BINDING_ABORTED)$/;

/** The address that failed to load, or the first line of an error. */
function subjectOf({ code, message }: AppProblem): string {
  return message.split(code === 'failed-load' ? ': ' : '\n', 1).join('');
}

export class ProblemLog {
  readonly #seen = new Map<string, SeenProblem>();

  /** Lists the problems that are not among those which the app's own threads saw. */
  besides(known: AppProblem[]): SeenProblem[] {
    const subjects = known.map(subjectOf).filter(Boolean);
    return [...this.#seen.values()].filter(
      (each) => !subjects.some((other) => subjectOf(each).endsWith(other)),
    );
  }

  /** This covers the page's frames and dedicated workers. */
  watchPage(page: Page): void {
    page.on('pageerror', (error) => this.#threw(error instanceof Error ? String(error) : messageOf(error)));
    page.on('response', (response) => this.#answered(response.url(), response.status()));
    page.on('requestfailed', (request) => {
      if ((request.response()?.status() ?? 0) < 400)
        this.#failed(request.url(), request.failure()?.errorText);
    });
  }

  /** For a shared or service worker, whose session has the Runtime and Network domains enabled. */
  watchWorker(session: CDPSession): void {
    const pending = new Map<string, string>();
    session.on('Runtime.exceptionThrown', ({ exceptionDetails: { exception, text } }) =>
      this.#threw((exception?.description ?? String(exception?.value ?? text)).replace(/\n +at .*/s, '')),
    );
    session.on('Network.requestWillBeSent', ({ requestId, request }) => pending.set(requestId, request.url));
    session.on('Network.responseReceived', ({ requestId, response }) => {
      pending.delete(requestId);
      this.#answered(response.url, response.status);
    });
    session.on('Network.loadingFailed', ({ requestId, errorText }) => {
      const url = pending.get(requestId);
      if (pending.delete(requestId) && url) this.#failed(url, errorText);
    });
  }

  #threw(message: string): void {
    this.#add('uncaught-exception', message);
  }

  #answered(url: string, status: number): void {
    // The browser asks for the icon of its own accord.
    if (status >= 400 && !url.endsWith('/favicon.ico')) this.#failed(url, `the server answered ${status}`);
  }

  /** The query is left out, since it may hold a key and a report is made to be passed around. */
  #failed(url: string, reason = 'the browser gave no reason'): void {
    if (!CANCELLED.test(reason)) this.#add('failed-load', `${url.replace(/[?#].*/s, '')}: ${reason}`);
  }

  #add(code: SeenProblem['code'], text: string): void {
    let message = text.slice(0, MOST_CHARACTERS).toWellFormed();
    if (this.#seen.size >= MOST_MESSAGES && !this.#seen.has(code + message)) message = '(others)';
    const problem = this.#seen.get(code + message) ?? { code, message, count: 0 };
    problem.count++;
    this.#seen.set(code + message, problem);
  }
}
