// Opens a tab of our own in a browser that runs elsewhere. The browser is left as it was found.

import type { HTTPRequest, Page } from 'puppeteer-core';
import { failure, messageOf } from '../errors.js';
import { ADAPTER_DEADLINE_MS, needAdapter, within } from './browser.js';
import { attach, nameOf, type Defer } from './endpoint.js';
import { isServedHere } from './server.js';

/**
 * The browser cannot reach our loopback servers, so its requests to them are answered through the protocol. To the
 * browser the address is still loopback, and so the secure context that WebGPU needs.
 */
async function relay(request: HTTPRequest): Promise<void> {
  if (!isServedHere(request.url())) return request.continue();
  const response = await fetch(request.url());
  const contentType = response.headers.get('content-type') ?? undefined;
  await request.respond({
    status: response.status,
    contentType,
    body: Buffer.from(await response.arrayBuffer()),
  });
}

/** Finds the reason for a failure. Failed fetches and sockets keep it in a nested `cause` or `error`. */
function causeOf(thrown: unknown): string {
  const { name, cause, error } = Object(thrown) as { name?: string; cause?: unknown; error?: unknown };
  if (name === 'TimeoutError') return 'it did not answer in time';
  const inner = cause ?? error ?? thrown;
  const words = messageOf(inner instanceof AggregateError ? inner.errors[0] : inner)
    .split('\n', 1)
    .join('');
  return /^Unexpected server response/.test(words)
    ? `it is not a DevTools, WebDriver or WebDriver BiDi endpoint (${words})`
    : words.replace(/\.$/, '');
}

/** Opens `url` in the browser at an endpoint, and checks that it has an adapter. */
export async function connectedPage(
  endpoint: URL,
  url: string,
  capabilities: object,
  defer: Defer,
): Promise<Page> {
  const browser = await attach(endpoint, capabilities, defer).catch((cause: unknown) => {
    throw failure('no-webgpu', `Cannot connect to ${nameOf(endpoint)}: ${causeOf(cause)}.`, cause);
  });
  const open = async () => {
    const opening = browser.newPage();
    defer(async () => (await opening).close());
    const page = await opening;
    await page.setRequestInterception(true);
    page.on('request', (request) => void relay(request).catch(() => {}));
    // Browsers slow a tab that is behind another.
    await page.bringToFront();
    await page.goto(url);
    await needAdapter(page);
    return page;
  };
  return within(2 * ADAPTER_DEADLINE_MS, open()).catch((cause: unknown) => {
    throw failure(
      'no-webgpu',
      `The browser at ${nameOf(endpoint)} gave no WebGPU: ${causeOf(cause)}.`,
      cause,
    );
  });
}
