// The places that a model's file can be.

import { expect, failure, messageOf } from '../errors.js';
import { slicesOf } from '../files.js';
import type { SlicedFile } from '../generated/ridgepoint.js';
import { RemoteFile, downloadUrl } from './remote.js';

/** ggml's ending for a shard: its number, and how many there are. */
const SHARD = /-(\d{5})(-of-(\d{5})\.gguf)$/i;

export interface Place {
  name: string;
  /** The same for two ways of naming one file. A Blob has none. */
  address?: string;
  /** The same place under another ending, for a file that has a folder around it. */
  renamed?: (rename: (path: string) => string) => Place;
  lend<T>(use: (file: SlicedFile) => Promise<T>): Promise<T>;
}

export interface Fetching {
  headers: Headers;
  signal: AbortSignal | undefined;
}

/** Asking for Node's modules this way hides them from bundlers. */
const inNode = () => typeof globalThis.process?.getBuiltinModule === 'function' && !globalThis.location;

export function placeOf(source: unknown, index: number, fetching: Fetching): Place {
  if (source instanceof Blob) {
    const name = (source as Partial<File>).name || `file ${index + 1}`;
    return { name, lend: (use) => use(slicesOf(source)) };
  }
  expect(
    source instanceof URL || (typeof source === 'string' && source.trim() !== ''),
    'A model is a URL, a Blob or File, or in Node a path.',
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

function onServer(url: URL, fetching: Fetching): Place {
  const last = url.pathname.split('/').findLast(Boolean) ?? url.host;
  return {
    // Unlike decodeURIComponent, this takes a stray percent sign as it is.
    name: new URLSearchParams(`name=${last.replace(/[+&]/g, encodeURIComponent)}`).get('name') ?? last,
    address: url.origin + url.pathname,
    renamed: (rename) => onServer(Object.assign(new URL(url), { pathname: rename(url.pathname) }), fetching),
    async lend(use) {
      const file = new RemoteFile(url, fetching.headers, fetching.signal);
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
    renamed: (rename) => onDisk(rename(path)),
    async lend(use) {
      const { open, stat } = process.getBuiltinModule('node:fs/promises');
      const about = await stat(path).catch(worded);
      // Opening a pipe would wait for a writer.
      if (!about.isFile()) worded(about.isDirectory() ? 'it is a folder' : 'it is not a regular file');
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

/** The shards beside a shard, itself among them, each with its number in words. */
export function* shardsBeside({ name, renamed }: Place): Generator<[Place, string]> {
  const count = Number(SHARD.exec(name)?.[3] ?? 0);
  for (let number = 1; renamed && number <= count; number++) {
    const digits = String(number).padStart(5, '0');
    yield [renamed((path) => path.replace(SHARD, `-${digits}$2`)), `Shard ${number} of ${count}`];
  }
}

/** Names files as they are called, with their folders where two folders hold models of one name. */
export function namer(given: Place[]): (place: Place) => string {
  const folders = ({ address = '' }: Place) => address.split(/[/\\]/).slice(0, -1);
  const stem = ({ name }: Place) => name.replace(SHARD, '');
  return (place) => {
    const own = folders(place);
    const rivals = given.filter((other) => stem(other) === stem(place)).map(folders);
    const parting = own.findIndex((folder, depth) => rivals.some((rival) => rival[depth] !== folder));
    return [...(parting < 0 ? [] : own.slice(parting)), place.name].join('/');
  };
}
