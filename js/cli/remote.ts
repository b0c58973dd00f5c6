// Calls the package inside a browser, from Node.

import { constants } from 'node:os';
import { fileURLToPath } from 'node:url';
import { Option, type Command } from 'commander';
import type { Page } from 'puppeteer-core';
import { expect, failure, messageOf, type RidgepointError } from '../errors.js';
import type { Environment, Progress } from '../generated/types.js';
import type * as Package from '../index.js';
import { seconds } from './amounts.js';
import { capabilitiesOf, closeBrowser, openBrowser, within } from './browser.js';
import { connectedPage } from './connect.js';
import { endpointOf, nameOf, type Defer } from './endpoint.js';
import { BROWSERS, choose, type BrowserName } from './installed.js';
import { engineFileAt } from './engine-files.js';
import { showProgress } from './output.js';
import { BLANK, lendInPieces, serveFolder } from './server.js';
import { readJson } from './verdict.js';

export interface BrowserFlags {
  browser?: BrowserName;
  stock?: boolean;
  requireGpu?: boolean;
  connect?: URL[];
  /** A file of WebDriver capabilities. */
  capabilities?: string;
  parallel?: boolean;
  /** The seconds that a browser elsewhere may go without progress. */
  stallTimeout?: number;
  /** The budget of GPU memory for each run, in bytes. */
  memory?: number;
}

/** One step of a run takes seconds, and compiling for it on a slow phone may take a minute or two. */
const STALL_SECONDS = 300;

export function withBrowserFlags(command: Command): Command {
  const lowered = (text: string, previous: unknown) =>
    new Option('--browser').choices(BROWSERS).parseArg?.(text.toLowerCase(), previous);
  return command
    .addOption(
      new Option('--browser <name>', 'the first one found by default').choices(BROWSERS).argParser(lowered),
    )
    .option('--stock', 'the clock and features that an ordinary visitor gets')
    .option('--require-gpu', 'exit with code 3 if the adapter is a software one')
    .option(
      '--connect <endpoint>',
      'use a browser elsewhere, by its DevTools, WebDriver BiDi or Selenium Grid address; can be repeated',
      (text: string, earlier: URL[] = []) => [...earlier, endpointOf(text)],
    )
    .option('--capabilities <file>', 'JSON that says what browser to ask a WebDriver server or grid for')
    .option('--parallel', 'run on every --connect at once; only for browsers that do not share a GPU')
    .option(
      '--stall-timeout <seconds>',
      `give up a --connect that makes no progress for this long (default: ${STALL_SECONDS})`,
      seconds,
    );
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

/** Refuses a software adapter, as `--require-gpu` asks. */
function refuseSoftware({ software, description, vendor, architecture }: Environment): void {
  if (!software) return;
  const name = description || `${vendor} ${architecture}`.trim() || 'unnamed';
  throw failure('no-webgpu', `--require-gpu was given, and the adapter (${name}) is a software one.`);
}

/** Runs in the page, so it can use nothing from this file. */
async function environmentInPage(): Promise<Environment> {
  const { createProfiler } = (await import(new URL('index.js', location.href).href)) as typeof Package;
  const profiler = await createProfiler();
  profiler.dispose();
  return profiler.environment;
}

/**
 * Rejects if a browser elsewhere makes no progress for too long, which `work` shows by calling `progressed`. A
 * browser on this machine is left to its user.
 */
async function unlessStalled<T>(
  { connect, stallTimeout = STALL_SECONDS }: BrowserFlags,
  work: (progressed: () => void) => Promise<T>,
): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const stalled = new Promise<never>((_, reject) => {
    const message = `it made no progress for ${stallTimeout} s. --stall-timeout gives it longer.`;
    if (connect) timer = setTimeout(() => reject(failure('device-lost', message)), stallTimeout * 1000);
  });
  return Promise.race([work(() => timer?.refresh()), stalled]).finally(() => clearTimeout(timer));
}

/** For each page that is open, what closes it with its browser. */
const closers = new Set<() => Promise<void>>();
let interrupted: Promise<never> | undefined;

function interrupt(signal: (typeof SIGNALS)[number]): void {
  const closing = Promise.all([...closers].map((close) => close()));
  interrupted ??= closing.then(() => process.exit(128 + constants.signals[signal]));
}

/**
 * Calls `use` with a page that can import the package. Every browser and tab that it opens is closed
 * afterward, even on Ctrl-C.
 */
export async function withPage<T>(flags: BrowserFlags, use: (page: Page) => Promise<T>): Promise<T> {
  const { url, server } = await serveFolder(fileURLToPath(new URL('.', import.meta.url)), 0, engineFileAt);
  const undos: (() => unknown)[] = [];
  let closing: Promise<void> | undefined;
  const undoAll = async () => {
    for (let undo; (undo = undos.pop());) await within(UNDO_MS, Promise.resolve().then(undo)).catch(() => {});
  };
  const close = () => (closing ??= undoAll());
  if (closers.add(close).size === 1) SIGNALS.forEach((signal) => process.on(signal, interrupt));
  try {
    const page = await openPage(flags, url + BLANK, (undo) => undos.push(undo));
    if (flags.requireGpu) refuseSoftware(await unlessStalled(flags, () => page.evaluate(environmentInPage)));
    return await use(page);
  } finally {
    await close();
    await interrupted;
    closers.delete(close);
    if (closers.size === 0) SIGNALS.forEach((signal) => process.off(signal, interrupt));
    server.close().closeAllConnections();
  }
}

export type Method = Exclude<keyof Package.Profiler, 'dispose'>;

/** This stands for a typed array in the arguments. The page fetches its bytes, which JSON would make ten times larger. */
interface SentArray {
  floats: boolean;
  bytes: number;
  paths: string[];
}

/** This function runs in the page, so it cannot use anything else from this file. */
async function callInPage(
  method: Method,
  json: string,
  sent: SentArray[],
  memoryBudgetBytes?: number,
): Promise<string> {
  const { createProfiler } = (await import(new URL('index.js', location.href).href)) as typeof Package;
  const arrays: ArrayBufferView[] = [];
  for (const { floats, bytes, paths } of sent) {
    const array = new Uint8Array(bytes);
    let end = 0;
    for (const path of paths) {
      const piece = new Uint8Array(await (await fetch(path)).arrayBuffer());
      array.set(piece, end);
      end += piece.length;
    }
    arrays.push(floats ? new Float32Array(array.buffer) : array);
  }
  const revive = (_: string, value: unknown) =>
    value instanceof Object && '$sent' in value ? arrays[value.$sent as number] : value;
  const args = JSON.parse(json, revive) as object[];
  const scope = globalThis as unknown as {
    tellProgress(progress: Omit<Progress, 'report'>): void;
    profiler?: Package.Profiler;
  };
  Object.assign(args.at(-1) ?? {}, {
    onProgress: ({ done, total, label }: Progress) => scope.tellProgress({ done, total, label }),
  });
  try {
    const member: unknown = (scope.profiler ??= await createProfiler({ memoryBudgetBytes }))[method];
    return JSON.stringify({
      value: typeof member === 'function' ? ((await member(...args)) as unknown) : member,
    });
  } catch (thrown) {
    // An error's own fields hold its code, and any report or diagnostics. Its message is not among them.
    const error = thrown as RidgepointError;
    return JSON.stringify({ error: { ...error, message: error.message } });
  }
}

/** Calls a profiler's method, or reads its property. The last argument takes the progress callback. */
export type ProfilerCall = <T>(method: Method, ...args: object[]) => Promise<T>;

/** Lends `use` one profiler in a browser, so that its calls share the roofs that the first of them measures. */
export function withProfiler<R>(flags: BrowserFlags, use: (call: ProfilerCall) => Promise<R>): Promise<R> {
  return withPage(flags, async (page) => {
    let progressed = () => {};
    const source = flags.parallel && flags.connect?.[0] ? nameOf(flags.connect[0]) : undefined;
    const tell = (progress: Progress) => (progressed(), showProgress(progress, source));
    await unlessStalled(flags, () => page.exposeFunction('tellProgress', tell));
    const crashed = new Promise<never>((_, reject) => page.once('error', reject));
    crashed.catch(() => {});
    return use(async <T>(method: Method, ...args: object[]) => {
      const [sent, loans]: [SentArray[], ReturnType<typeof lendInPieces>] = [[], []];
      const json = JSON.stringify(args, (_, value: unknown) => {
        if (!ArrayBuffer.isView(value)) return value;
        const bytes = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
        const pieces = lendInPieces(bytes);
        loans.push(...pieces);
        const paths = pieces.map(({ path }) => path);
        return {
          $sent: sent.push({ floats: value instanceof Float32Array, bytes: bytes.length, paths }) - 1,
        };
      });
      const answer = await unlessStalled(flags, (onProgress) => {
        progressed = onProgress;
        return Promise.race([page.evaluate(callInPage, method, json, sent, flags.memory), crashed]);
      })
        .catch((cause: unknown) => {
          throw failure('device-lost', `The browser stopped during the run: ${messageOf(cause)}`);
        })
        .finally(() => loans.forEach((loan) => loan.takeBack()));
      const { value, error } = JSON.parse(answer) as { value: T; error?: RidgepointError };
      if (error) throw Object.assign(failure(error.code, error.message), error);
      return value;
    });
  });
}

/** Makes one call on a profiler in a browser. */
export function callProfiler<T>(flags: BrowserFlags, method: Method, ...args: object[]): Promise<T> {
  return withProfiler(flags, (call) => call<T>(method, ...args));
}
