import { h, type Child } from '../dom.js';
import { failureOf, type ProfilerCall } from '../gpu/call.js';
import { ReportPane, type Shown } from '../report/pane.js';
import { button, manualLink, notice, prose, type Tone } from '../widgets.js';
import type { Mounted, View } from './view.js';

export interface Actions {
  measure(screen: Screen, job: ProfilerCall): void;
  measureButton(label: string): HTMLButtonElement;
  openExample(): void;
}

/** A result that begins further down the window than this is as good as out of sight. */
const HIDDEN_BELOW = 0.85;

/** One view on the page: its heading, controls, messages and report. */
export class Screen {
  readonly element: HTMLElement;
  readonly heading: HTMLElement;
  /** Where the shell says what it knows of this browser's GPU. */
  readonly adapter = h('div', { className: 'adapter', hidden: true });
  readonly mounted: Mounted;
  readonly pane: ReportPane;
  shown: Shown | undefined;
  readonly #messages = h('div', { className: 'messages', role: 'alert' });
  /** Stands over a report that an error has come after, so that it is not taken for the answer. */
  readonly #earlier = h(
    'div',
    { className: 'earlier-note', hidden: true },
    notice('warning', 'This is an earlier result.', 'It is from before the last error.'),
  );
  #refusal: Element | null = null;
  #drawing = false;
  #stale = false;
  #revealing = false;

  constructor(
    readonly view: View,
    actions: Actions,
  ) {
    this.mounted = view.mount({
      measure: (job) => actions.measure(this, job),
      measureButton: actions.measureButton,
      fail: (title, thrown) => this.fail(title, thrown),
      say: (...message) => this.say(...message),
      show: (shown) => {
        // The run's next step would replace it.
        if (this.shown?.origin.kind === 'running') return this.refuse();
        this.clearMessages();
        this.show(shown);
      },
      restore: (shown) => void (this.shown ?? this.show(shown)),
      clearMessages: () => this.clearMessages(),
      redraw: () => void this.draw(),
    });
    this.pane = new ReportPane(this.mounted.layout, placeholder(view, actions), (title, thrown) =>
      this.#failToShow(title, thrown),
    );
    this.heading = h('h1', { tabIndex: -1 }, view.heading);
    const words = h(
      'div',
      {},
      this.heading,
      h('p', { className: 'lede' }, view.lede, ' ', manualLink(view.manual, 'Read the manual')),
    );
    this.element = h(
      'div',
      { id: `view-${view.id}`, className: 'screen', hidden: true },
      h('div', { className: 'intro' }, words, this.mounted.controls),
      this.adapter,
      this.#messages,
      this.#earlier,
      this.pane.element,
    );
  }

  show(shown: Shown): void {
    this.shown = shown;
    this.#markAsEarlier(false);
    void this.draw();
  }

  /** Once the current drawing is done, scrolls down to the first result if tall controls hide it. */
  reveal(): void {
    this.#revealing = true;
  }

  say(tone: Tone, title: string, ...body: Child[]): void {
    this.clearMessages();
    this.add(tone, title, ...body);
  }

  add(tone: Tone, title: string, ...body: Child[]): void {
    this.#messages.append(notice(tone, title, ...body));
    this.#messages.scrollIntoView({ block: 'nearest' });
  }

  fail(title: string, thrown: unknown): void {
    this.#failToShow(title, thrown);
    this.#markAsEarlier(this.shown !== undefined);
  }

  /** Shows an error that is about the report on show, which is then not an earlier one. */
  #failToShow(title: string, thrown: unknown): void {
    this.say('error', title, ...prose(failureOf(thrown).message));
  }

  #markAsEarlier(isEarlier: boolean): void {
    this.#earlier.hidden = !this.pane.element.classList.toggle('earlier', isEarlier);
  }

  /** Says that no report can be opened during a run. */
  refuse(): void {
    this.say('info', 'A run is in progress.', 'Cancel it, or open the report after it.');
    this.#refusal = this.#messages.lastElementChild;
  }

  withdrawRefusal(): void {
    this.#refusal?.remove();
  }

  clearMessages(): void {
    this.#messages.replaceChildren();
  }

  /** Drawings never overlap: a report that comes during one waits, and only the newest is drawn. */
  async draw(): Promise<void> {
    this.#stale = true;
    if (this.#drawing) return;
    this.#drawing = true;
    this.element.ariaBusy = 'true';
    while (this.#stale && this.shown && !this.element.hidden) {
      this.#stale = false;
      const shown = this.shown;
      try {
        await this.pane.draw({ ...shown, report: (await this.mounted.revise?.(shown)) ?? shown.report });
      } catch (thrown) {
        this.#failToShow('The report could not be drawn.', thrown);
      }
    }
    const first = this.#revealing ? this.pane.element.children.item(1) : null;
    if (first && first.getBoundingClientRect().top > innerHeight * HIDDEN_BELOW)
      this.pane.element.scrollIntoView();
    this.#revealing = false;
    this.element.ariaBusy = null;
    this.#drawing = false;
  }
}

function placeholder({ withoutExample }: View, { openExample }: Actions): HTMLElement {
  return h(
    'div',
    { className: 'placeholder' },
    h('h2', {}, 'No results yet'),
    h('p', {}, 'They appear here as they are measured. You can also drop a saved report on this page.'),
    !withoutExample && button('See an example from a real GPU', openExample),
  );
}
