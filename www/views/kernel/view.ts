import type { Report, Verdict } from 'ridgepoint';
import { h } from '../../dom.js';
import type { Block, Layout } from '../../report/pane.js';
import { table, warnings } from '../../report/sections.js';
import type { View } from '../../shell/view.js';
import { button, card, prose } from '../../widgets.js';
import { adviceMark } from './findings.js';
import { Runs } from './runs.js';
import type { Workbench } from './workbench.js';

/** The tables about the kernel, in order. The rest are about the device, which has a view of its own. */
const TABLES = ['mismatches', 'verdict', 'against', 'lines', 'counts', 'tuning', 'skipped'];

/** Calls the workbench, once it has loaded. */
type WithWorkbench = (use: (workbench: Workbench) => void) => void;

function verdicts(report: Report, withWorkbench: WithWorkbench): Block | false {
  const { verdicts, tuning } = report.analysis;
  const setting = tuning?.settings.find(({ status }) => status === 'winner')?.setting;
  const winner = (setting: Record<string, number>) => {
    const named = Object.entries(setting).map(([param, value]) => `${param} = ${value}`);
    const use = button(
      'Use these params',
      () => withWorkbench((workbench) => workbench.adopt(report, setting)),
      'quiet',
    );
    return h('p', { className: 'winner' }, 'The winner is ', h('strong', {}, named.join(', ')), '. ', use);
  };
  const showLine = (place: { field: string; line: number }) =>
    button(
      `Show line ${place.line}`,
      () => withWorkbench(({ runner }) => runner.goTo(report, place)),
      'quiet',
    );
  const item = (advice: Verdict['advice'][number]) => {
    const mark = adviceMark(advice);
    return h(
      'li',
      { className: mark?.severity ?? '' },
      ...prose(advice.message),
      ' ',
      mark && showLine(mark),
    );
  };
  const verdict = ({ summary, advice, line, source }: Verdict) => [
    h(
      'p',
      { className: 'verdict' },
      ...prose(summary),
      ' ',
      line !== null && showLine({ field: source ?? 'source', line }),
    ),
    advice.length > 0 && h('ul', { className: 'verdict-advice' }, ...advice.map(item)),
  ];
  const render = () => card('Verdict', '', setting && winner(setting), ...verdicts.flatMap(verdict));
  return verdicts.length > 0 && { key: 'summary', state: [verdicts, setting, report.createdAt], render };
}

function layoutWith(runs: Runs, withWorkbench: WithWorkbench, redraw: () => void): Layout {
  const forget = () => (runs.clear(), redraw());
  const forgetting = {
    key: 'forget',
    state: null,
    render: () => h('div', { className: 'forget' }, button('Forget earlier runs', forget, 'quiet')),
  };
  return async ({ report, origin }, sections) => {
    const charts = await import('../../report/charts.js');
    const section = (id: string) => sections.find((each) => each.id === id);
    const [earlier, warningsSection] = [runs.before(report), section('warnings')];
    const verdict = verdicts(report, withWorkbench);
    const roofline = charts.kernelRoofline(report, earlier);
    return [
      verdict,
      charts.tuningChart(report),
      // The verdict's own note is already above its table.
      ...TABLES.flatMap((id) => section(id) ?? []).map((each) =>
        table(each.id === 'verdict' && verdict ? { ...each, title: 'Times', note: '' } : each),
      ),
      roofline ?? (origin.kind === 'running' && charts.awaited('roofline', 'Roofline')),
      roofline && earlier.length > 0 && forgetting,
      warningsSection && warnings(warningsSection),
    ];
  };
}

export const kernel: View = {
  id: 'kernel',
  alsoMakes: 'tune',
  title: 'Kernel',
  heading: 'How good is your kernel?',
  lede: 'Paste a WGSL compute shader. See whether it is right, how fast it is, what limits it and what is left to gain.',
  manual: 'workbench',
  withoutExample: true,
  mount(host) {
    const controls = h('div', { className: 'workbench-place' });
    const runs = new Runs();
    let loading: Promise<Workbench> | undefined;
    const load = async () => {
      const { Workbench, readExamples } = await import('./workbench.js');
      const workbench = new Workbench(host, await readExamples());
      controls.replaceChildren(workbench.element);
      return workbench;
    };
    const failed = (thrown: unknown) => {
      loading = undefined;
      host.fail('The workbench could not be loaded.', thrown);
    };
    return {
      controls,
      layout: layoutWith(runs, (use) => void loading?.then(use), host.redraw),
      entered: (hash) => void (loading ??= load()).then((workbench) => workbench.follow(hash), failed),
      ended(report, failure) {
        if (report && !failure) runs.add(report);
        void loading?.then(({ runner }) => runner.ended(report, failure));
      },
    };
  },
};
