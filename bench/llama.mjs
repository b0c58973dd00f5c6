// Matrix-vector products against llama.cpp's, in one browser and on one clock.
import { overBestRival, rivalRow } from './rival-rows.mjs';
import { FORMATS, specs } from './rivals/llama-cpp.mjs';
import { faultsOf, microseconds, noneOf } from './rows.mjs';

/** Runs in the page. */
async function timeBoth(formats, theirs) {
  const profiler = await (await import('/dist/index.js')).createProfiler();
  const reports = [await profiler.profileQuant({ formats, dimensions: [4096, 1, 14336] })];
  for (const spec of theirs) reports.push(await profiler.profileKernel(spec));
  return reports;
}

export async function run({ withPackage, keep, flag }) {
  const leftOutBy = flag('no-rivals') ?? flag('no-f16-rivals');
  const captured = leftOutBy ? [] : await specs();
  const [ours, ...theirs] = await withPackage({}, (page) => page.evaluate(timeBoth, FORMATS, captured));
  keep('llama.json', JSON.stringify({ ours, theirs }));

  const rows = FORMATS.flatMap((format, place) => {
    const own = ours.analysis.quant.find((each) => each.format === format) ?? {};
    const cold = theirs[place]?.analysis.cases.find(({ id }) => /^kernel\/.*\/cold$/.test(id));
    const rival = { library: 'llama.cpp', work: format, ns: cold?.time.medianNs, leftOutBy };
    return [
      { figure: `Ridgepoint: ${format}`, value: `${microseconds(own.wallTimeUs * 1000)} (${own.variant})` },
      rivalRow(rival, microseconds),
      overBestRival(`${format}'s speed over llama.cpp's`, own.wallTimeUs * 1000, [rival], 1.5),
    ];
  });
  return [...rows, noneOf('Runs unfinished or wrong', faultsOf(ours, ...theirs))];
}
