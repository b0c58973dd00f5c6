import { compare, summarize, summarizeComparison, type Comparison } from 'ridgepoint';
import { sourceOf } from '#display';
import type { PageContents } from '#pictures';
import { failureOf } from '../../gpu/call.js';
import { download } from '../../report/download.js';
import type { Block, Layout, Shown } from '../../report/pane.js';
import { table, warnings } from '../../report/sections.js';
import type { View } from '../../shell/view.js';
import { notice, type Tone } from '../../widgets.js';
import { Choices } from './controls.js';

function saying(key: string, tone: Tone, title: string, text: string): Block {
  return { key, state: [tone, title, text], render: () => notice(tone, title, text) };
}

async function described({ report, origin }: Shown): Promise<string> {
  const device = (await summarize(report)).find(({ id }) => id === 'environment')?.rows.slice(0, 2) ?? [];
  const date = new Date(report.createdAt).toLocaleString(undefined, {
    dateStyle: 'medium',
    timeStyle: 'short',
  });
  const source =
    origin.kind === 'file' ? origin.name : origin.kind === 'example' ? 'The example' : 'Measured here';
  return [source, ...device.map(([, value]) => value), date].join(' · ');
}

function outcome({ passed, sameDevice, summary, wrong, warnings }: Comparison): Block {
  if (!passed)
    return saying(
      'outcome',
      'error',
      wrong.length > 0 ? 'The head is wrong.' : 'The head is slower.',
      summary,
    );
  if (warnings.some(({ code }) => code === 'nothing-in-common'))
    return saying('outcome', 'warning', 'No kernel is in both reports.', summary);
  if (!sameDevice) return saying('outcome', 'warning', 'Different devices or browsers.', summary);
  return saying('outcome', 'info', 'No regression was found.', summary);
}

const credit = async ({ report }: Shown) => sourceOf(report, await summarize(report));

function exportsOf(contents: PageContents): Block['exports'] {
  const charts = contents.parts.filter((part) => 'drawing' in part);
  return {
    html: async () => download('ridgepoint-comparison.html', (await import('#pictures')).page(contents)),
    async svg() {
      if (charts.length === 0) throw new Error('This comparison has no chart. Export it as HTML.');
      const { picture } = await import('#pictures');
      download('ridgepoint-comparison.svg', picture(charts, contents.source));
    },
  };
}

async function blocks(base: Shown, head: Shown, threshold: number | undefined): ReturnType<Layout> {
  const comparison = await compare(base.report, head.report, { threshold });
  const [changes, cautions] = await summarizeComparison(base.report, head.report, { threshold });
  const changed = comparison.results.filter(({ verdict }) => verdict === 'slower' || verdict === 'faster');
  const { overlay } = await import('../../report/charts.js');
  const source = `Base: ${await credit(base)}. Head: ${await credit(head)}.`;
  const rooflines = overlay(
    [base.report, head.report],
    changes,
    changed.map(({ id }) => id),
    source,
  );
  const exports = exportsOf({
    kind: 'comparison',
    source,
    software: [base, head].some(({ report }) => report.environment.software),
    parts: [cautions, rooflines?.chart(), changes].filter((part) => part !== undefined),
  });
  return [
    saying('base', 'info', 'Compared with this base:', await described(base)),
    { ...outcome(comparison), exports },
    cautions && warnings({ ...cautions, id: 'comparison-warnings' }),
    rooflines,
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
  alsoShows: () => true,
  mount(host) {
    const choices = new Choices(host);
    return { controls: choices.element, layout: layoutWith(choices) };
  },
};
