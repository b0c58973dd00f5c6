// A table that can have thousands of rows: it sorts by any column, filters by text, and shows all on request.

import type { Section } from 'ridgepoint';
import { h } from '../../dom.js';
import type { Block } from '../../report/pane.js';
import { table } from '../../report/sections.js';
import { button } from '../../widgets.js';

/** About a screenful. Sorting and filtering always cover every row. */
const ROWS_AT_FIRST = 25;
/** A shorter table is taken in at a glance, and needs no filter. */
const FEWEST_TO_FILTER = 8;
/** The units that the package prints, as multiples of the smallest of their kind. */
const UNITS = new Map([
  ...['ns', 'µs', 'ms', 's'].map((unit, power) => [unit, 1000 ** power] as const),
  ...['B', 'KiB', 'MiB', 'GiB', 'TiB'].map((unit, power) => [unit, 1024 ** power] as const),
]);

/** What a cell of figures sorts by. A grid such as `8 × 4 × 1` counts as its product, and a dash as least. */
function amountOf(cell: string): number {
  if (cell.includes('×')) return cell.split('×').reduce((product, side) => product * parseFloat(side), 1);
  const [, digits, unit = ''] = /(-?\d[\d.]*(?:e-?\d+)?) ?(\S*)/.exec(cell) ?? [];
  return digits === undefined ? -Number.MAX_VALUE : Number(digits) * (UNITS.get(unit) ?? 1);
}

/** A last column of the page's own, such as buttons. */
export interface AddedColumn {
  title: string;
  cell(row: string[]): HTMLElement;
}

export function longTable(section: Section, added?: AddedColumn): Block {
  const render = () => {
    const card = table(section).render();
    const grid = card.querySelector('table') as HTMLTableElement;
    const body = grid.tBodies[0] as HTMLTableSectionElement;
    const heads = [...grid.querySelectorAll<HTMLElement>('thead th')];
    const rows = [...body.rows].map((element, index) => ({ element, cells: section.rows[index] ?? [] }));
    if (added) {
      heads.at(-1)?.after(h('th', { scope: 'col' }, added.title));
      rows.forEach(({ element, cells }) => element.append(added.cell(cells)));
    }

    let limit = ROWS_AT_FIRST;
    const count = h('span', { role: 'status' });
    const filter = h('input', {
      type: 'search',
      placeholder: 'Filter',
      ariaLabel: `Filter ${section.title}`,
    });
    const showAll = button('Show all', () => ((limit = Infinity), refresh(), filter.focus()), 'quiet');
    showAll.ariaLabel = `Show all: ${section.title}`;
    filter.oninput = refresh;

    function refresh(): void {
      const wanted = filter.value.trim().toLowerCase();
      const matching = rows.filter(({ cells }) => cells.some((cell) => cell.toLowerCase().includes(wanted)));
      body.replaceChildren(...matching.slice(0, limit).map(({ element }) => element));
      count.textContent = `${body.rows.length} of ${rows.length} rows`;
      showAll.hidden = matching.length <= limit;
    }

    /** The first press puts the largest figure first, or words in the order of the alphabet. The next reverses it. */
    function sortBy(column: number, head: HTMLElement): void {
      const numeric = section.columns[column]?.numeric;
      const descending = head.ariaSort ? head.ariaSort === 'ascending' : numeric;
      const order = (a = '', b = '') =>
        numeric ? amountOf(a) - amountOf(b) : a.localeCompare(b, undefined, { numeric: true });
      rows.sort((a, b) => (descending ? -1 : 1) * order(a.cells[column], b.cells[column]));
      heads.forEach((each) => (each.ariaSort = null));
      head.ariaSort = descending ? 'descending' : 'ascending';
      refresh();
    }

    heads.forEach((head, column) => {
      const title = section.columns[column]?.title ?? '';
      const sorter = button(title, () => sortBy(column, head), 'capture-sort');
      sorter.ariaLabel = `${title}: sort ${section.title}`;
      if (rows.length > 1) head.firstChild?.replaceWith(sorter);
    });
    if (rows.length >= FEWEST_TO_FILTER)
      grid.parentElement?.before(h('div', { className: 'capture-filter' }, filter, count, showAll));
    refresh();
    return card;
  };
  return { key: section.id, state: section, render, conditions: section.conditions };
}
