// The kernels of examples/, which the build gathers into one file.

import type { KernelSpec } from 'ridgepoint';
import { h } from '../../dom.js';

export async function readExamples(): Promise<KernelSpec[]> {
  const response = await fetch(new URL('kernels.json', import.meta.url));
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  return (await response.json()) as KernelSpec[];
}

/** A button and not the list itself loads one, since arrow keys change a list's choice at every step. */
export function examplePicker(examples: KernelSpec[], load: (spec: KernelSpec) => void): HTMLElement[] {
  const list = h(
    'select',
    { name: 'example', ariaLabel: 'Example' },
    ...examples.map(({ name }) => h('option', {}, name)),
  );
  const onclick = () => load(examples[list.selectedIndex] ?? {});
  return [list, h('button', { type: 'button', onclick }, 'Load example')];
}
