import { compare, summarize, summarizeComparison, type Comparison } from 'ridgepoint';
import { failureOf } from '../../gpu/job.js';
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

function outcome({ passed, sameDevice, summary, wrong }: Comparison): Block {
  if (!passed)
    return saying(
      'outcome',
      'error',
      wrong.length > 0 ? 'The head is wrong.' : 'The head is slower.',
      summary,
    );
  if (!sameDevice) return saying('outcome', 'warning', 'Different devices or browsers.', summary);
  return saying('outcome', 'info', 'No regression was found.', summary);
}

async function blocks(base: Shown, head: Shown, threshold: number | undefined): ReturnType<Layout> {
  const comparison = await compare(base.report, head.report, { threshold });
  const [changes, doubts] = await summarizeComparison(base.report, head.report, { threshold });
  const changed = comparison.results.filter(({ verdict }) => verdict === 'slower' || verdict === 'faster');
  const { overlay } = await import('./overlay.js');
  return [
    saying('base', 'info', 'Compared with this base:', await described(base)),
    outcome(comparison),
    doubts && warnings(doubts),
    overlay(
      [base.report, head.report],
      changes,
      changed.map(({ id }) => id),
    ),
    changes && table(changes),
  ];
}

function layoutWith(choices: Choices): Layout {
  return async (head) => {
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
}

export const comparison: View = {
  id: 'compare',
  title: 'Compare',
  heading: 'Did it get slower?',
  lede: 'Two reports, case by case, with a verdict that allows for noise and drift.',
  borrows: () => true,
  mount(host) {
    const choices = new Choices(host);
    return { controls: choices.element, layout: layoutWith(choices) };
  },
};
