// Starts a headless browser that has WebGPU: on the real GPU if there is one, else on a software adapter.

import { readdirSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import puppeteer, { type Browser, type LaunchOptions, type Page } from 'puppeteer-core';
import { failure, messageOf } from '../errors.js';
import type { BrowserName, Installed } from './installed.js';

/**
 * Chromium never answers if it has its GPU flags and no usable GPU. With a working GPU, it answers in a
 * second or two.
 */
export const ADAPTER_DEADLINE_MS = 15_000;
/** This replaces the protocol's default time limit, which would end a long run. */
export const PROTOCOL_TIMEOUT_MS = 3_600_000;

const QUIET = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
];
/** Chrome on Windows ignores a page's wish for the faster GPU, and takes a laptop's integrated one. */
const ON_THE_FASTER_GPU = '--force_high_performance_gpu';
const ON_VULKAN = [
  '--use-angle=vulkan',
  '--enable-features=Vulkan',
  '--disable-vulkan-surface',
  '--ignore-gpu-blocklist',
];
/**
 * These flags give an unrounded clock, the adapter's full name, and f16 where Chromium normally withholds it.
 */
const UNLOCKED = [
  '--enable-unsafe-webgpu',
  '--enable-webgpu-developer-features',
  '--enable-dawn-features=vulkan_enable_f16_on_nvidia',
];
/** A page that presents to a canvas loses its device unless the compositor is on the software adapter too. */
const ON_SOFTWARE = [
  '--enable-unsafe-webgpu',
  '--use-webgpu-adapter=swiftshader',
  '--enable-features=Vulkan',
  '--use-vulkan=swiftshader',
  '--use-angle=swiftshader',
];
const FIREFOX_PREFS = { 'dom.webgpu.enabled': true, 'gfx.webgpu.ignore-blocklist': true };

/**
 * Linux shows its GPUs as device files. Checking for them avoids waiting out the deadline on a machine with
 * none.
 */
function mayHaveGpu(): boolean {
  return (
    process.platform !== 'linux' || readdirSync('/dev').some((name) => /^(dri|dxg|nvidia\d+)$/.test(name))
  );
}

/** Lists the ways to start a browser, with the best first. */
function attempts({ name }: Installed, stock: boolean): LaunchOptions[] {
  if (name === 'firefox') return [{ browser: 'firefox', extraPrefsFirefox: FIREFOX_PREFS }];
  // Chromium refuses to start as root with its sandbox on.
  const common = [...QUIET, ...(process.getuid?.() === 0 ? ['--no-sandbox'] : [])];
  const onGpu = [
    '--enable-gpu',
    ON_THE_FASTER_GPU,
    ...(process.platform === 'linux' ? ON_VULKAN : []),
    ...(stock ? [] : UNLOCKED),
  ];
  return [...(mayHaveGpu() ? [onGpu] : []), ON_SOFTWARE].map((args) => ({ args: [...common, ...args] }));
}

/**
 * Returns the capabilities to ask a WebDriver server for. Its operating system is not known here, so the user
 * must give any flags that depend on it.
 */
export function capabilitiesOf(name: BrowserName | undefined, stock: boolean): object {
  if (name === 'firefox') return { browserName: 'firefox', 'moz:firefoxOptions': { prefs: FIREFOX_PREFS } };
  const args = [...QUIET, '--enable-gpu', ON_THE_FASTER_GPU, ...(stock ? [] : UNLOCKED)];
  return { browserName: 'chrome', 'goog:chromeOptions': { args } };
}

/** Rejects if `work` takes longer than `ms`. The work itself is not stopped. */
export function within<T>(ms: number, work: Promise<T>): Promise<T> {
  const late = delay(ms, undefined, { ref: false }).then(() =>
    Promise.reject(new Error('it did not answer in time')),
  );
  return Promise.race([work, late]);
}

export interface Opened {
  browser: Browser;
  page: Page;
}

/**
 * Starts a browser that has an adapter, and opens `url`. `onLaunch` is called with each browser as it starts,
 * so that the caller can close it on a signal.
 */
export async function openBrowser(
  installed: Installed,
  url: string,
  stock: boolean,
  onLaunch: (browser: Promise<Browser>) => void = () => {},
): Promise<Opened> {
  let cause = '';
  for (const options of attempts(installed, stock)) {
    const signals = { handleSIGINT: false, handleSIGTERM: false, handleSIGHUP: false };
    const launching = puppeteer.launch({
      ...options,
      ...signals,
      executablePath: installed.path,
      protocolTimeout: PROTOCOL_TIMEOUT_MS,
    });
    onLaunch(launching);
    let browser: Browser | undefined;
    try {
      browser = await launching;
      return { browser, page: await within(ADAPTER_DEADLINE_MS, pageWithAdapter(browser, url)) };
    } catch (thrown) {
      cause = messageOf(thrown).split('\n', 1).join('');
    }
    if (browser) await closeBrowser(browser);
  }
  const hint =
    installed.name === 'firefox' && process.platform === 'linux'
      ? ' Firefox needs a Vulkan driver, such as mesa-vulkan-drivers.'
      : '';
  throw failure('no-webgpu', `${installed.path} gave no WebGPU: ${cause}.${hint}`);
}

async function pageWithAdapter(browser: Browser, url: string): Promise<Page> {
  const page = await browser.newPage();
  await page.goto(url);
  await needAdapter(page);
  return page;
}

export async function needAdapter(page: Page): Promise<void> {
  const hasAdapter = async () =>
    Boolean(
      (await navigator.gpu?.requestAdapter()) ??
      (await navigator.gpu?.requestAdapter({ featureLevel: 'compatibility' } as GPURequestAdapterOptions)),
    );
  if (!(await page.evaluate(hasAdapter))) throw new Error('it offers no adapter');
}

/** Closes a browser. One whose GPU process hangs does not close when asked, so it is killed after a wait. */
export async function closeBrowser(browser: Browser): Promise<void> {
  const closing = browser.close().catch(() => {});
  await Promise.race([closing, delay(3000, undefined, { ref: false })]);
  if (browser.process()?.kill('SIGKILL')) await closing;
}
