// Starts a headless browser that has WebGPU: on the real GPU if there is one, else on a software adapter.

import { readdirSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import puppeteer, { type Browser, type LaunchOptions, type Page } from 'puppeteer-core';
import { failure, messageOf } from '../errors.js';
import type { Installed } from './installed.js';

/** With its GPU flags and no usable GPU, Chromium never answers. A working one answers in a second or two. */
const ADAPTER_DEADLINE_MS = 15_000;

const QUIET = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
];
const ON_VULKAN = [
  '--use-angle=vulkan',
  '--enable-features=Vulkan',
  '--disable-vulkan-surface',
  '--ignore-gpu-blocklist',
];
/** An unrounded clock, the adapter's full name, and f16 where Chromium withholds it. */
const UNLOCKED = [
  '--enable-unsafe-webgpu',
  '--enable-webgpu-developer-features',
  '--enable-dawn-features=vulkan_enable_f16_on_nvidia',
];
const ON_SOFTWARE = ['--enable-unsafe-webgpu', '--use-webgpu-adapter=swiftshader'];

/** Linux shows its GPUs as device files, which saves waiting out the deadline on a machine that has none. */
function mayHaveGpu(): boolean {
  return (
    process.platform !== 'linux' || readdirSync('/dev').some((name) => /^(dri|dxg|nvidia\d+)$/.test(name))
  );
}

/** The ways to start a browser, best first. */
function attempts({ name }: Installed, stock: boolean): LaunchOptions[] {
  if (name === 'firefox') {
    return [
      {
        browser: 'firefox',
        extraPrefsFirefox: { 'dom.webgpu.enabled': true, 'gfx.webgpu.ignore-blocklist': true },
      },
    ];
  }
  // Chromium refuses to start as root with its sandbox on.
  const common = [...QUIET, ...(process.getuid?.() === 0 ? ['--no-sandbox'] : [])];
  const onGpu = [
    '--enable-gpu',
    ...(process.platform === 'linux' ? ON_VULKAN : []),
    ...(stock ? [] : UNLOCKED),
  ];
  return [...(mayHaveGpu() ? [onGpu] : []), ON_SOFTWARE].map((args) => ({ args: [...common, ...args] }));
}

export interface Opened {
  browser: Browser;
  page: Page;
}

/** A browser at `url`, with an adapter. `onLaunch` learns of each browser as it starts, to close it on a signal. */
export async function openBrowser(
  installed: Installed,
  url: string,
  stock: boolean,
  onLaunch: (browser: Promise<Browser>) => void = () => {},
): Promise<Opened> {
  let cause = '';
  for (const options of attempts(installed, stock)) {
    const signals = { handleSIGINT: false, handleSIGTERM: false, handleSIGHUP: false };
    // The protocol's own time limit would end a long run.
    const launching = puppeteer.launch({
      ...options,
      ...signals,
      executablePath: installed.path,
      protocolTimeout: 3_600_000,
    });
    onLaunch(launching);
    let browser: Browser | undefined;
    try {
      browser = await launching;
      const late = delay(ADAPTER_DEADLINE_MS, undefined, { ref: false });
      const page = await Promise.race([pageWithAdapter(browser, url), late]);
      if (page) return { browser, page };
      cause = 'it did not answer in time';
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
  if (!(await page.evaluate(async () => Boolean(await navigator.gpu?.requestAdapter()))))
    throw new Error('it offers no adapter');
  return page;
}

/** A browser whose GPU process hangs does not close when asked. */
export async function closeBrowser(browser: Browser): Promise<void> {
  const closing = browser.close().catch(() => {});
  await Promise.race([closing, delay(3000, undefined, { ref: false })]);
  if (browser.process()?.kill('SIGKILL')) await closing;
}
