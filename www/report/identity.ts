// The header of a report: whose figures these are, and where they came from.

import type { ExportFormat, Section } from 'ridgepoint';
import { h } from '../dom.js';
import { button } from '../widgets.js';
import { explained } from './conditions.js';
import type { Block, Origin, Shown } from './pane.js';

type Save = (format: ExportFormat) => void;

const EXPORTS: [ExportFormat, string, string][] = [
  ['html', 'HTML', 'one page that opens offline'],
  ['svg', 'SVG', 'every chart'],
  ['csv', 'CSV', 'plain numbers'],
  ['markdown', 'Markdown', 'the tables'],
];

function saving(save: Save, disabled: boolean): HTMLElement {
  const choice = ([format, name, what]: (typeof EXPORTS)[number]) => {
    const onclick = () => {
      menu.hidePopover();
      save(format);
    };
    return h('button', { type: 'button', value: format, onclick }, name, ' ', h('small', {}, what));
  };
  const menu = h('div', { className: 'menu', popover: 'auto' }, ...EXPORTS.map(choice));
  const opener = h('button', { type: 'button', disabled, popoverTargetElement: menu }, 'Export');
  // A popover lies over the whole page, so it is told where its button is.
  opener.onclick = () => {
    const { right, bottom } = opener.getBoundingClientRect();
    Object.assign(menu.style, {
      left: `max(var(--width) + 8px, ${right + scrollX}px)`,
      top: `${bottom + scrollY}px`,
    });
  };
  const json = h('button', { type: 'button', disabled, onclick: () => save('json') }, 'Save report');
  return h('div', { className: 'actions' }, json, opener, menu);
}

function badgeOf(origin: Origin): string {
  if (origin.kind === 'file') return `From ${origin.name}`;
  return origin.kind === 'running' ? 'Measuring' : 'Measured here';
}

export function identity({ report, origin }: Shown, sections: Section[], save: Save): Block {
  const [adapter, ...facts] = sections.find(({ id }) => id === 'environment')?.rows ?? [];
  const { createdAt } = report;
  const running = origin.kind === 'running';
  // A run that is still going has not failed to reach its end.
  const conditions = report.analysis.conditions.filter(({ kind }) => !(running && kind === 'partial'));
  const warnings = running ? 0 : report.warnings.length;
  const date = new Date(createdAt).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
  // The length of a run changes at every step, and a line that wraps and unwraps would move the page.
  const line = running
    ? facts.slice(0, 1)
    : [...facts.filter(([name]) => name !== 'Subject'), ['Date', date]];

  const render = () => {
    const showWarnings = () =>
      header.closest('.report')?.querySelector('[data-block=warnings]')?.scrollIntoView();
    const header: HTMLElement = h(
      'section',
      { className: 'identity' },
      h(
        'div',
        { className: 'identity-title' },
        h('h2', {}, adapter?.[1]),
        origin.kind !== 'example' && h('span', { className: `badge ${origin.kind}` }, badgeOf(origin)),
        warnings > 0 &&
          button(`${warnings} warning${warnings > 1 ? 's' : ''}`, showWarnings, 'badge partial'),
      ),
      saving(save, running),
      h('ul', { className: 'facts' }, ...line.map(([name, value]) => h('li', { title: name }, value))),
      ...explained(conditions),
    );
    return header;
  };
  return {
    key: 'identity',
    state: [adapter, line, origin, warnings, conditions],
    render,
  };
}
