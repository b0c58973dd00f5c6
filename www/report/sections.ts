// The package's sections as blocks. Their cells are shown as they come.

import type { Section } from 'ridgepoint';
import { h } from '../dom.js';
import { card } from '../widgets.js';
import type { Block } from './pane.js';

/** The cell that stands in place of the time of a kernel whose output was wrong. */
const WRONG = 'WRONG';

function basisTag(basis: string | null | undefined): HTMLElement | undefined {
  return basis ? h('span', { className: 'basis' }, basis) : undefined;
}

export function table(section: Section, half = false): Block {
  const { id, title, note, columns, rows } = section;
  const classOf = (index: number) => (columns[index]?.numeric ? 'numeric' : '');
  const cell = (text: string, index: number) =>
    index === 0
      ? h('th', { scope: 'row' }, text)
      : h('td', { className: text === WRONG ? 'numeric wrong' : classOf(index) }, text);
  const render = () => {
    const heads = columns.map((column, index) =>
      h('th', { scope: 'col', className: classOf(index) }, column.title, ' ', basisTag(column.basis)),
    );
    const body = h('tbody', {}, ...rows.map((row) => h('tr', {}, ...row.map(cell))));
    const className = columns.some((column) => column.numeric) ? 'figures' : '';
    const grid = h('table', { className }, h('thead', {}, h('tr', {}, ...heads)), body);
    // It scrolls sideways on a phone, so the keyboard must be able to reach it.
    return card(
      title,
      note,
      h('div', { className: 'scroller', tabIndex: 0, role: 'region', ariaLabel: title }, grid),
    );
  };
  return { key: id, state: section, render, half };
}

/** Rows of a name, a figure with its unit, and a basis, as large tiles. With no rows yet it keeps their place. */
export function tiles(section: Section | undefined): Block {
  const tile = ([name, value = '', basis]: string[]) => {
    const [figure, ...unit] = value.split(' ');
    return h(
      'div',
      {},
      h('dt', {}, name),
      h('dd', {}, h('span', { className: 'figure' }, figure), ' ', unit.join(' '), ' ', basisTag(basis)),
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
