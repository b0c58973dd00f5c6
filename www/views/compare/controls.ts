// The two reports, and the threshold.

import { h } from '../../dom.js';
import { failureOf } from '../../gpu/call.js';
import { readFile } from '../../report/files.js';
import { keepShown, keptShown } from '../../report/kept.js';
import type { Shown } from '../../report/pane.js';
import type { Host } from '../../shell/view.js';
import { recall, remember } from '../../storage.js';
import { button, field, form } from '../../widgets.js';

const THRESHOLD_KEY = 'ridgepoint/threshold';

export class Choices {
  base: Shown | undefined;
  /** The report that the shell last drew here. */
  head: Shown | undefined;
  readonly element: HTMLElement;
  readonly #threshold = h('input', {
    type: 'number',
    name: 'threshold',
    min: '0',
    max: '100',
    step: 'any',
    placeholder: '5',
  });
  readonly #basePicker = this.#picker('base', (shown) => this.#setBase(shown));
  readonly #headPicker = this.#picker('head', (shown) => this.host.show(shown));
  readonly #keep = button('Keep the head as base', () => this.#setBase(this.head));
  readonly #swap = button('Swap', () => {
    const { base, head } = this;
    this.base = head;
    if (base) this.host.show(base);
  });
  readonly #storageProblem = h('p', { className: 'hint problem', role: 'status' });
  /** The sides as they were last stored. */
  #kept: { base?: Shown; head?: Shown } = {};
  /** The store is read once and then written in turns, so that the last write is of the newest sides. */
  #storing: Promise<void> = Promise.resolve();

  constructor(readonly host: Host) {
    this.#threshold.value = String(recall(THRESHOLD_KEY, 'sessionStorage') ?? '');
    this.#threshold.oninput = () => {
      remember(THRESHOLD_KEY, this.#threshold.value, 'sessionStorage');
      host.redraw();
    };
    const fields = h(
      'div',
      { className: 'fields whole-row' },
      field('Base: the earlier report', this.#basePicker),
      field('Head: the later report', this.#headPicker),
      field('Threshold, %', this.#threshold),
      this.#keep,
      this.#swap,
    );
    const hint = h(
      'p',
      { className: 'hint whole-row' },
      'The head is also whatever you last measured or opened. Keep it as the base, then measure again. ' +
        'Export saves the comparison, and Save report the head alone.',
    );
    this.element = form(host.redraw, fields, hint, this.#storageProblem);
    this.element.classList.add('card', 'panel', 'sides');
    this.drawn(undefined);
    const failed = (thrown: unknown) => host.fail('The last comparison could not be opened.', thrown);
    this.#inTurn(() => this.#restore().catch(failed));
  }

  /** A share, or undefined for the default. */
  get threshold(): number | undefined {
    const { value, valueAsNumber, validity } = this.#threshold;
    this.#threshold.ariaInvalid = String(!validity.valid);
    if (!validity.valid) throw new Error('The threshold is a percentage from 0 to 100.');
    return value === '' ? undefined : valueAsNumber / 100;
  }

  drawn(head: Shown | undefined): void {
    this.head = head;
    // After a swap or a run, a field would name a file that is no longer on its side.
    const names = (input: HTMLInputElement, shown: Shown | undefined) =>
      shown?.origin.kind === 'file' && shown.origin.name === input.files?.[0]?.name;
    if (!names(this.#basePicker, this.base)) this.#basePicker.value = '';
    if (!names(this.#headPicker, head)) this.#headPicker.value = '';
    this.#keep.disabled = !head || head.origin.kind === 'running';
    this.#swap.disabled = this.#keep.disabled || !this.base;
    if (head && head.origin.kind !== 'running') this.#store();
  }

  #inTurn(work: () => Promise<void>): void {
    this.element.ariaBusy = 'true';
    const turn: Promise<void> = (this.#storing = this.#storing.then(work).then(() => {
      if (this.#storing === turn) this.element.ariaBusy = null;
    }));
  }

  async #restore(): Promise<void> {
    const [base, head] = await keptShown('compare');
    this.#kept = { base, head };
    this.base ??= base;
    if (head) this.host.restore(head);
    this.host.redraw();
  }

  #store(): void {
    const store = async () => {
      const { base } = this;
      const head = this.head?.origin.kind === 'running' ? this.#kept.head : this.head;
      if (base?.report === this.#kept.base?.report && head?.report === this.#kept.head?.report) return;
      this.#kept = { base, head };
      await keepShown('compare', [base, head]);
      this.#storageProblem.textContent = '';
    };
    const failed = (thrown: unknown) => {
      const { message } = failureOf(thrown);
      this.#storageProblem.textContent = `This browser’s storage is full or blocked, so a reload will lose this comparison. ${message}`;
    };
    this.#inTurn(() => store().catch(failed));
  }

  #setBase(shown: Shown | undefined): void {
    this.base = shown;
    this.#store();
    this.host.redraw();
  }

  #picker(name: string, use: (shown: Shown) => void): HTMLInputElement {
    const input = h('input', { type: 'file', name, accept: '.json,application/json' });
    input.onchange = () => {
      const file = input.files?.[0];
      if (!file) return;
      readFile(file).then(
        (report) => {
          this.host.clearMessages();
          use({ report, origin: { kind: 'file', name: file.name } });
        },
        (thrown: unknown) => {
          input.value = '';
          this.host.fail(`${file.name} could not be opened.`, thrown);
        },
      );
    };
    return input;
  }
}
