// A file on a server, read by Range requests.

import { messageOf } from '../errors.js';
import type { SlicedFile } from '../generated/ridgepoint.js';

/** A server that sends nothing for this long has stalled. */
const SILENCE_MS = 30_000;
const HUGGING_FACE = /^(www\.)?(huggingface\.co|hf\.co)$/;

/** Hugging Face shows a page at `blob/`, and serves the file at `resolve/`. */
export function downloadUrl(url: URL): URL {
  const direct = new URL(url);
  if (HUGGING_FACE.test(url.hostname))
    direct.pathname = url.pathname.replace(/^((?:\/[^/]+){2,3}?)\/blob\//, '$1/resolve/');
  return direct;
}

function refusal({ status }: Response): string {
  if (status === 401 || status === 403)
    return `The server refused access (${status}). The model may be gated or private, or its name misspelt. Use a local copy, or from code give an Authorization header in the options.`;
  if (status === 404 || status === 410)
    return `The server has no such file (${status}). Check the address and its letter case.`;
  return `The server answered with status ${status}.`;
}

function unreachable(url: URL, thrown: unknown): string {
  // A browser tells a script nothing of why a request to another origin failed.
  if (globalThis.location && globalThis.location.origin !== url.origin)
    return `${url.origin} could not be reached, or does not allow this page to read it (CORS). Use a local copy, or the command line, which CORS does not stop.`;
  return `${url.origin} could not be reached: ${messageOf((thrown as Error).cause ?? thrown)}.`;
}

/** Reads must come in order from the start. `close` drops whatever the server is still sending. */
export class RemoteFile implements SlicedFile {
  size: number | undefined;
  #body: ReadableStreamDefaultReader<Uint8Array> | undefined;
  /** Whether the body is the whole file, from a server that ignores Range. */
  #whole = false;
  readonly #closer = new AbortController();

  constructor(
    readonly url: URL,
    readonly headers: Headers,
    readonly signal: AbortSignal | undefined,
  ) {}

  /** Gives the bytes at `offset` as they arrive, so that no more than a header's worth is waited for. */
  async read(offset: number, length: number): Promise<Uint8Array> {
    let silent = false;
    const timer = setTimeout(() => ((silent = true), this.close()), SILENCE_MS);
    try {
      const more = await this.#next();
      if (more || this.#whole || offset === this.size) return more ?? new Uint8Array();
      await this.#request(offset, length);
      return (await this.#next()) ?? new Uint8Array();
    } catch (cause) {
      throw silent ? new Error(`The server sent nothing for ${SILENCE_MS / 1000} s.`, { cause }) : cause;
    } finally {
      clearTimeout(timer);
    }
  }

  close(): void {
    this.#closer.abort();
  }

  async #next(): Promise<Uint8Array | undefined> {
    const chunk = await this.#body?.read().catch((cause: unknown) => {
      throw new Error('The connection broke before the header had arrived. Try again.', { cause });
    });
    return chunk?.value?.length === 0 ? this.#next() : chunk?.value;
  }

  async #request(offset: number, length: number): Promise<void> {
    const headers = new Headers(this.headers);
    headers.set('Range', `bytes=${offset}-${offset + length - 1}`);
    const signal = AbortSignal.any([this.#closer.signal, ...(this.signal ? [this.signal] : [])]);
    // Parts of a model have no place in the cache, where they would get in the way of its download.
    const response = await fetch(this.url, { headers, signal, cache: 'no-store' }).catch((cause: unknown) => {
      throw new Error(unreachable(this.url, cause), { cause });
    });
    this.#body = undefined;
    // The file ends before this offset.
    if (response.status === 416) return;
    if (!response.ok) throw new Error(refusal(response));

    // Another origin may hide these headers, and the size then stays unknown.
    const [, start, total] =
      /^bytes (\d+)-\d+\/(\d+)?/i.exec(response.headers.get('Content-Range') ?? '') ?? [];
    this.#whole = response.status !== 206;
    if (Number(this.#whole ? 0 : (start ?? offset)) !== offset)
      throw new Error('The server sent another part of the file than was asked for.');
    const whole = this.#whole && !response.headers.has('Content-Encoding');
    const size = total ?? (whole ? response.headers.get('Content-Length') : null);
    if (size !== null) this.size = Number(size);
    this.#body = response.body?.getReader();
  }
}
