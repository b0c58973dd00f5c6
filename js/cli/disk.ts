// Reads and writes the user's files.

import {
  accessSync,
  constants,
  existsSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { open, readFile } from 'node:fs/promises';
import { dirname, isAbsolute, resolve } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { globSync } from 'tinyglobby';
import { expect, failure, messageOf } from '../errors.js';
import type { SlicedFile } from '../generated/ridgepoint.js';

/**
 * This is above the size limit of every kind of text file, so each kind's own reader reports its own limit.
 */
const MOST_TEXT_BYTES = 2 ** 27;

/** Runs `work` on a path, and turns a failure into a message for the user. */
export async function onPath<T>(verb: string, path: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (cause) {
    const reason =
      getSystemErrorMap().get((cause as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(cause);
    throw failure('bad-input', `Cannot ${verb} ${path}: ${reason}.`, cause);
  }
}

export function readText(path: string): Promise<string> {
  return onPath('read', path, async () => {
    if (statSync(path).size > MOST_TEXT_BYTES) throw new Error('it is over 128 MiB');
    const bytes = await readFile(path);
    // UTF-16 begins with its byte-order mark, or else has a zero in every other byte.
    if (/^(fffe|feff|..00..00|00..00)/.test(bytes.toString('hex', 0, 4)))
      throw new Error(
        "it is UTF-16, which PowerShell's `>` writes. Save reports with --out, and other files as UTF-8",
      );
    return new TextDecoder().decode(bytes);
  });
}

/**
 * Replaces each pattern, such as `runs/*.json`, with the files that it matches, since the shells of Windows leave
 * that to the command. An address, and the name of a file that exists, stay as they are.
 */
export function expandPatterns(paths: string[]): string[] {
  return paths.flatMap((path) => {
    if (!/[*?]/.test(path) || /^\w+:\/\//.test(path) || existsSync(path)) return path;
    // Only `*` and `?` are special, as in those shells, so that a folder such as `runs (2)` needs no escaping.
    const pattern = path.replaceAll('\\', '/').replace(/[()[\]{}!+@|]/g, '\\$&');
    const found = globSync(pattern, {
      absolute: isAbsolute(path),
      caseSensitiveMatch: process.platform !== 'win32',
    });
    expect(found.length > 0, `No file matches ${path}.`);
    return found.sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  });
}

/** Opens a file of any size, and calls `use` to read it in slices. */
export async function withSlices<T>(path: string, use: (file: SlicedFile) => Promise<T>): Promise<T> {
  const handle = await onPath('read', path, () => open(path));
  try {
    const read = (offset: number, length: number) =>
      onPath('read', path, async () => {
        const { buffer, bytesRead } = await handle.read(new Uint8Array(length), 0, length, offset);
        return buffer.subarray(0, bytesRead);
      });
    return await use({ size: (await handle.stat()).size, read });
  } finally {
    await handle.close();
  }
}

/** Checks that a path can be written, so that the command fails now and not after a minute of measuring. */
export function checkWritable(path: string): Promise<void> {
  return onPath('write', path, () => {
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw new Error('it is a folder');
    accessSync(dirname(resolve(path)), constants.W_OK);
  });
}

/** Writes a file whole or not at all. It blocks, so that no signal handler can end the process halfway. */
export function writeAtomically(path: string, text: string | Uint8Array): Promise<void> {
  return onPath('write', path, () => {
    // Renaming over a device, a pipe or a link would replace it.
    const found = statSync(path, { throwIfNoEntry: false });
    if (found?.isFile() === false) return writeFileSync(path, text);
    const target = found ? realpathSync(path) : path;
    const draft = `${target}.${process.pid}.tmp`;
    try {
      writeFileSync(draft, text);
      renameSync(draft, target);
    } finally {
      rmSync(draft, { force: true });
    }
  });
}
