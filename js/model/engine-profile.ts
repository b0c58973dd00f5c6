// Adds a real engine's runs to the report of some models.

import { expect, failure, messageOf } from '../errors.js';
import type { Caller } from '../generated/ridgepoint.js';
import type { EngineRun, Progress, Report } from '../generated/types.js';
import { readReport } from '../offline.js';
import { plainReport } from '../plain.js';
import { emptyRun, runEngine, type EngineJob } from './engine-run.js';
import type { ModelEngine } from './engine-types.js';
import type { ReadFile } from './files.js';
import type { readModels } from './inspect.js';
import { byModel, recipesOf } from './stand-in.js';

/** By default a load or a request may take this long, and longer for each gigabyte of the model. */
const TIMEOUT_MS = 60_000;
const TIMEOUT_MS_FOR_EACH_GB = 20_000;
const MOST_TIMEOUT_MS = 3_600_000;

export function checkEngineTimeout(ms: unknown): void {
  expect(
    ms === undefined || (typeof ms === 'number' && ms >= 1 && ms <= MOST_TIMEOUT_MS),
    "The engine's timeout must be from 1 ms to an hour.",
  );
}

export interface EngineRunner {
  name: string;
  timeoutMs: number | undefined;
  signal?: AbortSignal;
  /** The files that were read for each model of the report. */
  files: ReadFile[][];
  /** `soFar` has the runs of the models before this one. */
  run(job: EngineJob, soFar: Report): Promise<EngineRun>;
}

/** Runs the models one at a time. One that is over the memory budget is not tried. */
export async function withEngineRuns(first: Report, runner: EngineRunner): Promise<Report> {
  const { headers, context, kvType } = first.model as NonNullable<Report['model']>;
  const [engineRuns, began]: [EngineRun[], number] = [[], performance.now()];
  const reportOf = (complete: boolean) => {
    const durationMs = first.durationMs + performance.now() - began;
    const record = { ...first, complete, durationMs, model: { ...first.model, engineRuns } };
    return readReport(JSON.stringify(plainReport(record as Report)));
  };
  for (const [model, { trainedContext, fileBytes }] of headers.entries()) {
    if (first.analysis.models[model]?.fit.withinBudget === false) continue;
    const timeoutMs = runner.timeoutMs ?? TIMEOUT_MS + Math.floor(fileBytes / 1e9) * TIMEOUT_MS_FOR_EACH_GB;
    const mostTokens = Math.min(context, trainedContext || context);
    const run = await recipesOf(runner.files[model] ?? [], runner.signal).then(
      async (files) =>
        runner.run({ model, files, context, kvType, mostTokens, timeoutMs }, await reportOf(false)),
      (thrown: unknown) => ({
        ...emptyRun(model, runner.name),
        failure: { code: 'no-stand-in', message: messageOf(thrown) },
      }),
    );
    if (runner.signal?.aborted)
      throw Object.assign(failure('cancelled', 'The run was cancelled.'), { report: await reportOf(false) });
    engineRuns.push(run);
  }
  return reportOf(true);
}

/** A call of `profileModel` that names an engine. */
interface EngineCall {
  engine: ModelEngine | undefined;
  timeoutMs: number | undefined;
  caller: Caller;
  signal: AbortSignal;
  read(): ReturnType<typeof readModels>;
  /** Measures the upper bounds. */
  profile(models: unknown, question: unknown, caller: Caller): Promise<Report>;
}

/** Measures the upper bounds, and then runs the engine on this thread. Each model's run is one more step of progress. */
export async function profileWithEngine(call: EngineCall): Promise<Report> {
  const { engine, timeoutMs, caller, signal } = call;
  expect(engine !== undefined, 'engineTimeoutMs needs an engine.');
  expect(
    typeof engine?.name === 'string' && typeof engine.load === 'function',
    'engine must be an object with a name and a load function. ridgepoint/engines makes one.',
  );
  checkEngineTimeout(timeoutMs);
  const [models, question, read] = await call.read();
  const files = await byModel(read);
  let steps = 0;
  const tell = (done: number, label: string, report: Report) =>
    caller.progress({ done, total: steps + files.length, label, report });
  const progress = ({ done, total, label, report }: Progress) => {
    steps = total;
    if (done < total) tell(done, label, report);
  };
  const run = (job: EngineJob, soFar: Report) => {
    const subject = `${engine.name} on ${soFar.analysis.models[job.model]?.name}`;
    return runEngine(engine, job, signal, (doing) => tell(steps + job.model, `${subject}: ${doing}`, soFar));
  };
  const first = await call.profile(models, question, { ...caller, progress });
  const report = await withEngineRuns(first, { name: engine.name, timeoutMs, signal, files, run });
  tell(steps + files.length, 'Done', report);
  return report;
}
