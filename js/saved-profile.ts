// What the browser's store of profiles and the command line's have in common.

import { expect, messageOf } from './errors.js';
import { exportReport } from './export.js';
import type { Condition, Report, Warning } from './generated/types.js';
import { readReport, summarize } from './offline.js';

/** With every character escaped or three bytes long, a name still fits the 255 bytes of a file's name. */
const MOST_CHARACTERS = 72;

/** What a list tells of a saved report. */
export interface SavedProfile extends Pick<Report, 'kind' | 'createdAt' | 'version'> {
  name: string;
  adapter: string;
  browser: string;
  software: boolean;
  /** What was measured, in a line, such as a kernel's name, size and time. It may be empty. */
  subject: string;
  conditions: Condition[];
}

export function checkedName(name: string): string {
  const clean = typeof name === 'string' ? name.trim().normalize() : '';
  expect(
    clean.length > 0 && clean.length <= MOST_CHARACTERS && !/[\p{Cc}\p{Cs}]/u.test(clean),
    `A profile's name is 1 to ${MOST_CHARACTERS} printable characters.`,
  );
  return clean;
}

/** Some file systems ignore letter case, so every store does. */
export function keyOf(name: string): string {
  return checkedName(name).toLowerCase();
}

export async function describe(name: string, report: Report): Promise<SavedProfile> {
  // The conditions are worked out again, since the report may come from a release that had none.
  const { conditions } = (await readReport(await exportReport(report, 'json'))).analysis;
  const rows = (await summarize(report)).find(({ id }) => id === 'environment')?.rows ?? [];
  const fact = (title: string) => rows.find(([first]) => first === title)?.[1] ?? '';
  const { kind, createdAt, version, environment } = report;
  const device = { adapter: fact('Adapter'), browser: fact('Browser'), software: environment.software };
  return {
    name: checkedName(name),
    kind,
    createdAt,
    version,
    ...device,
    subject: fact('Subject'),
    conditions,
  };
}

export const newestFirst = (a: SavedProfile, b: SavedProfile): number => b.createdAt - a.createdAt;

export function notSaved(name: string, cause: unknown): Warning {
  return {
    code: 'not-saved',
    message: `The profile “${name}” was not saved. ${messageOf(cause)}`,
    derived: false,
  };
}
