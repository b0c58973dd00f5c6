// Browsers, a server and the command line, for the tests that run against dist/.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { after } from 'node:test';
import { BLANK, choose, openBrowser, serveFolder } from '../../build/drive.mjs';

export const BROWSERS = ['chromium', 'firefox'];

export async function serve(folder) {
  const { url, server } = await serveFolder(folder, 0);
  return { url, close: () => server.close().closeAllConnections() };
}

/** A browser with WebGPU, started as the command line starts it. Its absence fails the test. */
export async function launch(name = 'chromium') {
  const { url, close } = await serve('dist');
  const { browser } = await openBrowser(choose(name), url + BLANK, false).finally(close);
  return browser;
}

/** `inPage(work, ...args)` runs `work(ridgepoint, ...args)` in a fresh page, after `setUp` if that is given. */
export async function packageIn(name) {
  const [browser, { url, close }] = await Promise.all([launch(name), serve('dist')]);
  const inPage = async (work, ...args) => {
    const page = await browser.newPage();
    try {
      await page.goto(url + BLANK);
      if (work.setUp) await page.evaluate(work.setUp);
      const call = `import('./index.js').then((ridgepoint) => (${work.run ?? work})(ridgepoint, ...${JSON.stringify(args)}))`;
      return JSON.parse(await page.evaluate(`${call}.then((value) => JSON.stringify(value ?? null))`));
    } finally {
      await page.close();
    }
  };
  return { inPage, close: () => browser.close().finally(close) };
}

const COMMAND = resolve('dist/cli.js');

export function cli(args, options = {}) {
  return new Promise((resolve) => {
    const done = (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr });
    execFile(process.execPath, [COMMAND, ...args], { maxBuffer: 2 ** 28, ...options }, done);
  });
}

/** A folder that goes when the file's tests end. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'ridgepoint-test-'));
  after(() => rmSync(folder, { recursive: true, force: true }));
  return (name = '') => join(folder, name);
}
