// Serves a folder on loopback.

import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { basename, dirname } from 'node:path';
import sirv from 'sirv';

export interface Served {
  url: string;
  server: Server;
}

/** An empty page of the same origin, for a browser that is driven from here to import the package into. */
export const BLANK = 'blank.html';

const serving = new Set<string>();
const lent = new Map<string, Uint8Array>();

/** Serves bytes from memory at a path that cannot be guessed, until `takeBack` is called. */
function lend(bytes: Uint8Array): { path: string; takeBack(): void } {
  const path = `/${crypto.randomUUID()}`;
  lent.set(path, bytes);
  return { path, takeBack: () => void lent.delete(path) };
}

/** A browser elsewhere gets each request through its protocol, whose messages have a limit on their size. */
const PIECE_BYTES = 2 ** 24;

export function lendInPieces(bytes: Uint8Array): ReturnType<typeof lend>[] {
  return Array.from({ length: Math.ceil(bytes.length / PIECE_BYTES) }, (_, index) =>
    lend(bytes.subarray(index * PIECE_BYTES, (index + 1) * PIECE_BYTES)),
  );
}

/** Whether an address is on one of this process's servers. */
export function isServedHere(address: string): boolean {
  return [...serving].some((url) => address.startsWith(url));
}

/** `elsewhere` gives the file on disk for a path that is served from outside the folder. */
export async function serveFolder(
  folder: string,
  port: number,
  elsewhere?: (path: string) => string | undefined,
): Promise<Served> {
  // `dev` looks at the disk on each request, so that a rebuild needs no restart.
  const files = sirv(folder, { dev: true });
  const server = createServer((request, response) => {
    const bytes = lent.get(request.url ?? '');
    if (bytes) return void response.writeHead(200, { 'cache-control': 'no-store' }).end(bytes);
    const outside = elsewhere?.(request.url ?? '');
    if (outside) {
      request.url = `/${encodeURIComponent(basename(outside))}`;
      return sirv(dirname(outside), { dev: true })(request, response);
    }
    if (request.url !== `/${BLANK}`) return files(request, response);
    response
      .writeHead(200, { 'content-type': 'text/html' })
      .end('<!doctype html><link rel="icon" href="data:,"><title>Ridgepoint</title>');
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  serving.add(url);
  server.once('close', () => serving.delete(url));
  return { url, server };
}
