// Runs a measuring command on one browser, or on each that `--connect` names.

import { extname } from 'node:path';
import { decideWithText, merging } from '../decisions.js';
import { failure, normalized, type ErrorCode, type RidgepointError } from '../errors.js';
import type { Report } from '../generated/types.js';
import { reportText } from '../offline.js';
import { checkWritable, writeAtomically } from './disk.js';
import { nameOf } from './endpoint.js';
import { EXIT, emitReport, printable, type OutputFlags } from './output.js';
import type { BrowserFlags } from './remote.js';

type Flags = BrowserFlags & OutputFlags;

/** If a run loses its device, saves its partial report beside the file that was asked for. */
async function savingPartialReport(running: Promise<Report>, out: string | undefined): Promise<Report> {
  return running.catch(async (thrown: unknown) => {
    const error = normalized(thrown);
    if (error.report && out !== undefined) {
      await writeAtomically(`${out}.partial`, JSON.stringify(error.report));
      error.message += ` What was measured is in ${out}.partial.`;
    }
    throw error;
  });
}

/** `report.json` becomes `report.2.json`. */
function numbered(path: string | undefined, number: number): string | undefined {
  return path && `${path.slice(0, path.length - extname(path).length)}.${number}${extname(path)}`;
}

/**
 * Measures, prints and saves, and returns the first report. Without `--parallel`, browsers run one at a time, because
 * two may share a GPU. If one fails, the others still run.
 */
export async function onEachBrowser<F extends Flags>(
  flags: F,
  run: (flags: F) => Promise<Report>,
): Promise<Report> {
  const endpoints = flags.connect ?? [];
  if (endpoints.length <= 1) {
    if (flags.out !== undefined) await checkWritable(flags.out);
    const report = await savingPartialReport(run(flags), flags.out);
    await emitReport(report, flags);
    return report;
  }

  if (flags.out !== undefined) await checkWritable(numbered(flags.out, 1) ?? flags.out);
  const [reports, names]: [Report[], string[]] = [[], []];
  const failures: { endpoint: string; code: ErrorCode; message: string }[] = [];
  /** Each report is saved as soon as it is made, so that it does not depend on a slower browser. */
  const measureOn = async (endpoint: URL, place: number): Promise<Report | RidgepointError> => {
    const out = numbered(flags.out, place + 1);
    console.error(`Browser ${place + 1} of ${endpoints.length}: ${nameOf(endpoint)}`);
    try {
      const report = await savingPartialReport(run({ ...flags, connect: [endpoint] }), out);
      if (!flags.json) process.stdout.write(`== ${nameOf(endpoint)} ==\n\n${await reportText(report)}\n`);
      if (out !== undefined) await writeAtomically(out, `${JSON.stringify(report)}\n`);
      return report;
    } catch (thrown) {
      return normalized(thrown);
    }
  };
  const started = flags.parallel ? endpoints.map(measureOn) : [];
  for (const [place, endpoint] of endpoints.entries()) {
    const [name, outcome] = [nameOf(endpoint), await (started[place] ?? measureOn(endpoint, place))];
    if (!(outcome instanceof Error)) {
      reports.push(outcome);
      names.push(name);
      continue;
    }
    // Bad input ends the command, because the next browser would refuse it too.
    if (outcome.code === 'bad-input' && reports.length === 0 && !flags.parallel) throw outcome;
    failures.push({ endpoint: name, code: outcome.code, message: outcome.message });
    console.error(
      `ridgepoint: ${outcome.message.includes(name) ? '' : `${name}: `}${printable(outcome.message)}`,
    );
  }
  const [first] = reports;
  if (!first)
    throw failure(
      failures[0]?.code ?? 'no-webgpu',
      `None of the ${endpoints.length} browsers gave a report.`,
    );

  const [merged, text] = await decideWithText(merging(reports, names), 'text');
  process.stdout.write(
    flags.json
      ? `${JSON.stringify({ reports, merged, failures })}
`
      : text,
  );
  const fails = ({ warnings, analysis }: Report) =>
    warnings.some(({ code }) => code === 'wrong-output') || analysis.against?.passed === false;
  if (failures.length > 0 || reports.some(fails)) process.exitCode = EXIT.failed;
  if (failures.some(({ code }) => code === 'no-webgpu' || code === 'device-lost'))
    process.exitCode = EXIT.noGpu;
  return first;
}
