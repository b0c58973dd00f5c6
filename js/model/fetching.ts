// Requests to the servers that hold models. A secret goes only to the host that it was given for.

import { messageOf } from '../errors.js';

const HUGGING_FACE = 'https://huggingface.co';
/** Browsers follow as many. */
const MOST_REDIRECTS = 20;
const LOOPBACK = /^(localhost|.+\.localhost|127\.[\d.]+|\[::1\])$/;

export interface Fetching {
  /** The caller's headers, for the host of each link that it gave. */
  headers: Headers;
  /** The token for Hugging Face alone. */
  hfToken?: string | undefined;
  signal: AbortSignal | undefined;
}

/** An answer with this status is an error, and its message says what to do. */
export class Refusal extends Error {
  constructor(readonly status: number) {
    super(refusal(status));
  }
}

/** Asking for Node's modules this way hides them from bundlers. */
export const inNode = () =>
  typeof globalThis.process?.getBuiltinModule === 'function' && !globalThis.location;

/** Reads a variable that Hugging Face's own clients read. */
export const hubSetting = (name: string) => (inNode() && process.env[name]?.trim()) || undefined;

/** The address of Hugging Face, or of the mirror that stands in for it, with no slash at its end. */
export const hubAddress = () => (hubSetting('HF_ENDPOINT') ?? HUGGING_FACE).replace(/\/+$/, '');

export const isHub = ({ origin }: URL) =>
  origin === HUGGING_FACE || `${hubAddress()}/`.startsWith(`${origin}/`);

function refusal(status: number): string {
  if (status === 401 || status === 403)
    return `The server refused access (${status}). The model may be gated or private, or its name misspelt. Give a Hugging Face token (HF_TOKEN, or the option hfToken) or an Authorization header, or use a local copy.`;
  if (status === 404 || status === 410)
    return `The server has no such file (${status}). Check the address and its letter case.`;
  return `The server answered with status ${status}.`;
}

function unreachable(url: URL, thrown: unknown): string {
  // A browser tells a script nothing of why a request to another origin failed.
  if (!globalThis.location || globalThis.location.origin === url.origin)
    return `${url.origin} could not be reached: ${messageOf((thrown as Error).cause ?? thrown)}.`;
  if (globalThis.isSecureContext && url.protocol === 'http:' && !LOOPBACK.test(url.hostname))
    return `${url.origin} is a plain http address, which this page may not read. Use an https link, a local copy or the command line.`;
  return `${url.origin} could not be reached, or does not allow this page to read it (CORS). Use a local copy, or the command line, which CORS does not stop.`;
}

/** The headers for a request to `url`, which was reached from the link `named`. */
function headersFor(url: URL, named: URL, { headers, hfToken }: Fetching): Headers {
  if (url.origin !== named.origin) return new Headers();
  const all = new Headers(headers);
  if (hfToken && isHub(url) && !all.has('Authorization')) all.set('Authorization', `Bearer ${hfToken}`);
  return all;
}

/**
 * Fetches `from`, which is the link `named` or a place that it led to before. Resolves to the answer, and to the
 * address that gave it.
 */
export async function request(
  named: URL,
  from: URL,
  fetching: Fetching,
  range?: string,
): Promise<[Response, URL]> {
  const send = (url: URL, headers: Headers, redirect: RequestRedirect) => {
    if (range) headers.set('Range', range);
    // Parts of a model have no place in the cache, where they would get in the way of its download.
    const init = { headers, redirect, signal: fetching.signal ?? null, cache: 'no-store' } as const;
    return fetch(url, init).catch((cause: unknown) => {
      throw new Error(unreachable(url, cause), { cause });
    });
  };

  // When a redirect leaves the host, `fetch` drops Authorization, but would pass any other header on.
  if (!inNode()) {
    const headers = headersFor(from, named, fetching);
    const others = [...headers.keys()].filter((name) => name !== 'authorization');
    let response = await send(from, headers, others.length > 0 ? 'manual' : 'follow');
    // A browser hides where a redirect leads, so it is followed without them.
    if (response.type === 'opaqueredirect') {
      others.forEach((name) => headers.delete(name));
      response = await send(from, headers, 'follow');
    }
    return [response, response.redirected ? new URL(response.url) : from];
  }
  for (let [url, redirects] = [from, 0]; redirects <= MOST_REDIRECTS; redirects++) {
    const response = await send(url, headersFor(url, named, fetching), 'manual');
    const location = [301, 302, 303, 307, 308].includes(response.status) && response.headers.get('Location');
    if (!location) return [response, url];
    await response.body?.cancel();
    url = new URL(location, url);
  }
  throw new Error(`The server redirected more than ${MOST_REDIRECTS} times.`);
}
