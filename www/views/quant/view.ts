import type { Report, Section } from 'ridgepoint';
import { shapeSectionId } from '#display';
import { h } from '../../dom.js';
import type { Block, Layout } from '../../report/pane.js';
import { table, warnings } from '../../report/sections.js';
import type { View } from '../../shell/view.js';
import { card, notice } from '../../widgets.js';
import { Budget } from './budget.js';
import { controls } from './controls.js';

function advice({ analysis: { recommendations } }: Report): Block {
  const line = ({ format, keepStored, dimensions, message }: (typeof recommendations)[number]) =>
    h(
      'p',
      { className: 'advice' },
      h('strong', {}, format ?? (keepStored ? 'Keep it' : 'None')),
      h('span', {}, recommendations.length > 1 && `At ${dimensions.join(' × ')}: `, message),
    );
  const render = () => card('Recommendation', '', ...recommendations.map(line));
  return { key: 'advice', state: recommendations, render, half: true };
}

function wrongFormats({ measurements }: Report): Block | false {
  const names = measurements.flatMap(({ subject, check }) =>
    subject.kind === 'product' && check.status === 'failed'
      ? [`${subject.format} at ${subject.dimensions.join(' × ')}`]
      : [],
  );
  const text = `${names.join(', ')}. A kernel whose output is wrong has no speed, and is not ranked.`;
  return (
    names.length > 0 && {
      key: 'wrong',
      state: names,
      render: () => notice('error', 'Wrong on this device:', text),
    }
  );
}

function alreadyQuantized({ analysis }: Report): Block | false {
  const stored = analysis.recommendations[0]?.alreadyQuantized;
  const text = `Its original weights are gone, so every error below is on top of ${stored}’s own, which is not known. For each format’s whole error, choose the tensor from an F16 or BF16 file.`;
  const render = () => notice('warning', `This tensor is already quantized to ${stored}.`, text);
  return !!stored && { key: 'already-quantized', state: stored, render };
}

function layoutWith(budget: Budget): Layout {
  const budgetBlock = {
    key: 'budget',
    state: null,
    half: true,
    conditions: [],
    render: () => card('How much error is acceptable?', '', budget.element),
  };
  return async ({ report, origin }, sections) => {
    const charts = await import('../../report/charts.js');
    const { recommendations } = report.analysis;
    const section = (id: string) => sections.find((each) => each.id === id);
    const shape = (speeds: Section) => {
      const advised = recommendations.find(({ dimensions }) => shapeSectionId(dimensions) === speeds.id);
      return [advised && charts.tradeOff(report, advised, speeds), table(speeds)];
    };
    const [errors, warningsSection, skipped] = ['quant-errors', 'warnings', 'skipped'].map(section);
    const ranked = recommendations.length > 0;
    const awaited = !ranked && origin.kind === 'running';
    return [
      alreadyQuantized(report),
      ranked && budgetBlock,
      ranked && advice(report),
      wrongFormats(report),
      awaited && charts.awaited('trade-off', 'Speed against error'),
      ...sections.filter(({ id }) => id.startsWith('quant/')).flatMap(shape),
      skipped && table(skipped),
      warningsSection && warnings(warningsSection),
      errors && table(errors),
      ranked && charts.roofline(report, sections, 'formats'),
    ];
  };
}

export const quant: View = {
  id: 'quant',
  title: 'Quantization',
  heading: 'Which weight format?',
  lede: 'Speed, size and error of each format on this GPU, and the fastest within your error budget.',
  manual: 'quant',
  alsoShows: ({ kind, measurements }) =>
    kind === 'device' && measurements.some(({ subject }) => subject.kind === 'product'),
  mount(host) {
    const budget = new Budget(host.redraw);
    return {
      controls: controls(host, () => budget.chosen),
      layout: layoutWith(budget),
      revise: (shown) => budget.apply(shown),
    };
  },
};
