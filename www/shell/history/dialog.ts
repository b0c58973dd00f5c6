// The dialog that lists the saved profiles: every finished run, and the reports that the user has named.

import { listProfiles, type Report, type SavedProfile } from 'ridgepoint';
import { h, part, type Child } from '../../dom.js';
import { failureOf } from '../../gpu/call.js';
import { button, field, form, notice, singleClickButton } from '../../widgets.js';
import { MOST_RUNS, keepNamed, nameInUse, onHistoryChange, remove } from './store.js';

/** A profile that was deleted while the dialog has been open. Its row stays, so that no other moves under the pointer. */
interface DeletedProfile {
  profile: SavedProfile;
  report: Report | undefined;
}

function description(profile: SavedProfile): HTMLElement {
  const { name, subject, kind, adapter, browser, createdAt, version, conditions } = profile;
  const date = new Date(createdAt).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
  const facts = [kind, adapter, browser, date, `version ${version}`].filter(Boolean);
  const marks = conditions.map(({ kind, label }) => h('span', { className: `badge ${kind}` }, label));
  return h(
    'div',
    {},
    h('strong', {}, name),
    subject && h('p', { className: 'subject' }, subject),
    h('p', { className: 'facts' }, facts.join(' · ')),
    marks.length > 0 && h('p', { className: 'conditions' }, ...marks),
  );
}

export class HistoryDialog {
  readonly #name = h('input', { name: 'profile', autocomplete: 'off' });
  readonly #messages = h('div', { role: 'alert' });
  readonly #list = h('ul', { className: 'profiles' });
  readonly #close = button('Close', () => this.#dialog.close());
  readonly #naming = form(
    () => void this.#change(() => this.#keep(this.#name.value)),
    field('Name the report on show', this.#name),
    h('button', { type: 'submit' }, 'Keep'),
  );
  readonly #dialog: HTMLDialogElement = h(
    'dialog',
    { className: 'card history', ariaLabel: 'History' },
    h('div', { className: 'history-title' }, h('h2', {}, 'History'), this.#close),
    h(
      'p',
      { className: 'note' },
      `This browser keeps the last ${MOST_RUNS} runs, and every report that you name.`,
    ),
    this.#naming,
    this.#messages,
    this.#list,
  );
  readonly #deleted = new Map<string, DeletedProfile>();
  /** Changes and listings take turns, so that no list is drawn from the middle of a change. */
  #queue: Promise<void> = Promise.resolve();
  #drawnState = '';

  /** `current` gives the report on show, which can be saved under a name. */
  constructor(
    readonly current: () => Report | undefined,
    readonly open: (name: string) => void,
  ) {
    part('main').append(this.#dialog);
    part('#history').onclick = () => {
      this.#naming.hidden = !current();
      this.#deleted.clear();
      this.#dialog.showModal();
      void this.#change(async () => {});
    };
    onHistoryChange(() => this.#dialog.open && void this.#inTurn(() => this.#draw()));
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    const complain = (thrown: unknown) => this.#say(failureOf(thrown).message);
    return (this.#queue = this.#queue.then(work).catch(complain));
  }

  /** Makes a change, and lists what is then in the store. */
  #change(change: () => Promise<void>): Promise<void> {
    this.#messages.replaceChildren();
    void this.#inTurn(change);
    return this.#inTurn(() => this.#draw());
  }

  #say(title: string, ...body: Child[]): void {
    this.#messages.replaceChildren(notice('warning', title, ...body));
  }

  async #keep(name: string, report = this.current()): Promise<void> {
    if (!report) return;
    const save = async () => {
      await keepNamed(name, report);
      this.#name.value = '';
    };
    const taken = await nameInUse(name);
    if (taken === undefined) return save();
    const answer = (work: () => Promise<void>) => () => (this.#name.focus(), void this.#change(work));
    this.#say(
      `Replace “${taken}”?`,
      'A report is already saved under that name. ',
      button('Replace it', answer(save)),
      ' ',
      button(
        'Choose another name',
        answer(async () => {}),
      ),
    );
  }

  async #draw(): Promise<void> {
    const stored = await listProfiles();
    for (const { name } of stored) this.#deleted.delete(name);
    const profiles = [...stored, ...[...this.#deleted.values()].map(({ profile }) => profile)].sort(
      (a, b) => b.createdAt - a.createdAt || a.name.localeCompare(b.name),
    );
    // Drawing the same list again would replace a button in mid-click.
    const state = JSON.stringify([profiles, [...this.#deleted.keys()]]);
    if (state === this.#drawnState) return;
    this.#drawnState = state;
    const focused = this.#list.querySelector<HTMLElement>('li:focus-within')?.dataset.name;
    const rows = profiles.map((profile) => this.#row(profile));
    this.#list.replaceChildren(
      ...(stored.length === 0 ? [...rows, h('li', { className: 'note' }, 'Nothing is saved yet.')] : rows),
    );
    if (focused !== undefined)
      (rows.find(({ dataset }) => dataset.name === focused)?.querySelector('button') ?? this.#close).focus();
  }

  #row(profile: SavedProfile): HTMLElement {
    const { name } = profile;
    const action = (label: string, act: () => void, className = '') =>
      Object.assign(singleClickButton(label, act, className), { ariaLabel: `${label} ${name}` });
    const deleted = this.#deleted.get(name);
    const erase = async () => {
      if (!this.#deleted.has(name)) this.#deleted.set(name, { profile, report: await remove(name) });
    };
    const actions = deleted
      ? [
          h('span', { role: 'status' }, 'Deleted'),
          deleted.report && action('Undo', () => void this.#change(() => this.#keep(name, deleted.report))),
        ]
      : [
          action('Open', () => (this.#dialog.close(), this.open(name))),
          action('Delete', () => void this.#change(erase), 'quiet'),
        ];
    const row = h('li', { className: deleted ? 'deleted' : '' }, description(profile), ...actions);
    row.dataset.name = name;
    return row;
  }
}
