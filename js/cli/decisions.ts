// The commands that decide from saved reports.

import { dirname, resolve } from 'node:path';
import { Option, type Command } from 'commander';
import {
  checking,
  comparing,
  draftContract,
  merging,
  type Contract,
  type ContractOptions,
} from '../decisions.js';
import { expect } from '../errors.js';
import type { Report } from '../generated/types.js';
import { expandPatterns, writeAtomically } from './disk.js';
import { share } from './measuring.js';
import { withOutputFlags } from './output.js';
import { openReport } from './show.js';
import { emitDecision, readJson, type DecisionFlags } from './verdict.js';

type CheckFlags = DecisionFlags & { baseline?: string; requireGpu?: boolean };

function deciding(command: Command): Command {
  const markdown = new Option('--markdown', 'print Markdown, as for a pull request').conflicts('json');
  return withOutputFlags(command).addOption(markdown);
}

/** Reads a contract. In a file, its baseline is a path relative to the contract's own folder. */
async function openContract(path: string, baselinePath: string | undefined): Promise<Contract> {
  const contract = (await readJson(path)) as Omit<Contract, 'baseline'> & { baseline?: Report | string };
  expect(
    !('schemaVersion' in contract),
    `${path} is a report, not a contract. \`ridgepoint contract\` makes one from it.`,
  );
  const own = contract.baseline;
  const baseline = baselinePath ?? (typeof own === 'string' ? resolve(dirname(path), own) : own);
  return { ...contract, baseline: typeof baseline === 'string' ? await openReport(baseline) : baseline };
}

export function addDecisions(program: Command): void {
  deciding(program.command('compare'))
    .description('which cases got faster or slower between two saved reports; needs no GPU')
    .argument('<base>', 'the earlier report')
    .argument('<head>', 'the later report')
    .option('--threshold <share>', 'the least change that counts (default: 5%)', share)
    .action(
      async (base: string, head: string, { threshold, ...flags }: DecisionFlags & { threshold?: number }) =>
        emitDecision(comparing(await openReport(base), await openReport(head), { threshold }), flags),
    );

  deciding(program.command('check'))
    .description('hold a saved report to a contract; needs no GPU')
    .argument('<report>', 'a saved report')
    .argument('<contract>', 'a JSON file of bounds')
    .option('--baseline <report>', "what maxRegression is judged against, in place of the contract's own")
    .option('--require-gpu', 'exit with code 3 if the report is from a software adapter')
    .action(async (reportPath: string, path: string, flags: CheckFlags) => {
      const [report, contract] = [await openReport(reportPath), await openContract(path, flags.baseline)];
      await emitDecision(
        checking(report, flags.requireGpu ? { ...contract, requireGpu: true } : contract),
        flags,
      );
    });

  program
    .command('contract')
    .description('print a contract that a saved report keeps; needs no GPU')
    .argument('<report>', 'a saved report')
    .option('--tolerance <share>', 'how much more time and error each case may have (default: 10%)', share)
    .option('--only <pattern>', 'only cases whose ids hold this; * is any text, and commas part choices')
    .option('--json', 'changes nothing: a contract is JSON')
    .option('--out <file>', 'also save it')
    .action(async (path: string, { tolerance, only, out }: ContractOptions & { out?: string }) => {
      const text = `${JSON.stringify(await draftContract(await openReport(path), { tolerance, only }), null, 2)}\n`;
      process.stdout.write(text);
      if (out !== undefined) await writeAtomically(out, text);
    });

  deciding(program.command('merge'))
    .description("join saved reports into one table by device, with each sweep's best settings; needs no GPU")
    .argument('<reports...>', 'saved reports')
    .action(async (given: string[], flags: DecisionFlags) => {
      const paths = expandPatterns(given);
      const reports: Report[] = [];
      for (const path of paths) reports.push(await openReport(path));
      await emitDecision(merging(reports, paths), flags);
    });
}
