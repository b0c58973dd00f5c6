import type { Report, Section } from 'ridgepoint';
import { exportDispatch, exportTrace } from 'ridgepoint/capture';
import { h, part } from '../../dom.js';
import { download } from '../../report/download.js';
import type { Block, Layout } from '../../report/pane.js';
import { table, tiles, warnings } from '../../report/sections.js';
import type { Host, View } from '../../shell/view.js';
import { button, card } from '../../widgets.js';
import { workbenchLink } from '../kernel/link.js';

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

function layoutWith(host: Host): Layout {
  /** Blocks outlive a report when they look the same in the next, so their buttons ask for it when pressed. */
  let current: Report;
  const action = (words: string, failed: string, work: () => Promise<void>, className?: string) =>
    button(
      words,
      () => void work().catch((thrown: unknown) => (host.fail(failed, thrown), scrollTo(0, 0))),
      className,
    );

  function dispatches(section: Section): Block {
    const plain = table(section);
    const render = () => {
      const element = plain.render();
      element.querySelector('thead tr')?.append(h('th', { scope: 'col' }, 'Export'));
      element.querySelectorAll('tbody tr').forEach((row, index) => {
        const id = Number(section.rows[index]?.[0]);
        const open = async () => location.assign(await workbenchLink(await exportDispatch(current, id)));
        const save = async () =>
          download(`dispatch-${id}.json`, JSON.stringify(await exportDispatch(current, id)));
        const buttons = [
          action('Open in the workbench', 'The dispatch could not be opened.', open, 'quiet'),
          action('Save spec', 'The spec could not be saved.', save, 'quiet'),
        ];
        buttons.forEach((each) => (each.ariaLabel = `${each.textContent}: dispatch ${id}`));
        row.append(h('td', { className: 'capture-exports' }, ...buttons));
      });
      return element;
    };
    return { ...plain, render };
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

  return async ({ report }, sections) => {
    const charts = await import('../../report/charts.js');
    const found = (current = report).analysis.capture;
    const shown = (id: string, draw: (section: Section) => Block = table) => {
      const section = sections.find((each) => each.id === id);
      return section && draw(section);
    };
    const overhead = sections.find(({ id }) => id === 'capture')?.note;
    return [
      shown('capture', tiles),
      !!overhead && {
        key: 'overhead',
        state: overhead,
        render: () => h('p', { className: 'note' }, overhead),
      },
      shown('capture-advice', advice),
      shown('capture-kernels'),
      shown('capture-passes'),
      shown('warnings', warnings),
      charts.timeline(report),
      shown('capture-timeline'),
      !!found && trace,
      charts.memory(report),
      shown('capture-memory'),
      shown('capture-dispatches', dispatches),
    ];
  };
}

export const capture: View = {
  id: 'capture',
  title: 'Capture',
  heading: 'Where does an app’s time go?',
  lede: 'The kernels, waits and memory of a running WebGPU app, with no change to its code.',
  withoutExample: true,
  mount: (host) => ({ controls: controls(), layout: layoutWith(host) }),
};
