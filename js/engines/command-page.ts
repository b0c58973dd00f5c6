// The command line loads this into a browser, to run one model's stand-in there.

import type { EngineRun } from '../generated/types.js';
import { runEngine, type EngineJob } from '../model/engine-run.js';
import type { FileRecipe } from '../model/stand-in-file.js';
import { hostedEngine, type EngineName } from './hosted.js';

/** A job with the paths of each pattern's pieces in place of its bytes. */
export type SentJob = Omit<EngineJob, 'files'> & {
  files: (Omit<FileRecipe, 'patterns'> & { patterns: string[][] })[];
};

async function fetchPattern(paths: string[]): Promise<Uint8Array> {
  const pieces = await Promise.all(paths.map(async (path) => (await fetch(path)).arrayBuffer()));
  return new Uint8Array(await new Blob(pieces).arrayBuffer());
}

export async function runSentJob(
  name: EngineName,
  job: SentJob,
  onStep: (doing: string) => void,
): Promise<EngineRun> {
  const files = await Promise.all(
    job.files.map(async (file) => ({
      ...file,
      patterns: await Promise.all(file.patterns.map(fetchPattern)),
    })),
  );
  return runEngine(await hostedEngine(name), { ...job, files }, new AbortController().signal, onStep);
}
