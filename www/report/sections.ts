// The package's sections as blocks. Their cells are shown as they come.

import type { Section } from 'ridgepoint';
import { cellClass, namePieces, tableClass } from '#display';
import { h } from '../dom.js';
import { card, prose } from '../widgets.js';
import type { Block } from './pane.js';

function basisTag(basis: string | null | undefined): HTMLElement | undefined {
  return basis ? h('span', { className: 'basis' }, basis) : undefined;
}

/** A table that scrolls sideways where it is too wide, and words that say so while it is. */
function scrolling(title: string, grid: HTMLElement): HTMLElement[] {
  const hint = h('p', { className: 'scroll-hint', hidden: true }, 'Scroll sideways for more columns →');
  // The keyboard must be able to reach it, to scroll it.
  const scroller = h('div', { className: 'scroller', tabIndex: 0, role: 'group', ariaLabel: title }, grid);
  // Showing the hint changes the layout, which must not happen while the observer is being told of it.
  const check = () => (hint.hidden = scroller.scrollWidth <= scroller.clientWidth + 1);
  new ResizeObserver(() => requestAnimationFrame(check)).observe(scroller);
  return [hint, scroller];
}

export function table(section: Section, half = false): Block {
  const { id, title, note, columns, rows } = section;
  const cell = (text: string, index: number) =>
    index === 0
      ? h(
          'th',
          { scope: 'row', className: cellClass(columns[0]) },
          ...namePieces(text).flatMap((piece) => [piece, h('wbr')]),
        )
      : h('td', { className: cellClass(columns[index], text) }, text);
  const render = () => {
    const heads = columns.map((column) =>
      h('th', { scope: 'col', className: cellClass(column) }, column.title, ' ', basisTag(column.basis)),
    );
    const body = h('tbody', {}, ...rows.map((row) => h('tr', {}, ...row.map(cell))));
    const head = columns.some((column) => column.title) && h('thead', {}, h('tr', {}, ...heads));
    const grid = h('table', { className: tableClass(section) }, head, body);
    return card(title, note, ...scrolling(title, grid));
  };
  return { key: id, state: section, render, half, conditions: section.conditions };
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
    const list = h('ul', {}, ...section.rows.map(([, message]) => h('li', {}, ...prose(message ?? ''))));
    return h('section', { className: 'card warnings' }, h('h3', {}, section.title), list);
  };
  return { key: section.id, state: section, render, conditions: [] };
}
