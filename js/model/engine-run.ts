// Has an engine load one model's stand-in and answer prompts, and notes when each token came.

import { messageOf } from '../errors.js';
import type { EngineRun } from '../generated/types.js';
import type { LoadedEngine, ModelEngine } from './engine-types.js';
import { watchGpu } from './engine-watch.js';
import { fileOf, type FileRecipe } from './stand-in-file.js';

/** The prompts grow through these lengths, as far as the engine is quick enough. The last is what the upper bound has. */
const PROMPTS = [32, 128, 512];
const FIRST_NEW_TOKENS = 4;
const NEW_TOKENS = 32;
/** A request is made longer only if its prompt, or its new tokens, would then still take less than this. */
const PART_MS = 3000;
/** A round is one request that times prefill, and one that times decoding. */
const [LEAST_ROUNDS, MOST_ROUNDS] = [3, 7];
/** Once the rounds have taken this long, no more than the least number are made. */
const TIMED_MS = 8000;
const DISPOSE_MS = 5000;
/** An error on the GPU, or a message from a worker, may come this long after the last token. */
const LATE_NEWS_MS = 100;
/** The ways in which browsers, WebAssembly, llama.cpp and ONNX Runtime say it. */
const NO_MEMORY =
  /out.of.memory|\bOOM\b|bad_alloc|alloc(ation)? failed|(failed|unable) to allocate|cannot (allocate|enlarge)|could not allocate|not fit in memory|invalid array buffer length/i;
const MOST_MESSAGE_LENGTH = 500;

/** All that the run of one model needs. It is plain data, so that the command line can send it to a browser. */
export interface EngineJob {
  /** The model's place in the report. */
  model: number;
  files: FileRecipe[];
  context: number;
  kvType: string;
  /** The most tokens that a request may have: the context, or the model's trained context if that is shorter. */
  mostTokens: number;
  /** The deadline of the load, and of each request. */
  timeoutMs: number;
}

/** The run of an engine that has done nothing yet. */
export const emptyRun = (model: number, name: string): EngineRun => ({
  model,
  name,
  loadMs: null,
  failure: null,
  requests: [],
  gpuBytes: 0,
  dispatched: false,
  unseenWorker: false,
});

const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** Makes the requests: first those that compile kernels and find a size, and then the timed ones. */
async function makeRequests(
  mostTokens: number,
  request: (promptTokens: number, newTokens: number, warmUp: boolean) => Promise<number[]>,
): Promise<void> {
  const [first = 1, ...longer] = PROMPTS;
  const room = (wanted: number, taken: number) => Math.max(Math.min(wanted, mostTokens - taken), 1);
  const fewTokens = room(FIRST_NEW_TOKENS, Math.ceil(mostTokens / 2));
  let prompt = room(first, fewTokens);
  await request(prompt, fewTokens, true);
  // The first request's time is mostly compiling, so a second one says how quick the engine is.
  let times = await request(prompt, fewTokens, true);
  const affordable = Math.floor((PART_MS * (times.length - 1)) / ((times.at(-1) ?? 0) - (times[0] ?? 0)));
  // A model that generates nothing has its whole context for the prompt.
  const generates = times.length > 1;
  const newTokens = generates ? room(Math.min(Math.max(affordable, fewTokens), NEW_TOKENS), prompt) : 0;
  for (const next of longer.map((tokens) => room(tokens, newTokens))) {
    if (next === prompt || ((times[0] ?? 0) * next) / prompt > PART_MS) break;
    times = await request((prompt = next), Math.min(fewTokens, newTokens) || 1, true);
  }
  const began = performance.now();
  for (let made = 0; made < MOST_ROUNDS; made++) {
    if (made >= LEAST_ROUNDS && performance.now() - began > TIMED_MS) break;
    // An engine may hand a token over only once it has made the next, so prefill is timed where there is no next.
    await request(prompt, 1, false);
    if (generates) await request(prompt, newTokens, false);
  }
}

/**
 * Never rejects: whatever goes wrong is the run's `failure`, and the engine is disposed of. If `signal` aborts, the
 * run ends at once and means nothing. `onStep` is called with what the engine does next.
 */
export async function runEngine(
  engine: ModelEngine,
  { model, files, context, kvType, mostTokens, timeoutMs }: EngineJob,
  signal: AbortSignal,
  onStep: (doing: string) => void,
): Promise<EngineRun> {
  const run = emptyRun(model, engine.name);
  const over = new AbortController();
  let doing = 'loading';
  const fail = (code: string, cause: string) => {
    const text = cause.trim().slice(0, MOST_MESSAGE_LENGTH).replace(/\.?$/, '.');
    if (!over.signal.aborted) run.failure = { code, message: `While ${doing}: ${text}` };
    over.abort();
  };
  const ended = AbortSignal.any([signal, over.signal]);
  const interrupted = new Promise<never>((_, reject) =>
    ended.addEventListener('abort', () => reject(new Error('The run is over.'))),
  );
  interrupted.catch(() => {});
  const step = async <T>(what: string, work: () => Promise<T>): Promise<T> => {
    ended.throwIfAborted();
    onStep((doing = what));
    const timer = setTimeout(
      () => fail('timed-out', `It did not finish in ${timeoutMs / 1000} s.`),
      timeoutMs,
    );
    return Promise.race([(async () => work())(), interrupted]).finally(() => clearTimeout(timer));
  };

  const stopWatching = watchGpu(run, ({ code, message }) => fail(code, message));
  let loading: Promise<LoadedEngine> | undefined;
  let loaded: LoadedEngine | undefined;
  try {
    const began = performance.now();
    const standIns = files.map((recipe) => fileOf(recipe));
    const running = await step('loading', () => {
      return (loading = Promise.resolve(engine.load(standIns, { context, kvType, signal: over.signal })));
    });
    loaded = running;
    run.loadMs = performance.now() - began;
    if (typeof running?.generate !== 'function') throw new Error('Its load gave no generate function.');
    run.dispatched = false;
    await makeRequests(mostTokens, (promptTokens, newTokens, warmUp) =>
      step(`answering a prompt of ${promptTokens} tokens`, async () => {
        const [times, start]: [number[], number] = [[], performance.now()];
        await running.generate(promptTokens, newTokens, () => {
          if (times.length < newTokens) times.push(performance.now() - start);
        });
        if (times.length === 0) throw new Error('It gave no token.');
        if (!ended.aborted) run.requests.push({ promptTokens, tokenMs: [...times], warmUp });
        return times;
      }),
    );
    await sleep(LATE_NEWS_MS);
  } catch (thrown) {
    // An error on the GPU is the better cause, if there is one.
    if (!ended.aborted) await sleep(LATE_NEWS_MS);
    fail(NO_MEMORY.test(messageOf(thrown)) ? 'out-of-memory' : 'failed', messageOf(thrown));
  }
  stopWatching();
  over.abort();
  // An engine that finishes loading after its deadline is disposed of then.
  const disposing = loading?.then((late) => late.dispose()).catch(() => {});
  if (loaded) await Promise.race([disposing, sleep(DISPOSE_MS)]);
  return run;
}
