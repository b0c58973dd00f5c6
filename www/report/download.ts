import { h } from '../dom.js';

/** Browsers read a download's address some time after the click, and do not say when. */
const DOWNLOAD_GRACE_MS = 60_000;

export function download(name: string, text: string): void {
  // Without a type, a browser may add `.txt` to the name.
  const href = URL.createObjectURL(new Blob([text], { type: 'application/octet-stream' }));
  h('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_GRACE_MS);
}
