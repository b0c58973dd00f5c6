// Decisions from reports. They need no GPU, and so also work in Node.

import { expect } from './errors.js';
import type { Decision } from './generated/ridgepoint.js';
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
import { toJson, withWasm, type Wasm } from './wasm.js';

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

/** A misspelt option would otherwise be a gate that quietly uses its default. */
function checked<O extends object>(options: O, types: Record<keyof O, string>): O {
  expect(typeof options === 'object' && options !== null, 'The options must be an object.');
  for (const [name, value] of Object.entries(options)) {
    expect(Object.hasOwn(types, name), `There is no option ${name}. Use ${Object.keys(types).join(' or ')}.`);
    const type = types[name as keyof O];
    expect(value === undefined || typeof value === type, `The option ${name} must be of type ${type}.`);
  }
  return options;
}

/** @internal */
export type Decide = (wasm: Wasm) => Decision;

/** @internal Lends `use` a decision, which lives in the engine's memory. */
export function withDecision<T>(decide: Decide, use: (decision: Decision) => T): Promise<T> {
  return withWasm((wasm) => {
    const decision = decide(wasm);
    try {
      return use(decision);
    } finally {
      decision.free();
    }
  });
}

const valueOf = <T>(decide: Decide) => withDecision(decide, (decision) => JSON.parse(decision.value()) as T);

/** @internal */
export function comparing(base: Report, head: Report, options: CompareOptions): Decide {
  return (wasm) => {
    const { threshold } = checked(options, { threshold: 'number' });
    return wasm.compare(toJson(base, 'The base'), toJson(head, 'The head'), threshold);
  };
}

/** @internal */
export function checking(report: Report, contract: Contract): Decide {
  return (wasm) => {
    expect(Object(contract) === contract && !Array.isArray(contract), 'A contract is an object with bounds.');
    const { baseline, ...rest } = contract;
    const earlier = baseline === undefined ? undefined : toJson(baseline, 'The baseline');
    return wasm.check(toJson(report, 'The report'), toJson(rest, 'The contract'), earlier);
  };
}

/** @internal */
export function merging(reports: readonly Report[], names?: string[]): Decide {
  return (wasm) => {
    expect(Array.isArray(reports), 'merge takes an array of reports.');
    const texts = Array.from(reports, (report) => toJson(report, 'A report'));
    return wasm.merge(texts, names ?? texts.map((_, place) => `Report ${place + 1}`));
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
  return withDecision(
    comparing(base, head, options),
    (decision) => JSON.parse(decision.sections()) as Section[],
  );
}

/** Holds a report to a contract. A broken one resolves too, with `passed` false. */
export function check(report: Report, contract: Contract): Promise<Gate> {
  return valueOf(checking(report, contract));
}

/** A contract that this report keeps, with a tolerance. */
export async function draftContract(report: Report, options: ContractOptions = {}): Promise<Contract> {
  const { tolerance, only } = checked(options, { tolerance: 'number', only: 'string' });
  const json = await withWasm((wasm) => wasm.draftContract(toJson(report, 'The report'), tolerance, only));
  return JSON.parse(json) as Contract;
}

/** Reports from many devices as one table, with the best settings of their sweeps. */
export function merge(reports: readonly Report[]): Promise<Merged> {
  return valueOf(merging(reports));
}

/** The names of this browser's adapter, in place of the profile's. It asks as a profiler does, and opens no device. */
async function here(profile: Environment): Promise<Environment> {
  const adapter = await navigator.gpu
    ?.requestAdapter({ powerPreference: 'high-performance' })
    .catch(() => null);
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
  const { maxAgeMs, environment: given } = checked(options, { environment: 'object', maxAgeMs: 'number' });
  expect(maxAgeMs === undefined || maxAgeMs >= 0, `maxAgeMs must be 0 or more, not ${maxAgeMs}.`);
  const inBrowser = 'isSecureContext' in globalThis;
  const environment = given ?? (inBrowser && report ? await here(report.environment) : undefined);
  const json = await withWasm((wasm) =>
    wasm.route(
      report === null || report === undefined ? undefined : toJson(report, 'The report'),
      toJson(job, 'The job'),
      environment && toJson(environment, 'The environment'),
      maxAgeMs,
    ),
  );
  return JSON.parse(json) as Route;
}
