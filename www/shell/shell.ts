// Joins the views to the one GPU, and hands each report to the views that can show it.

import type { Progress, Report } from 'ridgepoint';
import { h, part } from '../dom.js';
import { connect } from '../gpu/connect.js';
import { failureOf, type Job } from '../gpu/job.js';
import { readExample, readFile } from '../report/files.js';
import type { Origin, Shown } from '../report/pane.js';
import { adapterNotice, unavailableNotice } from './adapter.js';
import { onReportFile } from './picker.js';
import { ProgressBar } from './progress.js';
import { Router } from './router.js';
import { Screen, type Actions } from './screen.js';
import type { View } from './view.js';

/** Drawing competes with the run for the GPU and the CPU, and three times a second still looks live. */
const REDRAW_MS = 300;

export function startShell([front, ...others]: [View, ...View[]]): void {
  const gpu = connect();
  const bar = new ProgressBar();
  const announcer = h('p', { className: 'spoken', role: 'status' });
  const buttons: HTMLButtonElement[] = [];
  let available = true;

  const actions: Actions = {
    measure: (screen, job) => void measure(screen, job),
    measureButton(label) {
      const button = h('button', { type: 'submit', className: 'primary' }, label);
      buttons.push(button);
      return button;
    },
    openExample: () => void open('The example', { kind: 'example' }, readExample),
  };
  const router = new Router([new Screen(front, actions), ...others.map((view) => new Screen(view, actions))]);
  part('main').append(bar.element, announcer);
  onReportFile((file) => void open(file.name, { kind: 'file', name: file.name }, () => readFile(file)));

  const describeGpu = (notices: () => HTMLElement[]) =>
    router.screens.forEach((screen) => screen.adapter.replaceChildren(...notices()));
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

  /** A borrowed report does not push out a view's own, unless it was opened on that view. */
  function publish(shown: Shown, openedOn?: Screen): Screen[] {
    const takers = router.screens.filter((screen) => {
      const { view } = screen;
      const free = screen === openedOn || screen.shown?.report.kind !== view.id;
      return view.id === shown.report.kind || (free && view.borrows?.(shown.report));
    });
    takers.forEach((screen) => screen.show(shown));
    return takers;
  }

  async function open(name: string, origin: Origin, read: () => Promise<Report>): Promise<void> {
    const screen = router.current;
    if (bar.running)
      return screen.say('info', 'A run is in progress.', 'Cancel it, or open the report after it.');
    try {
      const takers = publish({ report: await read(), origin }, screen);
      [screen, ...takers].forEach((each) => each.clearMessages());
      if (takers[0] && !takers.includes(screen)) router.go(takers[0]);
      announcer.textContent = `${name} is open.`;
    } catch (thrown) {
      screen.fail(`${name} could not be opened.`, thrown);
    }
  }

  async function measure(screen: Screen, job: Job): Promise<void> {
    if (bar.running) return;
    const pressed = document.activeElement;
    const signal = bar.start();
    refreshButtons();
    screen.clearMessages();
    announcer.textContent = 'Measuring.';

    let latest: Report | undefined;
    let timer: number | undefined;
    const onProgress = (progress: Progress) => {
      bar.update(progress);
      latest = progress.report;
      timer ??= window.setTimeout(() => {
        timer = undefined;
        if (latest) publish({ report: latest, origin: { kind: 'running' } });
      }, REDRAW_MS);
    };
    try {
      latest = await (await gpu).run(job, { signal, onProgress });
      announcer.textContent = 'The run is finished.';
    } catch (thrown) {
      const { code, report } = failureOf(thrown);
      latest = report ?? latest;
      const kept = latest?.measurements.length ? 'What was measured until then is below.' : '';
      if (code === 'cancelled') screen.say('info', 'The run was cancelled.', kept);
      else screen.fail(latest ? 'The run stopped early.' : 'The run could not start.', thrown);
    }
    clearTimeout(timer);
    if (latest) publish({ report: latest, origin: { kind: 'run' } });
    const hadFocus = bar.stop();
    refreshButtons();
    if (hadFocus && pressed instanceof HTMLElement) pressed.focus({ preventScroll: true });
  }
}
