// The package's sections as blocks. Their cells are shown as they come.

import type { Report, Section } from 'ridgepoint';
import { h } from '../dom.js';
import { card } from '../widgets.js';
import type { Block } from './pane.js';

/** The cell that stands in place of the time of a kernel whose output was wrong. */
const WRONG = 'WRONG';

function basisTag(basis: string | null | undefined): HTMLElement | undefined {
  return basis ? h('span', { className: 'basis' }, basis) : undefined;
}

export function cellClass(column: Section['columns'][number] | undefined, text = ''): string {
  return text === WRONG ? 'numeric wrong' : column?.numeric ? 'numeric' : '';
}

export function table(section: Section, half = false): Block {
  const { id, title, note, columns, rows } = section;
  const cell = (text: string, index: number) =>
    index === 0
      ? h('th', { scope: 'row' }, text)
      : h('td', { className: cellClass(columns[index], text) }, text);
  const render = () => {
    const heads = columns.map((column) =>
      h('th', { scope: 'col', className: cellClass(column) }, column.title, ' ', basisTag(column.basis)),
    );
    const body = h('tbody', {}, ...rows.map((row) => h('tr', {}, ...row.map(cell))));
    const className = columns.some((column) => column.numeric) ? 'figures' : '';
    const head = columns.some((column) => column.title) && h('thead', {}, h('tr', {}, ...heads));
    const grid = h('table', { className }, head, body);
    // It scrolls sideways on a phone, so the keyboard must be able to reach it.
    return card(
      title,
      note,
      h('div', { className: 'scroller', tabIndex: 0, role: 'group', ariaLabel: title }, grid),
    );
  };
  return { key: id, state: section, render, half };
}

/** Rows of a name, a figure with its unit, and a basis, as large tiles. With no rows yet it keeps their place. */
export function tiles(section: Section | undefined): Block {
  const tile = ([name, value = '', basis]: string[]) => {
    const [, figure, unit] = /^(\S*) ?(.*)/.exec(value.replace(/^under /, '<')) ?? [];
    return h(
      'div',
      {},
      h('dt', {}, name),
      h('dd', {}, h('span', { className: 'figure' }, figure), ' ', unit, ' ', basisTag(basis)),
    );
  };
  const rows = section?.rows ?? [['Roofs', '–', 'not yet measured']];
  return { key: 'headline', state: rows, render: () => h('dl', { className: 'tiles' }, ...rows.map(tile)) };
}

export function warnings(section: Section): Block {
  const render = () => {
    const list = h('ul', {}, ...section.rows.map(([, message]) => h('li', {}, message)));
    return h('section', { className: 'card warnings' }, h('h3', {}, section.title), list);
  };
  return { key: section.id, state: section, render };
}

/** A row as lines of `column: cell`, for a chart's hover details. Rows are found by their first word. */
export function details(section: Section | undefined, name: string): string[] {
  const row = section?.rows.find(([first]) => first?.split(' ')[0] === name) ?? [];
  return row.flatMap((text, index) => {
    const column = section?.columns[index];
    if (index === 0 || !column || text === '–') return [];
    return [`${column.title}: ${text}${column.basis ? ` (${column.basis})` : ''}`];
  });
}

/** The id of the section that holds one shape's formats. */
export function shapeSectionId(dimensions: readonly number[]): string {
  return `quant/${dimensions.join('x')}`;
}

/** When a run began, in UTC. */
export function stampOf({ createdAt }: Report): string {
  // A date beyond the calendar gives null.
  return (new Date(createdAt).toJSON() as string | null)?.slice(0, 19).replace('T', ' ') ?? 'undated';
}

/** Whose figures these are, for a chart or a file that is seen away from the page. */
export function sourceOf(report: Report, sections: Section[]): string {
  const rows = sections.find(({ id }) => id === 'environment')?.rows.slice(0, 2) ?? [];
  return [...rows.map(([, value]) => value), `${stampOf(report)} UTC`, `Ridgepoint ${report.version}`].join(
    ' · ',
  );
}
