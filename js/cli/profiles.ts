// The commands for saved profiles.

import type { Command } from 'commander';
import { messageOf } from '../errors.js';
import { describe, newestFirst, type SavedProfile } from '../saved-profile.js';
import { aligned, printable } from './output.js';
import { openReport, showReport, withShowFlags, type ShowFlags } from './show.js';
import { pathOfProfile, profileFolder, removeProfile, storedProfiles, storeProfile, warn } from './store.js';

function table(profiles: SavedProfile[]): string {
  if (profiles.length === 0) return `No profiles are saved in ${profileFolder()}.`;
  const rows = profiles.map(({ name, kind, createdAt, adapter, browser, version, subject, conditions }) => {
    // `toJSON` returns null for a date that is out of range.
    const date = (new Date(createdAt).toJSON() as string | null)?.slice(0, 16).replace('T', ' ');
    const marks = conditions.map(({ label }) => label).join(' · ');
    return [name, kind, date ?? '–', adapter, browser, version, subject, marks];
  });
  return aligned(
    ['Name', 'Kind', 'Measured (UTC)', 'Adapter', 'Browser', 'Version', 'Subject', 'Conditions'],
    rows,
  );
}

async function list({ json }: { json?: boolean }): Promise<void> {
  const profiles: (SavedProfile & { path: string })[] = [];
  for (const { name, path } of await storedProfiles()) {
    try {
      profiles.push({ ...(await describe(name, await openReport(path))), path });
    } catch (thrown) {
      // One damaged file must not hide the rest.
      warn(messageOf(thrown));
    }
  }
  profiles.sort(newestFirst);
  console.log(json ? JSON.stringify(profiles) : printable(table(profiles)));
}

export function addProfiles(program: Command): void {
  const profiles = program
    .command('profiles')
    .description('list, save, load and delete named reports; needs no GPU')
    .addHelpText('after', '\nThey are files in RIDGEPOINT_PROFILES, or else in ~/.ridgepoint/profiles.');
  profiles
    .command('list', { isDefault: true })
    .description('each with its device, time and version')
    .option('--json', 'print only JSON')
    .action(list);
  profiles
    .command('save')
    .description('keep a report under a name')
    .argument('<name>')
    .argument('<report>', 'a saved report')
    .action(async (name: string, path: string) => storeProfile(name, await openReport(path)));
  withShowFlags(profiles.command('load'))
    .description('print or export a profile, as show does')
    .argument('<name>')
    .action(async (name: string, flags: ShowFlags) =>
      showReport(await openReport(await pathOfProfile(name)), flags),
    );
  profiles.command('delete').description('remove a profile').argument('<name>').action(removeProfile);
}
