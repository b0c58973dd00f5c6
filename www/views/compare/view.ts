import {
  compare,
  exportComparison,
  summarize,
  summarizeComparison,
  type Comparison,
  type ExportFormat,
  type Report,
} from 'ridgepoint';
import { failureOf } from '../../gpu/call.js';
import { download } from '../../report/download.js';
import { fileName } from '../../report/files.js';
import type { Block, Layout, Shown } from '../../report/pane.js';
import { table, warnings } from '../../report/sections.js';
import type { View } from '../../shell/view.js';
import { notice, type Tone } from '../../widgets.js';
import { Choices } from './controls.js';

function saying(key: string, tone: Tone, title: string, text: string): Block {
  return { key, state: [tone, title, text], render: () => notice(tone, title, text) };
}

async function described({ report, origin }: Shown): Promise<string> {
  const rows = (await summarize(report)).find(({ id }) => id === 'environment')?.rows ?? [];
  const facts = rows.filter(([title = '']) => ['Adapter', 'Browser', 'Subject'].includes(title));
  const date = new Date(report.createdAt).toLocaleString(undefined, {
    dateStyle: 'medium',
    timeStyle: 'short',
  });
  const source =
    origin.kind === 'file' ? origin.name : origin.kind === 'example' ? 'The example' : 'Measured here';
  return [source, ...facts.map(([, value]) => value), date].join(' · ');
}

function outcome({ outcome, passed, sameDevice, headline, summary }: Comparison): Block {
  const isUnsettled = outcome === 'not-decided' || !sameDevice;
  const advice = outcome === 'not-decided' ? ' Close other work that uses the GPU, and measure again.' : '';
  const devices = sameDevice ? '' : 'Different devices or browsers. ';
  return saying(
    'outcome',
    !passed ? 'error' : isUnsettled ? 'warning' : 'info',
    devices + headline,
    summary + advice,
  );
}

/** Every export but the report itself holds the comparison, as the screen does. */
function exportsOf(base: Report, head: Report, threshold: number | undefined): Block['exports'] {
  const save = (format: ExportFormat) => async () =>
    download(
      fileName('ridgepoint-comparison', format),
      await exportComparison(base, head, format, { threshold }),
    );
  return { html: save('html'), svg: save('svg'), csv: save('csv'), markdown: save('markdown') };
}

const summarized = async ({ report }: Shown) => ({ report, sections: await summarize(report) });

async function blocks(base: Shown, head: Shown, threshold: number | undefined): ReturnType<Layout> {
  const comparison = await compare(base.report, head.report, { threshold });
  const sections = await summarizeComparison(base.report, head.report, { threshold });
  const [changes, cautions] = ['comparison', 'warnings'].map((id) => sections.find((each) => each.id === id));
  const { overlay } = await import('../../report/charts.js');
  const rooflines = overlay({
    sides: [await summarized(base), await summarized(head)],
    comparison,
    sections,
  });
  return [
    { ...outcome(comparison), exports: exportsOf(base.report, head.report, threshold) },
    saying('base', 'info', 'Compared with this base:', await described(base)),
    cautions && warnings({ ...cautions, id: 'comparison-warnings' }),
    rooflines && { ...rooflines, conditions: comparison.conditions },
    changes && table(changes),
  ];
}

function layoutWith(choices: Choices): Layout {
  const compared = async (head: Shown) => {
    choices.drawn(head);
    const { base } = choices;
    if (!base) return [saying('outcome', 'info', 'This is the head.', 'Choose a base to compare it with.')];
    if (head.origin.kind === 'running')
      return [saying('outcome', 'info', 'Measuring.', 'The comparison comes when the run ends.')];
    try {
      return await blocks(base, head, choices.threshold);
    } catch (thrown) {
      // In place of the results, so that it goes when the threshold is put right.
      return [saying('outcome', 'error', 'These could not be compared.', failureOf(thrown).message)];
    }
  };
  return async (head, sections) => {
    const own = sections.find(({ id }) => id === 'warnings');
    return [...(await compared(head)), own && warnings({ ...own, title: 'The head’s warnings' })];
  };
}

export const comparison: View = {
  id: 'compare',
  title: 'Compare',
  heading: 'Did it get slower?',
  lede: 'Two reports, case by case, with a verdict that allows for noise and drift.',
  manual: 'decisions',
  alsoShows: () => true,
  mount(host) {
    const choices = new Choices(host);
    return { controls: choices.element, layout: layoutWith(choices) };
  },
};
