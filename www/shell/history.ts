// The saved profiles: every finished run, and the reports that the user has named.

import {
  deleteProfile,
  listProfiles,
  saveProfile,
  type Report,
  type SavedProfile,
  type Warning,
} from 'ridgepoint';
import { stampOf } from '#display';
import { h, part } from '../dom.js';
import { failureOf } from '../gpu/call.js';
import { button, field, form, notice } from '../widgets.js';

/** A day's work, and about 10 MB if each is a full report. Named profiles are never dropped. */
const MOST_RUNS = 30;
const RUN_NAME = /^Run \d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC$/;

/** Adds a run to the history, and drops the oldest. Resolves to a warning if it could not be kept. */
export async function keepRun(report: Report): Promise<Warning | undefined> {
  const runs = (await listProfiles().catch(() => [])).filter(({ name }) => RUN_NAME.test(name));
  // One that cannot be dropped now is tried again after the next run.
  await Promise.allSettled(runs.slice(MOST_RUNS - 1).map(({ name }) => deleteProfile(name)));
  return saveProfile(`Run ${stampOf(report)} UTC`, report);
}

function entry(profile: SavedProfile, open: () => void, remove: () => void): HTMLElement {
  const { name, kind, adapter, browser, createdAt, version } = profile;
  const date = new Date(createdAt).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
  const facts = [kind, adapter, browser, date, `version ${version}`].filter(Boolean);
  return h(
    'li',
    {},
    h('div', {}, h('strong', {}, name), h('p', { className: 'facts' }, facts.join(' · '))),
    Object.assign(button('Open', open), { ariaLabel: `Open ${name}` }),
    Object.assign(button('Delete', remove, 'quiet'), { ariaLabel: `Delete ${name}` }),
  );
}

/** `current` gives the report on show, which can be saved under a name. */
export function startHistory(current: () => Report | undefined, open: (name: string) => void): void {
  const name = h('input', { name: 'profile', autocomplete: 'off' });
  const problem = h('div', { role: 'alert' });
  const list = h('ul', { className: 'profiles' });
  const keep = async () => {
    const report = current();
    const warning = report && (await saveProfile(name.value, report));
    if (warning) throw new Error(warning.message);
    name.value = '';
  };
  const naming = form(
    () => void after(keep),
    field('Name the report on show', name),
    h('button', { type: 'submit' }, 'Keep'),
  );
  const close = button('Close', () => dialog.close());
  const dialog = h(
    'dialog',
    { className: 'card history', ariaLabel: 'History' },
    h('div', { className: 'history-title' }, h('h2', {}, 'History'), close),
    h(
      'p',
      { className: 'note' },
      `This browser keeps the last ${MOST_RUNS} runs, and every report that you name.`,
    ),
    naming,
    problem,
    list,
  );

  /** Makes a change, and lists what is then in the store. */
  async function after(change: () => Promise<unknown> = async () => {}): Promise<void> {
    problem.replaceChildren();
    const complain = (thrown: unknown) =>
      problem.replaceChildren(notice('warning', failureOf(thrown).message));
    await change().catch(complain);
    await listProfiles().then(show, complain);
  }

  function show(profiles: SavedProfile[]): void {
    const hadFocus = list.contains(document.activeElement);
    const entries = profiles.map((profile) =>
      entry(
        profile,
        () => (dialog.close(), open(profile.name)),
        () => void after(() => deleteProfile(profile.name)),
      ),
    );
    list.replaceChildren(
      ...(entries.length > 0 ? entries : [h('li', { className: 'note' }, 'Nothing is saved yet.')]),
    );
    if (hadFocus) close.focus();
  }

  part('main').append(dialog);
  part('#history').onclick = () => {
    naming.hidden = !current();
    dialog.showModal();
    void after();
  };
}
