// The part of the form that chooses a weights file, and one tensor from a list that can be searched.

import { listTensors, type QuantOptions, type TensorEntry } from 'ridgepoint';
import { h } from '../../dom.js';
import type { Host } from '../../shell/view.js';
import { button, field, group } from '../../widgets.js';

/** A large mixture of experts has tens of thousands of tensors, and nobody scrolls past this many. */
const MOST_LISTED = 300;
const WITHOUT_FILE = 'Without a file, error is taken on seeded weights with a real model’s tails.';

function optionOf({ name, shape, format, readable }: TensorEntry): HTMLOptionElement {
  const facts = [shape.join(' × '), format, ...(readable ? [] : ['cannot be decoded'])];
  return h('option', { value: name, disabled: !readable }, `${name} · ${facts.join(' · ')}`);
}

export class WeightsChoice {
  readonly #picker = h('input', { type: 'file', name: 'weights', accept: '.gguf,.safetensors' });
  readonly #remove = button('Remove', () => ((this.#picker.value = ''), void this.#load()), 'quiet');
  readonly #search = h('input', {
    type: 'search',
    name: 'tensor',
    placeholder: 'ffn_down',
    spellcheck: false,
  });
  readonly #list = h('select', { name: 'tensors', size: 6, className: 'tensors', ariaLabel: 'Tensors' });
  readonly #hint = h('p', { className: 'hint', role: 'status' });
  readonly element = group(
    'Your own weights (optional)',
    h(
      'div',
      { className: 'fields' },
      field('GGUF or safetensors file', this.#picker),
      field('Find a tensor', this.#search),
      this.#remove,
    ),
    this.#list,
    this.#hint,
  );
  /** The file's matrices. A vector of weights takes part in no product. */
  #matrices: TensorEntry[] = [];

  constructor(readonly host: Host) {
    this.#picker.onchange = () => void this.#load();
    this.#search.oninput = () => this.#show();
    void this.#load();
  }

  read(): QuantOptions['weights'] {
    const file = this.#picker.files?.[0];
    // While there is no list, the package reads the file itself and says what is wrong with it.
    if (!file || this.#list.hidden) return file && { file, tensor: this.#search.value.trim() || undefined };
    if (this.#list.value === '') throw new Error('Choose a tensor from the list.');
    return { file, tensor: this.#list.value };
  }

  async #load(): Promise<void> {
    const file = this.#picker.files?.[0];
    this.#search.disabled = this.#remove.hidden = !file;
    this.#search.value = '';
    this.#list.hidden = true;
    this.#list.replaceChildren();
    this.#hint.textContent = file ? 'Reading the file’s header…' : WITHOUT_FILE;
    if (!file) return;
    const isStillChosen = () => this.#picker.files?.[0] === file;
    try {
      const tensors = await listTensors(file);
      if (!isStillChosen()) return;
      this.#matrices = tensors.filter(({ shape }) => shape.length > 1);
      this.host.clearMessages();
      this.#list.hidden = false;
      this.#show();
    } catch (thrown) {
      if (!isStillChosen()) return;
      this.#hint.textContent = '';
      this.host.fail(`${file.name} could not be read.`, thrown);
    }
  }

  #show(): void {
    const typed = this.#search.value.trim().toLowerCase();
    const found = this.#matrices.filter(({ name, format }) =>
      typed.split(/\s+/).every((word) => `${name} ${format}`.toLowerCase().includes(word)),
    );
    const exact = found.length === 1 ? found[0] : found.find(({ name }) => name.toLowerCase() === typed);
    const chosen = exact?.name ?? this.#list.value;
    this.#list.replaceChildren(...found.slice(0, MOST_LISTED).map(optionOf));
    this.#list.value = chosen;
    const more = found.length > MOST_LISTED ? ` The first ${MOST_LISTED} are listed.` : '';
    this.#hint.textContent = `${found.length} of the file’s ${this.#matrices.length} matrices, as rows × row length.${more}`;
  }
}
