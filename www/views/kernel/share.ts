import type { KernelSpec } from 'ridgepoint';
import { h } from '../../dom.js';
import type { Host } from '../../shell/view.js';
import { workbenchLink } from './link.js';

/** Copies a link to `spec` where the browser allows that, and shows it either way. */
export async function shareLink(host: Host, spec: KernelSpec): Promise<void> {
  const value = await workbenchLink(spec);
  const link = h('input', { className: 'link', name: 'link', ariaLabel: 'The link', readOnly: true, value });
  link.onfocus = () => link.select();
  const copied = await navigator.clipboard?.writeText(value).then(
    () => true,
    () => false,
  );
  const text = 'It holds the shaders and their spec. Opening it runs nothing.';
  host.say('info', copied ? 'The link is copied.' : 'Here is the link.', text, link);
}
