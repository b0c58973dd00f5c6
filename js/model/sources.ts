// The places that a model's file can be.

import { expect, failure, messageOf } from '../errors.js';
import { slicesOf } from '../files.js';
import type { SlicedFile } from '../generated/ridgepoint.js';
import { inNode, type Fetching } from './fetching.js';
import { downloadUrl, encodedPath } from './hub.js';
import { RemoteFile } from './remote.js';

/** ggml's ending for a shard: its number, and how many there are. */
const SHARD = /-(\d{5})(-of-(\d{5})\.gguf)$/i;

export interface Place {
  name: string;
  /** The same for two ways of naming one file. A Blob has none. */
  address?: string;
  /** The file's link, if it is on a server. */
  url?: URL;
  /** The file at a path from this one's folder. A Blob's folder is the other files that were given with it. */
  beside(path: string): Place;
  /** Opens the file for as long as `use` takes. A read may give fewer bytes than were asked for. */
  lend<T>(use: (file: SlicedFile) => Promise<T>): Promise<T>;
}

/** What tells one file from another, however it was named. */
export const keyOf = (place: Place) => place.address ?? place;

/** A Blob, or a stand-in's file. */
function isFile(source: unknown): source is Blob & { name?: string } {
  const { size, slice, arrayBuffer } = Object(source) as Partial<Blob>;
  return typeof size === 'number' && typeof slice === 'function' && typeof arrayBuffer === 'function';
}

/** `given` is all the places of the call, and may be filled in later. */
export function placeOf(source: unknown, index: number, fetching: Fetching, given: Place[] = []): Place {
  if (isFile(source)) {
    const name = source.name || `file ${index + 1}`;
    return { name, beside: (path) => among(given, path), lend: (use) => use(slicesOf(source)) };
  }
  expect(
    source instanceof URL || (typeof source === 'string' && source.trim() !== ''),
    "A model is a URL, a repository's name, a Blob or File, or in Node a path.",
  );
  if (inNode() && typeof source === 'string' && !/^\s*[a-z][a-z0-9+.-]+:\/\//i.test(source))
    return onDisk(source);
  let url: URL;
  try {
    url = new URL(source, globalThis.location?.href);
  } catch (cause) {
    throw failure('bad-input', `${String(source)} is not a valid URL.`, cause);
  }
  if (inNode() && url.protocol === 'file:')
    return onDisk(process.getBuiltinModule('node:url').fileURLToPath(url));
  expect(
    ['http:', 'https:', 'blob:'].includes(url.protocol),
    `A model cannot be read from a ${url.protocol} URL. Use an https one, or a file.`,
  );
  expect(
    url.username + url.password === '',
    `The link to ${url.host} holds a user name or password. Give an Authorization header in its place.`,
  );
  return onServer(downloadUrl(url), fetching);
}

function among(given: Place[], path: string): Place {
  const name = path.split('/').at(-1) ?? path;
  const absent = () => Promise.reject(new Error('It is not among the files that were given.'));
  const found = given.find((place) => place.name.toLowerCase() === name.toLowerCase());
  return found ?? { name, beside: (other) => among(given, other), lend: absent };
}

export function onServer(url: URL, fetching: Fetching): Place {
  const last = url.pathname.split('/').findLast(Boolean) ?? url.host;
  return {
    // Unlike decodeURIComponent, this takes a stray percent sign as it is.
    name: new URLSearchParams(`name=${last.replace(/[+&]/g, encodeURIComponent)}`).get('name') ?? last,
    address: url.origin + url.pathname,
    url,
    beside(path) {
      if (url.protocol === 'blob:') return among([], path);
      // A query can hold a signature or a revision that the whole folder needs.
      return onServer(new URL(`./${encodedPath(path)}${url.search}`, url), fetching);
    },
    async lend(use) {
      const file = new RemoteFile(url, fetching);
      return use(file).finally(() => file.close());
    },
  };
}

function onDisk(path: string): Place {
  const paths = process.getBuiltinModule('node:path');
  const worded = (cause: unknown): never => {
    const known = process.getBuiltinModule('node:util').getSystemErrorMap();
    const reason = known.get((cause as { errno?: number }).errno ?? 0)?.[1] ?? messageOf(cause);
    throw new Error(`Cannot read ${path}: ${reason}.`, { cause });
  };
  return {
    name: paths.basename(path),
    address: paths.resolve(path),
    beside: (other) => onDisk(paths.join(paths.dirname(path), other)),
    async lend(use) {
      const { open, stat } = process.getBuiltinModule('node:fs/promises');
      const about = await stat(path).catch(worded);
      // Opening a pipe would wait for a writer.
      if (!about.isFile())
        worded(
          about.isDirectory() ? "it is a folder. Name the model's file in it" : 'it is not a regular file',
        );
      const handle = await open(path).catch(worded);
      const read = async (offset: number, length: number) => {
        const { buffer, bytesRead } = await handle
          .read(new Uint8Array(length), 0, length, offset)
          .catch(worded);
        return buffer.subarray(0, bytesRead);
      };
      return use({ size: about.size, read }).finally(() => handle.close());
    },
  };
}

/** The GGUF shards beside a shard, itself among them, each with its number in words. */
export function* shardsBeside(place: Place): Generator<[Place, string]> {
  const count = place.address === undefined ? 0 : Number(SHARD.exec(place.name)?.[3] ?? 0);
  for (let number = 1; number <= count; number++) {
    const digits = String(number).padStart(5, '0');
    yield [place.beside(place.name.replace(SHARD, `-${digits}$2`)), `Shard ${number} of ${count}`];
  }
}

/** Names files as they are called, with their folders where two folders hold models of one name. */
export function namer(given: Place[]): (place: Place) => string {
  const folders = ({ address = '' }: Place) => address.split(/[/\\]/).slice(0, -1);
  const stem = ({ name }: Place) => name.replace(SHARD, '');
  return (place) => {
    const own = folders(place);
    const rivals = given.filter((other) => other.address && stem(other) === stem(place)).map(folders);
    const parting = own.findIndex((folder, depth) => rivals.some((rival) => rival[depth] !== folder));
    return [...(parting < 0 ? [] : own.slice(parting)), place.name].join('/');
  };
}
