import type { Report, Section } from 'ridgepoint';
import { exportDispatch, exportTrace } from 'ridgepoint/capture';
import { h, part } from '../../dom.js';
import { download } from '../../report/download.js';
import { keepShown, keptShown } from '../../report/kept.js';
import type { Block, Layout } from '../../report/pane.js';
import { table, tiles, warnings } from '../../report/sections.js';
import type { Host, Mounted, View } from '../../shell/view.js';
import { button, card } from '../../widgets.js';
import { workbenchLink } from '../kernel/link.js';
import { longTable } from './long-table.js';

function controls(): HTMLElement {
  return h(
    'div',
    { className: 'controls capture-help' },
    h('p', {}, 'Record your app, and open the file here. It is not uploaded.'),
    h('code', {}, 'npx ridgepoint capture URL --out app.json'),
    h(
      'p',
      {},
      'Or call ',
      h('code', {}, 'startCapture()'),
      ' from ',
      h('code', {}, 'ridgepoint/capture'),
      ' in the app.',
    ),
    button('Open a capture', () => part('#open').click(), 'primary'),
  );
}

function advice(section: Section): Block {
  const items = () => section.rows.map(([, message]) => h('li', {}, message));
  const render = () => card(section.title, '', h('ul', { className: 'capture-advice' }, ...items()));
  return { key: section.id, state: section, render };
}

function problems(section: Section): Block {
  const item = ([kind, message]: string[]) => h('li', {}, h('strong', {}, `${kind}: `), message);
  const render = () => {
    const element = card(
      section.title,
      section.note,
      h('ul', { className: 'capture-advice' }, ...section.rows.map(item)),
    );
    element.classList.add('capture-problems');
    return element;
  };
  return { key: section.id, state: section, render };
}

function verdict(section: Section): Block {
  const [, first, rest] = /^(.*?\.)(?: (.*))?$/s.exec(section.rows[0]?.[1] ?? '') ?? [];
  const render = () =>
    card(section.title, '', h('p', { className: 'capture-verdict' }, h('strong', {}, first), ' ', rest));
  return { key: section.id, state: section, render };
}

function layoutWith(host: Host): Layout {
  /** Blocks outlive a report when they look the same in the next, so their buttons ask for it when pressed. */
  let current: Report;
  const action = (words: string, failed: string, work: () => Promise<void>, className?: string) =>
    button(
      words,
      () => void work().catch((thrown: unknown) => (host.fail(failed, thrown), scrollTo(0, 0))),
      className,
    );

  function exportsCell([first]: string[]): HTMLElement {
    const id = Number(first);
    const open = async () => location.assign(await workbenchLink(await exportDispatch(current, id)));
    const save = async () =>
      download(`dispatch-${id}.json`, JSON.stringify(await exportDispatch(current, id)));
    const buttons = [
      action('Open in the workbench', 'The dispatch could not be opened.', open, 'quiet'),
      action('Save spec', 'The spec could not be saved.', save, 'quiet'),
    ];
    buttons.forEach((each) => (each.ariaLabel = `${each.textContent}: dispatch ${id}`));
    return h('td', { className: 'capture-exports' }, ...buttons);
  }

  const saveTrace = async () => download('ridgepoint-trace.json', await exportTrace(current));
  const trace: Block = {
    key: 'trace',
    state: null,
    render: () =>
      card(
        'Trace',
        'Every call and pass, to zoom into in Perfetto or chrome://tracing.',
        action('Save trace', 'The trace could not be saved.', saveTrace, 'capture-trace'),
      ),
  };

  return async ({ report, origin }, sections) => {
    // A browser that refuses storage still shows the capture, and only a reload loses it.
    if (report !== current) await keepShown('capture', [{ report, origin }]).catch(() => {});
    const charts = await import('../../report/charts.js');
    const found = (current = report).analysis.capture;
    const shown = (id: string, draw: (section: Section) => Block = longTable) => {
      const section = sections.find((each) => each.id === id);
      return section && draw(section);
    };
    const overhead = sections.find(({ id }) => id === 'capture')?.note;
    return [
      shown('capture-problems', problems),
      shown('capture-verdict', verdict),
      shown('capture-gains', table),
      shown('capture', tiles),
      !!overhead && {
        key: 'overhead',
        state: overhead,
        render: () => h('p', { className: 'note' }, overhead),
      },
      shown('capture-advice', advice),
      shown('warnings', warnings),
      charts.frames(report),
      shown('capture-slow-frames'),
      shown('capture-kernels'),
      shown('capture-replays', table),
      shown('capture-replay-findings', table),
      shown('capture-passes'),
      shown('capture-debug-groups'),
      charts.timeline(report),
      shown('capture-timeline'),
      !!found && trace,
      charts.memory(report),
      shown('capture-memory'),
      shown('capture-dispatches', (section) => longTable(section, { title: 'Export', cell: exportsCell })),
    ];
  };
}

/** Opens the capture that this tab had before a reload, unless another is opened first. */
function mount(host: Host): Mounted {
  keptShown('capture').then(
    ([kept]) => kept && host.restore(kept),
    () => {},
  );
  return { controls: controls(), layout: layoutWith(host) };
}

export const capture: View = {
  id: 'capture',
  title: 'Capture',
  heading: 'Where does an app’s time go?',
  lede: 'The frames, kernels and memory of a running WebGPU app, and what limits it, with no change to its code.',
  manual: 'capture',
  withoutExample: true,
  mount,
};
