// What the page asks of a GPU, as plain data that can cross to a worker.

import type { EngineName } from '#engines';
import type { Environment, Profiler, Progress, Report, RidgepointError, RunOptions } from 'ridgepoint';

type MeasuringMethod = {
  [Name in keyof Profiler]: Profiler[Name] extends (...args: never[]) => Promise<Report> ? Name : never;
}[keyof Profiler];

/** Any call on a profiler that gives a report. The last argument is its options. */
export type ProfilerCall = {
  [Name in MeasuringMethod]: { method: Name; args: Required<Parameters<Profiler[Name]>> };
}[MeasuringMethod] & {
  /** For `profileModel`. An engine cannot cross to a worker, so it is named here and imported there. */
  engine?: EngineName;
};

/** An error's own fields. Cloning an `Error` would lose its code, report and diagnostics. */
export type Failure = Omit<RidgepointError, 'name' | 'stack' | 'cause'>;

export function failureOf(thrown: unknown): Failure {
  const { code = 'internal', message = String(thrown), ...rest } = Object(thrown) as Partial<Failure>;
  return { ...rest, code, message };
}

export type RunControls = Required<Pick<RunOptions, 'signal' | 'onProgress'>>;

/** An open GPU, on this thread or another. */
export interface Gpu {
  environment: Environment;
  run(job: ProfilerCall, options: RunControls): Promise<Report>;
}

/** A run's messages use the port that comes with its job. Any message back on that port cancels it. */
export type ToWorker = { hidden: boolean } | { job: ProfilerCall };
export type WorkerReady = { environment: Environment } | { failure: Failure };
export type RunMessage = { progress: Progress } | { report: Report } | { failure: Failure };
