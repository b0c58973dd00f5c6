// The commands that capture a running app, and export a trace or kernel specs from a capture.

import { mkdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { InvalidArgumentError, type Command } from 'commander';
import type { CDPSession, Page } from 'puppeteer-core';
import type { Recording } from '../capture/recorder.js';
import type { SpecsWithData } from '../capture/replay.js';
import { exportTrace, reportOf, specsOf } from '../capture/reports.js';
import { expect, failure, messageOf } from '../errors.js';
import type { Report } from '../generated/types.js';
import { checkWritable, writeAtomically } from './disk.js';
import { onEachBrowser } from './machines.js';
import { printable, withOutputFlags, type OutputFlags } from './output.js';
import { withBrowserFlags, withPage, type BrowserFlags } from './remote.js';
import { takeSpecsWithData, withReplayFlags, withReplaysInBrowser, type ReplayFlags } from './replay.js';
import { serveFolder } from './server.js';
import { openReport } from './show.js';
import { writeSideFiles } from './side-files.js';

const DEFAULT_SECONDS = 10;
const MOST_SECONDS = 3000;
/** The recorder waits 15 s for the GPU. A thread that takes longer is stuck in the app's own code. */
const ANSWER_MS = 20_000;
/** Only a few errors are shown, because an app that fails in every frame would bury the report. */
const MOST_ERRORS_SHOWN = 5;
const STOP = `globalThis[Symbol.for('ridgepoint.stop')]?.()`;

interface ExportFlags {
  trace?: string;
  specs?: string;
}

type CaptureFlags = BrowserFlags &
  OutputFlags &
  ExportFlags &
  ReplayFlags & { seconds: number; detailed?: boolean };

function seconds(text: string): number {
  const value = Number(text);
  if (!(value > 0 && value <= MOST_SECONDS))
    throw new InvalidArgumentError(`Give a number above 0, up to ${MOST_SECONDS}.`);
  return value;
}

/**
 * Calls `use` with the app's address. A file's folder is served on loopback, because modules do not load from
 * files.
 */
async function withAddress<T>(app: string, use: (url: string) => Promise<T>): Promise<T> {
  if (/^https?:\/\//i.test(app)) {
    expect(URL.canParse(app), `${app} is not a valid address.`);
    return use(app);
  }
  const isFile = statSync(app, { throwIfNoEntry: false })?.isFile() ?? false;
  expect(isFile, `${app} is neither a file nor an address that starts with http:// or https://.`);
  const { url, server } = await serveFolder(dirname(resolve(app)), 0);
  return use(url + encodeURIComponent(basename(app))).finally(() => server.close().closeAllConnections());
}

async function inject(
  page: Page,
  { detailed = false, replay, replayMemory, browser }: CaptureFlags,
): Promise<void> {
  const recorder = readFileSync(new URL('injected.js', import.meta.url), 'utf8');
  const script = `((options) => {${recorder}})(${JSON.stringify({ detailed, replay, replayMemory })})`;
  await page.evaluateOnNewDocument(script);
  if (browser === 'firefox') return;
  // A new worker has no WebGPU until just before its first script runs, so it is paused there.
  page.on('workercreated', ({ client }) => {
    const send = (...command: Parameters<CDPSession['send']>) => void client.send(...command).catch(() => {});
    client.once('Debugger.paused', () => {
      send('Runtime.evaluate', { expression: script });
      send('Debugger.disable');
    });
    send('Debugger.enable');
    send('Debugger.setInstrumentationBreakpoint', { instrumentation: 'beforeScriptExecution' });
  });
}

/** Each frame and worker has a recorder of its own. The one whose app did the most is reported. */
async function collect(page: Page): Promise<Recording> {
  const late = delay(ANSWER_MS, null, { ref: false });
  const answers = await Promise.all(
    [...page.frames(), ...page.workers()].map((thread) =>
      Promise.race([thread.evaluate(STOP).catch(() => null), late]),
    ),
  );
  const work = ({ capture }: Recording) =>
    capture.activities.reduce((sum, { count }) => sum + count, capture.devices.length);
  const [busiest, ...others] = answers
    .filter((answer) => typeof answer === 'string')
    .map((answer) => JSON.parse(answer) as Recording)
    .sort((a, b) => work(b) - work(a));
  if (!busiest && answers.includes(null))
    throw failure('device-lost', 'The page crashed or stopped answering.');
  if (!busiest) throw failure('no-webgpu', `${page.url()} has no WebGPU, which needs https or localhost.`);
  const left = others.filter((other) => work(other) > 0).length;
  const message = `This is the busiest frame or worker. Others that used WebGPU and are left out: ${left}.`;
  return { ...busiest, warnings: left > 0 ? [{ code: 'other-threads', message, derived: false }] : [] };
}

async function watch(page: Page, url: string, flags: CaptureFlags): Promise<Recording> {
  await inject(page, flags);
  let errors = 0;
  page.on('pageerror', (error) => {
    if (errors++ < MOST_ERRORS_SHOWN) console.error(`The app threw: ${printable(messageOf(error))}`);
  });
  // An open dialog would block the page forever.
  page.on('dialog', (dialog) => void dialog.dismiss().catch(() => {}));
  const crashed = new Promise((resolve) => page.once('error', resolve));
  const refuse = (cause: string) => failure('bad-input', `Cannot open ${url}: ${cause}.`);
  const response = await page.goto(url, { waitUntil: 'domcontentloaded' }).catch((cause: unknown) => {
    throw refuse(messageOf(cause).replace(/ at http.*/s, ''));
  });
  if (response && response.status() >= 400) throw refuse(`the server answered ${response.status()}`);
  console.error(`Capturing for ${flags.seconds} s`);
  await Promise.race([delay(flags.seconds * 1000, undefined, { ref: false }), crashed]);
  return collect(page);
}

async function checkExports({ trace, specs }: ExportFlags): Promise<void> {
  if (trace !== undefined) await checkWritable(trace);
  if (specs === undefined) return;
  try {
    mkdirSync(specs, { recursive: true });
  } catch (cause) {
    throw failure('bad-input', `Cannot make the folder ${specs}: ${messageOf(cause)}.`, cause);
  }
}

async function writeExports(
  report: Report,
  { trace, specs: folder }: ExportFlags,
  withData?: SpecsWithData,
): Promise<void> {
  if (trace !== undefined) await writeAtomically(trace, await exportTrace(report));
  if (folder === undefined) return;
  const dispatches = report.analysis.capture?.kernels.flatMap((kernel) => kernel.dispatches) ?? [];
  const ids = dispatches.filter(({ exportable }) => exportable).map(({ id }) => id);
  const plain = await specsOf(report, ids);
  const specs = new Map([...plain.map((spec, index) => [ids[index], spec] as const), ...(withData ?? [])]);
  for (const [id, spec] of specs) {
    // A label is the app's own text, and must not choose where a file goes.
    const stem = `${id}-${(spec.name ?? '').replace(/[^a-z0-9]+/gi, '-').slice(0, 40)}`.replace(/-+$/, '');
    const { source = '', ...rest } = await writeSideFiles(spec, folder, stem);
    await writeAtomically(join(folder, `${stem}.wgsl`), source);
    await writeAtomically(
      join(folder, `${stem}.json`),
      `${JSON.stringify({ shader: `${stem}.wgsl`, ...rest })}\n`,
    );
  }
  console.error(`Kernel specs in ${folder}: ${specs.size}`);
}

function withExportFlags(command: Command): Command {
  return command
    .option('--trace <file>', 'write the timeline as a Chrome trace, for Perfetto')
    .option('--specs <folder>', 'write each distinct dispatch as a kernel spec');
}

export function addCapture(program: Command): void {
  withReplayFlags(withExportFlags(withBrowserFlags(withOutputFlags(program.command('capture')))))
    .description("where a running app's GPU time and memory go")
    .argument('<url>', "the app's address, or its HTML file")
    .option('--seconds <n>', 'how long to watch, once the page has loaded', seconds, DEFAULT_SECONDS)
    .option('--detailed', 'time each dispatch alone, which slows the app')
    .action(async (app: string, flags: CaptureFlags) => {
      expect(
        (flags.connect ?? []).length < 2 || (flags.trace ?? flags.specs) === undefined,
        'With several browsers, save the captures with --out, and then use `ridgepoint extract` on each.',
      );
      await checkExports(flags);
      let withData: SpecsWithData = new Map();
      const report = await onEachBrowser(flags, async (one) => {
        const captured = await withAddress(app, (url) =>
          withPage(one, async (page) => {
            const first = await reportOf(await watch(page, url, one));
            withData = await takeSpecsWithData(first, [...page.frames(), ...page.workers()], one);
            return first;
          }),
        );
        return withReplaysInBrowser(captured, withData, one);
      });
      await writeExports(report, flags, withData);
    });

  withExportFlags(program.command('extract'))
    .description("write a saved capture's trace or kernel specs; needs no GPU")
    .argument('<report>', 'a saved capture')
    .action(async (path: string, flags: ExportFlags) => {
      expect(
        flags.trace !== undefined || flags.specs !== undefined,
        'Give --trace FILE, --specs FOLDER or both.',
      );
      const report = await openReport(path);
      expect(report.kind === 'capture', `${path} is not a capture of an app.`);
      await checkExports(flags);
      await writeExports(report, flags);
    });
}
