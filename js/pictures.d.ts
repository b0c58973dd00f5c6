// dist/pictures.js: the page's charts as text, built from www/export/pictures.ts. It is large, and loaded on demand.

import type { Report, Section } from './generated/types.js';

/** Undefined for a report that has no chart. */
export function toSvg(report: Report, sections: Section[]): string | undefined;
export function toHtml(report: Report, sections: Section[]): string;
