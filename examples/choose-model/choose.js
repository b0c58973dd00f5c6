// In an app, this is `from 'ridgepoint'`.
import { createProfiler } from '../../dist/index.js';

/** The best of these files that fits and is not too slow for this GPU, if any. Only their headers are fetched. */
export async function chooseModel(urls, memoryBudget, minTokensPerSec) {
  const profiler = await createProfiler();
  try {
    const report = await profiler.profileModel(urls, { context: 2048, memoryBudget, minTokensPerSec });
    const { input, message } = report.analysis.modelChoice;
    return { url: urls[input], reason: message };
  } finally {
    profiler.dispose();
  }
}
