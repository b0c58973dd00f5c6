// Runs a measuring command on one browser, or on each that `--connect` names.

import { extname } from 'node:path';
import { decideWithText, merging } from '../decisions.js';
import { failure, normalized, type ErrorCode } from '../errors.js';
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
 * Measures, prints and saves, and returns the first report. Browsers run one at a time, because two may share
 * a GPU. If one fails, the others still run.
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
  for (const [place, endpoint] of endpoints.entries()) {
    const [name, out] = [nameOf(endpoint), numbered(flags.out, place + 1)];
    console.error(`Browser ${place + 1} of ${endpoints.length}: ${name}`);
    try {
      const report = await savingPartialReport(run({ ...flags, connect: [endpoint] }), out);
      reports.push(report);
      names.push(name);
      if (!flags.json) process.stdout.write(`== ${name} ==\n\n${await reportText(report)}\n`);
      if (out !== undefined) await writeAtomically(out, `${JSON.stringify(report)}\n`);
    } catch (thrown) {
      const { code, message } = normalized(thrown);
      // Bad input ends the command, because the next browser would refuse it too.
      if (code === 'bad-input' && reports.length === 0) throw thrown;
      failures.push({ endpoint: name, code, message });
      console.error(`ridgepoint: ${printable(message)}`);
    }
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
