// `ridgepoint model --engine`. Each model gets a new browser, which is watched from here: an engine that blocks its
// thread or crashes its tab cannot report that itself.

import { InvalidArgumentError, Option, type Command } from 'commander';
import type * as CommandPage from '../engines/command-page.js';
import { ENGINE_PACKAGES, type EngineName } from '../engines/hosted.js';
import { expect, messageOf } from '../errors.js';
import type { EngineRun, Report } from '../generated/types.js';
import { checkEngineTimeout, withEngineRuns } from '../model/engine-profile.js';
import { emptyRun, type EngineJob } from '../model/engine-run.js';
import type { ReadFile } from '../model/files.js';
import { byModel } from '../model/stand-in.js';
import { engineFiles } from './engine-files.js';
import { EXIT, showProgress } from './output.js';
import { withPage, type BrowserFlags } from './remote.js';
import { lendInPieces } from './server.js';

export interface EngineFlags {
  engine?: EngineName;
  /** In milliseconds. */
  engineTimeout?: number;
}

/** The page's own deadline, and its disposing of the engine, get this long to come first. */
const GRACE_MS = 7000;

function seconds(text: string): number {
  if (!/^\s*\d*\.?\d+\s*$/.test(text)) throw new InvalidArgumentError('Give a number of seconds.');
  return Number(text) * 1000;
}

export function withEngineFlags(command: Command): Command {
  const engine = new Option('--engine <name>', 'also run the model in this engine, with random weights');
  engine.choices(Object.keys(ENGINE_PACKAGES));
  const choose = engine.parseArg as (text: string, previous: unknown) => unknown;
  engine.argParser((text, previous) => choose(text.toLowerCase().replace(/\.js$/, ''), previous));
  return command
    .addOption(engine.conflicts('inspect'))
    .option('--engine-timeout <seconds>', "the deadline of the engine's load, and of each request", seconds);
}

/** Refuses what can be known to fail before any file is read. */
export function checkEngineFlags({ engine, engineTimeout }: EngineFlags): void {
  expect(engine !== undefined || engineTimeout === undefined, '--engine-timeout needs --engine.');
  checkEngineTimeout(engineTimeout);
  if (engine === undefined) return;
  const remedy = `Run \`npm install ${ENGINE_PACKAGES[engine]}\` in this folder.`;
  expect(engineFiles(engine) !== undefined, `The engine ${engine} is not installed. ${remedy}`);
}

/** This function runs in the page, so it cannot use anything else from this file. */
async function runInPage(name: EngineName, job: CommandPage.SentJob): Promise<EngineRun> {
  const page = (await import(new URL('command-page.js', location.href).href)) as typeof CommandPage;
  return page.runSentJob(name, job, Reflect.get(globalThis, 'tellStep') as (doing: string) => void);
}

function runInBrowser(flags: BrowserFlags, name: EngineName, job: EngineJob, show: (doing: string) => void) {
  return withPage(flags, async (page) => {
    const loans = job.files.map(({ patterns }) => patterns.map(lendInPieces));
    const paths = loans.map((ofFile) => ofFile.map((pieces) => pieces.map(({ path }) => path)));
    const files = job.files.map((file, index) => ({ ...file, patterns: paths[index] ?? [] }));
    let timer: NodeJS.Timeout | undefined;
    return new Promise<EngineRun>((resolve) => {
      let doing = 'starting';
      const fail = (code: string, cause: string) =>
        resolve({ ...emptyRun(job.model, name), failure: { code, message: `While ${doing}: ${cause}` } });
      const onStep = (step: string) => {
        show((doing = step));
        clearTimeout(timer);
        const late = () => fail('timed-out', `It blocked its tab for over ${job.timeoutMs / 1000} s.`);
        timer = setTimeout(late, job.timeoutMs + GRACE_MS);
      };
      onStep(doing);
      page.once('error', () => fail('crashed', 'Its tab crashed, as a tab does when it runs out of memory.'));
      page
        .exposeFunction('tellStep', onStep)
        .then(() => page.evaluate(runInPage, name, { ...job, files }))
        .then(resolve, (thrown: unknown) => fail('crashed', messageOf(thrown)));
    }).finally(() => {
      clearTimeout(timer);
      loans.flat(2).forEach((loan) => loan.takeBack());
    });
  });
}

/** Returns the report with the engine's runs. A run that failed also sets the exit code. */
export async function withEngineInBrowser(
  first: Report,
  read: ReadFile[] | undefined,
  flags: BrowserFlags & EngineFlags,
): Promise<Report> {
  const { engine: name, engineTimeout: timeoutMs } = flags;
  if (name === undefined) return first;
  const { models } = first.analysis;
  const total = models.length;
  const run = (job: EngineJob) =>
    runInBrowser(flags, name, job, (doing) =>
      showProgress({ done: job.model, total, label: `${name} on ${models[job.model]?.name}: ${doing}` }),
    );
  const report = await withEngineRuns(first, { name, timeoutMs, files: await byModel(read), run });
  showProgress({ done: total, total, label: '' });
  if (report.analysis.models.some(({ engine }) => engine?.failure)) process.exitCode = EXIT.failed;
  return report;
}
