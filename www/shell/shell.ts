// Joins the views to the one GPU, and hands each report to the views that can show it.

import { loadProfile, type Progress, type Report } from 'ridgepoint';
import { h, part } from '../dom.js';
import { connect } from '../gpu/connect.js';
import { failureOf, type Failure, type ProfilerCall } from '../gpu/call.js';
import { readExample, readFile } from '../report/files.js';
import type { Origin, Shown } from '../report/pane.js';
import { adapterNotice, unavailableNotice } from './adapter.js';
import { HistoryDialog } from './history/dialog.js';
import { keepRun } from './history/store.js';
import { onReportFile } from './picker.js';
import { ProgressBar } from './progress.js';
import { Router } from './router.js';
import { Screen, type Actions } from './screen.js';
import type { View } from './view.js';

/** Drawing competes with the run for the GPU and the CPU, and three times a second still looks live. */
const REDRAW_MS = 300;

const makes = ({ id, alsoMakes = id }: View, report: Report | undefined) =>
  report?.kind === id || report?.kind === alsoMakes;

export function startShell([front, ...others]: [View, ...View[]]): void {
  const gpu = connect();
  const bar = new ProgressBar();
  const announcer = h('p', { className: 'spoken', role: 'status' });
  const buttons: HTMLButtonElement[] = [];
  let available = true;
  /** Counts openings and runs, so that a report which is slow to read does not replace a later one. */
  let turns = 0;

  const actions: Actions = {
    measure: (screen, job) => void measure(screen, job),
    measureButton(label) {
      const button = h('button', { type: 'submit', className: 'primary' }, label);
      buttons.push(button);
      refreshButtons();
      return button;
    },
    openExample: () => void open('The example', { kind: 'example' }, readExample),
  };
  const router = new Router([new Screen(front, actions), ...others.map((view) => new Screen(view, actions))]);
  part('main').append(bar.element, announcer);
  onReportFile((file, all) => {
    const taker = router.screens.find(({ view }) => all.some((each) => view.takesFile?.(each)));
    if (!taker) return void open(file.name, { kind: 'file', name: file.name }, () => readFile(file));
    if (bar.running) return router.current.refuse();
    router.go(taker);
    taker.mounted.openFiles?.(all);
  });
  new HistoryDialog(
    () => (bar.running ? undefined : router.current.pane.report),
    (name) =>
      void open(name, { kind: 'file', name }, async () => {
        const report = await loadProfile(name);
        if (!report) throw new Error('It has been deleted.');
        return report;
      }),
  );

  const describeGpu = (notices: () => HTMLElement[]) =>
    router.screens.forEach(({ adapter }) => {
      adapter.replaceChildren(...notices());
      adapter.hidden = false;
    });
  gpu.then(
    ({ environment }) => describeGpu(() => adapterNotice(environment)),
    (thrown: unknown) => {
      available = false;
      refreshButtons();
      describeGpu(() => unavailableNotice(failureOf(thrown)));
    },
  );

  function refreshButtons(): void {
    for (const button of buttons) button.disabled = bar.running || !available;
  }

  /** A report of another kind does not replace a view's own, unless it was opened or measured on that view. */
  function publish(shown: Shown, openedOn?: Screen): Screen[] {
    const receivers = router.screens.filter((screen) => {
      const { view } = screen;
      const free = screen === openedOn || !makes(view, screen.shown?.report);
      return makes(view, shown.report) || (free && view.alsoShows?.(shown.report));
    });
    receivers.forEach((screen) => screen.show(shown));
    return receivers;
  }

  async function open(name: string, origin: Origin, read: () => Promise<Report>): Promise<void> {
    const screen = router.current;
    if (bar.running) return screen.refuse();
    const turn = ++turns;
    try {
      const report = await read();
      if (turn !== turns) return;
      const receivers = publish({ report, origin }, screen);
      [screen, ...receivers].forEach((each) => each.clearMessages());
      const home = receivers.find(({ view }) => makes(view, report)) ?? receivers[0];
      if (!home) throw new Error(`This page has no view of ${report.kind} reports.`);
      if (!receivers.includes(screen)) router.go(home);
      router.current.reveal();
      announcer.textContent = `${name} is open.`;
    } catch (thrown) {
      screen.fail(`${name} could not be opened.`, thrown);
    }
  }

  async function measure(screen: Screen, job: ProfilerCall): Promise<void> {
    if (bar.running) return;
    turns++;
    const pressed = document.activeElement?.shadowRoot?.activeElement ?? document.activeElement;
    const signal = bar.start();
    refreshButtons();
    screen.clearMessages();
    announcer.textContent = 'Measuring.';

    let latest: Report | undefined;
    let failure: Failure | undefined;
    let timer: number | undefined;
    const onProgress = (progress: Progress) => {
      bar.update(progress);
      latest = progress.report;
      timer ??= window.setTimeout(() => {
        timer = undefined;
        if (latest) publish({ report: latest, origin: { kind: 'running' } }, screen);
      }, REDRAW_MS);
    };
    try {
      latest = await (await gpu).run(job, { signal, onProgress });
      announcer.textContent = 'The run is finished.';
    } catch (thrown) {
      failure = failureOf(thrown);
      announcer.textContent = 'The run did not finish.';
      latest = failure.report ?? latest;
      const kept = latest?.measurements.length ? 'What was measured until then is below.' : '';
      if (failure.code === 'cancelled') screen.say('info', 'The run was cancelled.', kept);
      else screen.fail(latest ? 'The run stopped early.' : 'The run could not start.', thrown);
    }
    clearTimeout(timer);
    screen.mounted.ended?.(latest, failure);
    if (latest) publish({ report: latest, origin: { kind: 'run' } }, screen);
    const hadFocus = bar.stop();
    router.screens.forEach((each) => each.withdrawRefusal());
    refreshButtons();
    // With the focus elsewhere, the user is at work on something else.
    if (hadFocus && !failure) screen.reveal();
    if (hadFocus && pressed instanceof HTMLElement) pressed.focus({ preventScroll: true });
    const warning = latest && !failure && (await keepRun(latest));
    if (warning) screen.add('warning', 'This run is not in the history.', warning.message);
  }
}
