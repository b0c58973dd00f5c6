// The row above the editor: the user's kernels, and the buttons that add one or take one away.

import type { KernelSpec } from 'ridgepoint';
import { h } from '../../dom.js';
import { button } from '../../widgets.js';
import { examplePicker } from './examples.js';
import { nameOf, type Library } from './library.js';

export interface KernelListActions {
  open(id: string): void;
  create(): void;
  duplicate(): void;
  remove(): void;
  loadExample(spec: KernelSpec): void;
}

export class KernelList {
  readonly element: HTMLElement;
  readonly #select = h('select', { name: 'kernel' });
  readonly #remove: HTMLButtonElement;

  constructor(examples: KernelSpec[], actions: KernelListActions) {
    this.#select.onchange = () => actions.open(this.#select.value);
    this.#remove = Object.assign(button('Delete', actions.remove, 'quiet'), {
      ariaLabel: 'Delete this kernel',
    });
    this.element = h(
      'div',
      { className: 'whole-row kernel-list' },
      h('label', {}, h('span', {}, 'Your kernels'), this.#select),
      h(
        'div',
        {},
        button('New', actions.create, 'quiet'),
        button('Duplicate', actions.duplicate, 'quiet'),
        this.#remove,
      ),
      h('div', { className: 'examples' }, ...examplePicker(examples, actions.loadExample)),
    );
  }

  show(library: Library): void {
    const previewed =
      library.id === undefined ? [{ id: '', name: `${nameOf(library.kernel)} (not kept yet)` }] : [];
    this.#select.replaceChildren(
      ...[...library.list(), ...previewed].map(({ id, name }) => h('option', { value: id }, name)),
    );
    this.#select.value = library.id ?? '';
    this.#remove.disabled = library.id === undefined;
  }
}
