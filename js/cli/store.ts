// Stores named reports, each as a plain report file in one folder.

import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect } from '../errors.js';
import type { Report } from '../generated/types.js';
import { checkedName, keyOf, notSaved } from '../saved-profile.js';
import { onPath, writeAtomically } from './disk.js';
import { printable } from './output.js';

const SUFFIX = '.json';
/**
 * Matches what must be escaped in a file's name: characters that some system forbids, the escape character
 * itself, a leading dot, which hides a file, and Windows' device names.
 */
const UNSAFE = /[%/\\:*?"<>|]|^\.|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))./gi;

export interface Stored {
  name: string;
  path: string;
}

export const warn = (text: string): void => console.error(`ridgepoint: warning: ${printable(text)}`);

export function profileFolder(): string {
  return process.env.RIDGEPOINT_PROFILES || join(homedir(), '.ridgepoint', 'profiles');
}

const escaped = (name: string) => name.replace(UNSAFE, (char) => `%${char.charCodeAt(0).toString(16)}`);
const unescaped = (stem: string) =>
  stem.replace(/%([2-7][\da-f])/g, (_, code: string) => String.fromCharCode(parseInt(code, 16)));

export function storedProfiles(): Promise<Stored[]> {
  const folder = profileFolder();
  return onPath('read', folder, () =>
    (existsSync(folder) ? readdirSync(folder) : [])
      .filter((file) => file.endsWith(SUFFIX))
      .map((file) => ({ name: unescaped(file.slice(0, -SUFFIX.length)), path: join(folder, file) })),
  );
}

async function find(name: string): Promise<Stored | undefined> {
  const key = keyOf(name);
  return (await storedProfiles()).find((each) => each.name.normalize().toLowerCase() === key);
}

export async function pathOfProfile(name: string): Promise<string> {
  const found = await find(name);
  expect(found !== undefined, `No profile is named “${name}”. \`ridgepoint profiles\` lists them.`);
  return found.path;
}

export async function storeProfile(name: string, report: Report): Promise<void> {
  const folder = profileFolder();
  const path = (await find(name))?.path ?? join(folder, escaped(checkedName(name)) + SUFFIX);
  await onPath('create', folder, () => mkdirSync(folder, { recursive: true }));
  await writeAtomically(path, `${JSON.stringify(report)}\n`);
}

/**
 * Stores a report at the end of a run. A failure is only a warning, so that a full disk does not lose the
 * result.
 */
export async function storeOrWarn(name: string, report: Report): Promise<void> {
  await storeProfile(name, report).catch((thrown: unknown) => warn(notSaved(name, thrown).message));
}

export async function removeProfile(name: string): Promise<void> {
  const path = await pathOfProfile(name);
  await onPath('delete', path, () => rmSync(path));
}
