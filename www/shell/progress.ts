import type { Progress } from 'ridgepoint';
import { h } from '../dom.js';
import { singleClickButton } from '../widgets.js';

/**
 * The run's progress and its Cancel button. It floats over the page, so it moves nothing and stays in reach.
 * Nothing in it is animated, since that would be drawn by the GPU being measured.
 */
export class ProgressBar {
  readonly #label = h('span', { className: 'progress-label' });
  readonly #count = h('span', { className: 'progress-count' });
  readonly #bar = h('progress', { ariaLabel: 'Steps measured' });
  readonly #cancel = singleClickButton('Cancel', () => this.#run?.abort());
  readonly element = h(
    'section',
    {
      className: 'progress',
      ariaLabel: 'Run in progress',
      hidden: true,
      tabIndex: -1,
      onkeydown: ({ key }) => void (key === 'Escape' && this.#run?.abort()),
    },
    this.#label,
    this.#count,
    this.#bar,
    this.#cancel,
  );
  #run: AbortController | undefined;

  get running(): boolean {
    return this.#run !== undefined;
  }

  start(): AbortSignal {
    this.#run = new AbortController();
    this.#run.signal.onabort = () => (this.#label.textContent = 'Cancelling');
    this.#label.textContent = 'Starting';
    this.#count.textContent = '';
    this.#bar.value = 0;
    this.element.hidden = false;
    // Not its Cancel button, which a second press of Enter would then press. Tab reaches that, and Escape cancels too.
    this.element.focus({ preventScroll: true });
    return this.#run.signal;
  }

  update({ done, total, label }: Progress): void {
    if (!this.#run?.signal.aborted) this.#label.textContent = label;
    this.#count.textContent = `${done} of ${total}`;
    Object.assign(this.#bar, { max: total, value: done });
  }

  /** Returns whether it held the keyboard's focus, which then needs a new place. */
  stop(): boolean {
    const focused = this.element.contains(document.activeElement);
    this.#run = undefined;
    this.element.hidden = true;
    return focused;
  }
}
