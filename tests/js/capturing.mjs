// Pages that can import `ridgepoint/capture`, the test apps and the libraries in node_modules.
import { BLANK } from '../../build/drive.mjs';
import { launch, serve } from './harness.mjs';

/** `inPage(work, ...args)` runs `work({ ...capture, ...app }, ...args)` in a fresh page, after its `setUp`. */
export async function captureIn(name) {
  const [browser, { url, close }] = await Promise.all([launch(name), serve('.')]);
  const inPage = async (work, ...args) => {
    const page = await browser.newPage();
    const errors = [];
    page.on('pageerror', (error) => errors.push(error));
    try {
      await page.goto(url + BLANK);
      if (work.setUp) await page.evaluate(work.setUp);
      const modules = `Promise.all([import('/dist/capture.js'), import('/tests/fixtures/capture/app.js')])`;
      const call = `${modules}.then(([a, b]) => (${work.run ?? work})({ ...a, ...b }, ...${JSON.stringify(args)}))`;
      const value = JSON.parse(await page.evaluate(`${call}.then((value) => JSON.stringify(value ?? null))`));
      if (errors.length > 0) throw errors[0];
      return value;
    } finally {
      await page.close();
    }
  };
  return { url, browser, inPage, close: () => browser.close().finally(close) };
}

/** Each kernel's launches and timed launches, by the start of its label. */
export function launches(report) {
  const { kernels } = report.analysis.capture;
  return Object.fromEntries(
    kernels.map((each) => [each.label.split('#')[0], [each.launchCount, each.stats.launchCount]]),
  );
}

export const warningsOf = (report) =>
  report.warnings.map(({ code }) => code).filter((code) => code !== 'software-adapter');
