// What the page, the charts and the exports all read from a report's sections.

import type { Report, Section } from '../generated/types.js';

/** The cell that stands in place of the time of a kernel whose output was wrong. */
const WRONG = 'WRONG';

export function cellClass(column: Section['columns'][number] | undefined, text = ''): string {
  return text === WRONG ? 'numeric wrong' : column?.numeric ? 'numeric' : '';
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
