// Calls the package inside a browser, from Node.

import { constants } from 'node:os';
import { fileURLToPath } from 'node:url';
import { Option, type Command } from 'commander';
import type { Page } from 'puppeteer-core';
import { expect, failure, messageOf, type RidgepointError } from '../errors.js';
import type { Progress } from '../generated/types.js';
import type * as Package from '../index.js';
import { capabilitiesOf, closeBrowser, openBrowser, within } from './browser.js';
import { connectedPage } from './connect.js';
import { endpointOf, type Defer } from './endpoint.js';
import { BROWSERS, choose, type BrowserName } from './installed.js';
import { showProgress } from './output.js';
import { BLANK, serveFolder } from './server.js';
import { readJson } from './verdict.js';

export interface BrowserFlags {
  browser?: BrowserName;
  stock?: boolean;
  connect?: URL[];
  /** A file of WebDriver capabilities. */
  capabilities?: string;
}

export function withBrowserFlags(command: Command): Command {
  const lowered = (text: string, previous: unknown) =>
    new Option('--browser').choices(BROWSERS).parseArg?.(text.toLowerCase(), previous);
  return command
    .addOption(
      new Option('--browser <name>', 'the first one found by default').choices(BROWSERS).argParser(lowered),
    )
    .option('--stock', 'the clock and features that an ordinary visitor gets')
    .option(
      '--connect <endpoint>',
      'use a browser elsewhere, by its DevTools, WebDriver BiDi or Selenium Grid address; can be repeated',
      (text: string, earlier: URL[] = []) => [...earlier, endpointOf(text)],
    )
    .option('--capabilities <file>', 'JSON that says what browser to ask a WebDriver server or grid for');
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** Each clean-up step may take at most this long, in case the other end has stopped answering. */
const UNDO_MS = 10_000;

async function openPage(flags: BrowserFlags, url: string, defer: Defer): Promise<Page> {
  const { browser: name, stock = false, connect: [endpoint, another] = [] } = flags;
  expect(!another, 'This command takes one --connect.');
  expect(flags.capabilities === undefined || endpoint !== undefined, '--capabilities needs --connect.');
  if (endpoint) {
    const capabilities =
      flags.capabilities === undefined ? capabilitiesOf(name, stock) : await readJson(flags.capabilities);
    return connectedPage(endpoint, url, capabilities, defer);
  }
  const opened = await openBrowser(choose(name), url, stock, (browser) =>
    defer(() => browser.then(closeBrowser)),
  );
  return opened.page;
}

/**
 * Calls `use` with a page that can import the package. Every browser and tab that it opens is closed
 * afterward, even on Ctrl-C.
 */
export async function withPage<T>(flags: BrowserFlags, use: (page: Page) => Promise<T>): Promise<T> {
  const { url, server } = await serveFolder(fileURLToPath(new URL('.', import.meta.url)), 0);
  const undos: (() => unknown)[] = [];
  let closing: Promise<void> | undefined;
  let interrupted: Promise<never> | undefined;
  const undoAll = async () => {
    for (let undo; (undo = undos.pop());) await within(UNDO_MS, Promise.resolve().then(undo)).catch(() => {});
  };
  const close = () => (closing ??= undoAll());
  const interrupt = (signal: (typeof SIGNALS)[number]) => {
    interrupted ??= close().then(() => process.exit(128 + constants.signals[signal]));
  };
  SIGNALS.forEach((signal) => process.on(signal, interrupt));
  try {
    return await use(await openPage(flags, url + BLANK, (undo) => undos.push(undo)));
  } finally {
    await close();
    await interrupted;
    SIGNALS.forEach((signal) => process.off(signal, interrupt));
    server.close().closeAllConnections();
  }
}

export type Method = Exclude<keyof Package.Profiler, 'dispose'>;

/** Typed arrays are sent to the page as plain arrays under this key. */
const FLOATS = '$float32';

/** This function runs in the page, so it cannot use anything else from this file. */
async function callInPage(method: Method, json: string, floats: string): Promise<string> {
  const { createProfiler } = (await import(new URL('index.js', location.href).href)) as typeof Package;
  const revive = (_: string, value: unknown) =>
    value instanceof Object && floats in value
      ? new Float32Array(Reflect.get(value, floats) as number[])
      : value;
  const args = JSON.parse(json, revive) as object[];
  const { tellProgress } = globalThis as unknown as {
    tellProgress(progress: Omit<Progress, 'report'>): void;
  };
  Object.assign(args.at(-1) ?? {}, {
    onProgress: ({ done, total, label }: Progress) => tellProgress({ done, total, label }),
  });
  try {
    const profiler = await createProfiler();
    const member: unknown = profiler[method];
    return JSON.stringify({
      value: typeof member === 'function' ? ((await member(...args)) as unknown) : member,
    });
  } catch (thrown) {
    // An error's own fields hold its code, and any report or diagnostics. Its message is not among them.
    const error = thrown as RidgepointError;
    return JSON.stringify({ error: { ...error, message: error.message } });
  }
}

/** Calls a profiler's method in a browser, or reads its property. The last argument takes the progress callback. */
export function callProfiler<T>(flags: BrowserFlags, method: Method, ...args: object[]): Promise<T> {
  const json = JSON.stringify(args, (_, value: unknown) =>
    value instanceof Float32Array ? { [FLOATS]: [...value] } : value,
  );
  return withPage(flags, async (page) => {
    await page.exposeFunction('tellProgress', showProgress);
    const crashed = new Promise<never>((_, reject) => page.once('error', reject));
    const answer = await Promise.race([page.evaluate(callInPage, method, json, FLOATS), crashed]).catch(
      (cause: unknown) => {
        throw failure('device-lost', `The browser stopped during the run: ${messageOf(cause)}`);
      },
    );
    const { value, error } = JSON.parse(answer) as { value: T; error?: RidgepointError };
    if (error) throw Object.assign(failure(error.code, error.message), error);
    return value;
  });
}
