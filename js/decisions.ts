// Decisions from reports. They need no GPU, and so also work in Node.

import { expect, failure } from './errors.js';
import type { TablesForm } from './generated/ridgepoint.js';
import type * as Types from './generated/types.js';
import type {
  Comparison,
  Environment,
  Gate,
  Job,
  Merged,
  Report,
  Route,
  Section,
} from './generated/types.js';
import { plain, plainOptions, plainReport } from './plain.js';
import { withWasm, type Wasm } from './wasm.js';

export interface CompareOptions {
  /** The least change that counts, as a share from 0 to 1. The default is 0.05. */
  threshold?: number;
}

export interface Contract extends Types.Contract {
  /** The report that `maxRegression` is judged against. */
  baseline?: Report;
}

export interface ContractOptions {
  /** How much more time and error each case may have, as a share from 0 to 1. The default is 0.1. */
  tolerance?: number;
  /** Bounds only the cases whose ids hold this text. `*` stands for any text, and commas part choices. */
  only?: string;
}

export interface RouteOptions {
  /** The device that is to run the job. The default is this browser's; in Node, the profile is taken on trust. */
  environment?: Environment;
  /** The age at which a profile is stale. The default is 30 days. */
  maxAgeMs?: number;
}

/** @internal Makes a decision, and gives its value and then its tables in the form that was asked for. */
export type Decide = (wasm: Wasm, form?: TablesForm) => unknown[];

/** @internal A decision's value, with its tables as text. */
export function decideWithText<T>(decide: Decide, form: 'text' | 'markdown' | 'csv'): Promise<[T, string]> {
  return withWasm((wasm) => decide(wasm, form) as [T, string]);
}

const valueOf = <T>(decide: Decide) => withWasm((wasm) => decide(wasm)[0] as T);

/** @internal */
export function comparing(base: Report, head: Report, options: CompareOptions): Decide {
  return (wasm, form) => {
    // NaN cannot cross to the engine, which words the error for every other bad threshold.
    if (Number.isNaN(options?.threshold)) {
      const message = 'The threshold is NaN, and must be a share from 0 to 1.';
      throw Object.assign(failure('bad-input', message), { field: 'threshold' });
    }
    const reports = [plainReport(base, 'The base'), plainReport(head, 'The head')] as const;
    return wasm.compare(...reports, plainOptions(options), form);
  };
}

/** @internal */
export function checking(report: Report, contract: Contract): Decide {
  return (wasm, form) => {
    expect(Object(contract) === contract && !Array.isArray(contract), 'A contract is an object with bounds.');
    const { baseline, ...rest } = contract;
    const earlier = baseline === undefined ? undefined : plainReport(baseline, 'The baseline');
    return wasm.check(plainReport(report), plain(rest, 'The contract'), earlier, form);
  };
}

/** @internal */
export function merging(reports: readonly Report[], names?: string[]): Decide {
  return (wasm, form) => {
    expect(Array.isArray(reports), 'merge takes an array of reports.');
    const copies = Array.from(reports, (report: Report) => plainReport(report, 'A report'));
    return wasm.merge(copies, names ?? copies.map((_, place) => `Report ${place + 1}`), form);
  };
}

/** Whether each case is faster or slower in `head` than in `base`. */
export function compare(base: Report, head: Report, options: CompareOptions = {}): Promise<Comparison> {
  return valueOf(comparing(base, head, options));
}

/** A comparison as titled tables of text, the same that the command line prints. Their wording is not stable. */
export function summarizeComparison(
  base: Report,
  head: Report,
  options: CompareOptions = {},
): Promise<Section[]> {
  return withWasm((wasm) => comparing(base, head, options)(wasm, 'sections')[1] as Section[]);
}

/** Holds a report to a contract. A broken one resolves too, with `passed` false. */
export function check(report: Report, contract: Contract): Promise<Gate> {
  return valueOf(checking(report, contract));
}

/** A contract that this report keeps, with a tolerance. */
export async function draftContract(report: Report, options: ContractOptions = {}): Promise<Contract> {
  return withWasm((wasm) => wasm.draftContract(plainReport(report), plainOptions(options)) as Contract);
}

/** Reports from many devices as one table, with the best settings of their sweeps. */
export function merge(reports: readonly Report[]): Promise<Merged> {
  return valueOf(merging(reports));
}

/** The names of this browser's adapter, in place of the profile's. It asks as a profiler does, and opens no device. */
async function here(profile: Environment): Promise<Environment> {
  const ask = (featureLevel: string) =>
    navigator.gpu
      ?.requestAdapter({ powerPreference: 'high-performance', featureLevel } as GPURequestAdapterOptions)
      .catch(() => null);
  const adapter = (await ask('core')) ?? (await ask('compatibility'));
  const { vendor = '', architecture = '', device = '', description = '' } = adapter?.info ?? {};
  const names = { vendor, architecture, device, description: adapter ? description : 'no WebGPU adapter' };
  // Firefox names no adapter, and then only this tells a GPU from its stand-in.
  const software = vendor === '' ? (adapter?.info?.isFallbackAdapter ?? false) : profile.software;
  return { ...profile, ...names, software, userAgent: navigator.userAgent };
}

/** Whether a job is done sooner on the GPU or the CPU, by a device's profile. Without a sound one, the CPU. */
export async function route(
  report: Report | null | undefined,
  job: Job,
  options: RouteOptions = {},
): Promise<Route> {
  const isAgeless = options?.maxAgeMs === Infinity;
  const given = plainOptions(
    isAgeless ? { ...options, maxAgeMs: Number.MAX_VALUE } : options,
  ) as RouteOptions;
  const profile = report === null || report === undefined ? null : plainReport(report);
  if ('isSecureContext' in globalThis && report?.environment)
    given.environment ??= await here(report.environment);
  return withWasm((wasm) => wasm.route(profile, plain(job, 'The job'), plainOptions(given)) as Route);
}
