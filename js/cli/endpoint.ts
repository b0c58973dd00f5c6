// Finds out what answers at a `--connect` address, and attaches to the browser behind it.

import { InvalidArgumentError } from 'commander';
import puppeteer, { type Browser, type ConnectionTransport } from 'puppeteer-core';
import { NodeWebSocketTransport } from 'puppeteer-core/internal/node/NodeWebSocketTransport.js';
import { PROTOCOL_TIMEOUT_MS, within } from './browser.js';

/** This is long enough for a phone over adb, or for a server on another continent. */
const ANSWER_MS = 15_000;
/** A grid holds a request until one of its machines is free, by default for five minutes. */
const QUEUE_MS = 330_000;

/** Registers something to undo at the end. The last one registered is undone first. */
export type Defer = (undo: () => unknown) => void;

/** Parses an address as a URL. A bare `host:port` is taken to be HTTP. */
export function endpointOf(text: string): URL {
  const address = /^\s*[a-z]+:\/\//i.test(text) ? text.trim() : `http://${text.trim()}`;
  const url = URL.canParse(address) ? new URL(address) : undefined;
  // A port alone is refused, because a URL parser would read it as an IP address.
  if (!url || !/^(http|ws)s?:$/.test(url.protocol) || /^\s*\d+\s*$/.test(text))
    throw new InvalidArgumentError('An endpoint is host:port, or an http, https, ws or wss address.');
  return url;
}

/** Names an endpoint by its host alone, because the rest of an address can hold a password or a token. */
export const nameOf = (endpoint: URL): string => endpoint.host;

function headersFor({ username, password }: URL): Record<string, string> {
  const secret = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64');
  return username ? { authorization: `Basic ${secret}` } : {};
}

/** The parts of DevTools' and WebDriver's answers that are used. */
interface Answer {
  webSocketDebuggerUrl?: string;
  value?: { ready?: boolean; message?: string; sessionId?: string; capabilities?: { webSocketUrl?: string } };
}

async function ask(endpoint: URL, path: string, init: RequestInit = {}, ms = ANSWER_MS): Promise<Answer> {
  const url =
    endpoint.origin.replace(/^ws/, 'http') + endpoint.pathname.replace(/\/$/, '') + path + endpoint.search;
  const headers = { 'content-type': 'application/json', ...headersFor(endpoint) };
  const response = await fetch(url, { ...init, headers, signal: AbortSignal.timeout(ms) });
  if (response.status === 401) throw new Error('it wants a user and password that it knows');
  return Object(await response.json().catch(() => ({}))) as Answer;
}

/**
 * Wraps the socket of a session that already exists. Puppeteer always creates a session first and ends it
 * last. An existing session cannot be created again and is not ours to end, so those commands are answered
 * here.
 */
function withExistingSession(socket: ConnectionTransport): ConnectionTransport {
  const answers = new Map<string, object>([
    ['session.status', {}],
    ['session.new', { sessionId: '', capabilities: {} }],
    ['session.end', {}],
  ]);
  const send = socket.send.bind(socket);
  socket.send = (message) => {
    const { id, method } = JSON.parse(message) as { id: number; method: string };
    const result = answers.get(method);
    if (!result) return send(message);
    queueMicrotask(() => socket.onmessage?.(JSON.stringify({ type: 'success', id, result })));
  };
  return socket;
}

/** BiDi's sockets are at `/session` for a new session, and below it for one that exists. */
async function overSocket(address: URL, headers: Record<string, string>, defer: Defer): Promise<Browser> {
  const socket = await within(ANSWER_MS, NodeWebSocketTransport.create(address.href, headers));
  defer(() => socket.close());
  const [bidi, existing] = /\/session(\/.+)?\/?$/.exec(address.pathname) ?? [];
  const connecting = puppeteer.connect({
    transport: existing ? withExistingSession(socket) : socket,
    protocol: bidi ? 'webDriverBiDi' : 'cdp',
    // This leaves the size of the browser's other tabs unchanged.
    defaultViewport: null,
    protocolTimeout: PROTOCOL_TIMEOUT_MS,
  });
  const browser = await within(2 * ANSWER_MS, connecting);
  defer(() => browser.disconnect());
  return browser;
}

/** Asks a WebDriver server, such as a Selenium Grid, for a browser of our own. */
async function newSession(endpoint: URL, capabilities: object, defer: Defer): Promise<string> {
  const body = JSON.stringify({ capabilities: { alwaysMatch: { ...capabilities, webSocketUrl: true } } });
  const asking = ask(endpoint, '/session', { method: 'POST', body }, QUEUE_MS);
  defer(async () => {
    const id = (await asking).value?.sessionId;
    if (id) await ask(endpoint, `/session/${id}`, { method: 'DELETE' });
  });
  const { value } = await asking;
  if (!value?.sessionId) throw new Error(value?.message ?? 'it started no session');
  if (typeof value.capabilities?.webSocketUrl !== 'string')
    throw new Error('it does not offer WebDriver BiDi');
  return value.capabilities.webSocketUrl;
}

async function socketOf(endpoint: URL, capabilities: object, defer: Defer): Promise<URL> {
  // This request is made even for a socket's address, because it can time out and a socket's handshake
  // cannot.
  const { webSocketDebuggerUrl } = await ask(endpoint, '/json/version');
  if (endpoint.protocol.startsWith('ws')) return endpoint;
  // A browser reports its own port and not the one that was forwarded to it, so only the path is used.
  const beside = (path: string) => new URL(path, endpoint.origin.replace(/^http/, 'ws'));
  if (webSocketDebuggerUrl) return beside(webSocketDebuggerUrl.replace(/^wss?:\/\/[^/]+/, ''));
  if ((await ask(endpoint, '/status')).value?.ready !== undefined)
    return new URL(await newSession(endpoint, capabilities, defer));
  // Firefox's own debugging port answers only at this path.
  return beside('/session');
}

/** `capabilities` say what browser to ask a WebDriver server for. */
export async function attach(endpoint: URL, capabilities: object, defer: Defer): Promise<Browser> {
  const address = await socketOf(endpoint, capabilities, defer);
  return overSocket(address, address.host === endpoint.host ? headersFor(endpoint) : {}, defer);
}
