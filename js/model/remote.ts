// A file on a server, read by Range requests.

import type { SlicedFile } from '../generated/ridgepoint.js';
import { Refusal, request, type Fetching } from './fetching.js';

/** A server that sends nothing for this long has stalled. */
export const SILENCE_MS = 30_000;
/** Receiving and dropping this much takes about as long as a new request. */
const SHORT_GAP_BYTES = 2 ** 18;
/** ONNX has its weights in among its graph, so from a server that ignores Range they are received and dropped. */
const MOST_DROPPED_BYTES = 2 ** 28;

/** An answer that is still arriving. */
interface Arriving {
  reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  stop: AbortController;
  /** The bytes that have come and were not yet asked for, and the offset of the first of them. */
  held: Uint8Array;
  offset: number;
  /** Where the range that was asked for ends. It is infinite if the server sends the whole file. */
  end: number;
}

/** Reads must not overlap in time. `close` drops whatever the server is still sending. */
export class RemoteFile implements SlicedFile {
  size: number | undefined;
  #arriving: Arriving | undefined;
  /** Where the link's redirects led, so that they are followed only once. */
  #found: URL;

  constructor(
    readonly url: URL,
    readonly fetching: Fetching,
  ) {
    this.#found = url;
  }

  /** Gives the bytes at `offset` as they arrive, so that no more than a header's worth is waited for. */
  async read(offset: number, length: number): Promise<Uint8Array> {
    if (length === 0 || offset >= (this.size ?? Infinity)) return new Uint8Array();
    const arriving = this.#arriving;
    const ahead = arriving && offset >= arriving.offset && offset < arriving.end;
    if (
      ahead &&
      (arriving.end === Infinity || offset - arriving.offset <= arriving.held.length + SHORT_GAP_BYTES)
    ) {
      const bytes = await this.#take(arriving, offset, length);
      // A server may send less of a range than was asked for.
      if (bytes.length > 0 || arriving.end === Infinity) return bytes;
    }
    return this.#take(await this.#request(offset, length), offset, length);
  }

  close(): void {
    this.#arriving?.stop.abort();
    this.#arriving = undefined;
  }

  async #take(arriving: Arriving, offset: number, length: number): Promise<Uint8Array> {
    const mayDrop = /\.onnx$/i.test(this.url.pathname) ? MOST_DROPPED_BYTES : 0;
    if (offset > Math.max(mayDrop, arriving.offset + arriving.held.length + SHORT_GAP_BYTES))
      throw new Error(
        'The server ignores Range requests, so the file would have to be downloaded. Use a local copy, or a server that honours them.',
      );
    while (arriving.offset + arriving.held.length <= offset) {
      const next = arriving.reader?.read().catch((cause: unknown) => {
        throw new Error('The connection broke before the header had arrived. Try again.', { cause });
      });
      const chunk = next && (await this.#unlessSilent(next));
      if (!chunk?.value) return new Uint8Array();
      arriving.offset += arriving.held.length;
      arriving.held = chunk.value;
    }
    return arriving.held.subarray(offset - arriving.offset, offset - arriving.offset + length);
  }

  async #unlessSilent<T>(waiting: Promise<T>): Promise<T> {
    let silent = false;
    const timer = setTimeout(() => ((silent = true), this.close()), SILENCE_MS);
    try {
      return await waiting;
    } catch (cause) {
      throw silent ? new Error(`The server sent nothing for ${SILENCE_MS / 1000} s.`, { cause }) : cause;
    } finally {
      clearTimeout(timer);
    }
  }

  async #request(offset: number, length: number): Promise<Arriving> {
    this.close();
    const stop = new AbortController();
    const arriving: Arriving = { reader: undefined, stop, held: new Uint8Array(), offset, end: offset };
    this.#arriving = arriving;
    const signal = AbortSignal.any([stop.signal, ...(this.fetching.signal ? [this.fetching.signal] : [])]);
    const range = `bytes=${offset}-${offset + length - 1}`;
    const [response, found] = await this.#unlessSilent(
      request(this.url, this.#found, { ...this.fetching, signal }, range),
    );
    // The file ends before this offset.
    if (response.status === 416) {
      if (offset === 0) this.size = 0;
      return arriving;
    }
    if (!response.ok) throw new Refusal(response.status);
    this.#found = found;

    // Another origin may hide these headers, and the size then stays unknown.
    const [, start, total] =
      /^bytes (\d+)-\d+\/(\d+)?/i.exec(response.headers.get('Content-Range') ?? '') ?? [];
    const whole = response.status !== 206;
    if (!whole && Number(start ?? offset) !== offset)
      throw new Error('The server sent another part of the file than was asked for.');
    const plain = whole && !response.headers.has('Content-Encoding');
    const size = total ?? (plain ? response.headers.get('Content-Length') : null);
    if (size !== null) this.size = Number(size);
    const extent = whole ? { offset: 0, end: Infinity } : { end: offset + length };
    return Object.assign(arriving, { reader: response.body?.getReader(), ...extent });
  }
}
