// What the page, the charts and the exports all read from a report's sections.

import type { Comparison, Condition, Report, Section } from '../generated/types.js';

export interface SummarizedReport {
  report: Report;
  sections: Section[];
}

export interface SummarizedComparison {
  /** The base, and then the head. */
  sides: readonly [SummarizedReport, SummarizedReport];
  comparison: Comparison;
  sections: Section[];
}

/** What a picture or a file must say of its figures, since it is seen away from the page. */
export interface Credit {
  /** Whose figures these are. */
  source: string;
  conditions: Condition[];
}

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

export function sourceOfBoth({ sides }: SummarizedComparison): string {
  const [base, head] = sides.map(({ report, sections }) => sourceOf(report, sections));
  return `Base: ${base}. Head: ${head}.`;
}

/** A part of a name that is longer than this may also break after an underscore or a dot. */
const LONGEST_UNBROKEN = 14;

/** A name in the pieces between which a line may break, so that none breaks inside a word. */
export function namePieces(name: string): string[] {
  return name
    .split(/(?<=[/,])/)
    .flatMap((piece) => (piece.length > LONGEST_UNBROKEN ? piece.split(/(?<=_|\.(?!\d))/) : piece));
}

/** The classes of a table. Names that cannot be broken small enough must not stay put on a phone. */
export function tableClass({ columns, rows }: Section): string {
  const words = rows.flatMap(([name = '']) => namePieces(name).flatMap((piece) => piece.split(' ')));
  const isWide = words.some((word) => word.length > 1.5 * LONGEST_UNBROKEN);
  return [columns.some(({ numeric }) => numeric) && 'figures', isWide && 'wide-names']
    .filter(Boolean)
    .join(' ');
}
