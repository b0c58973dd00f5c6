// A report as one HTML file, in the page's own styles. It has no script and fetches nothing.

import type { Condition, Section } from '../generated/types.js';
import type { Chart } from '../charts/plot.js';
import { cellClass, namePieces, tableClass, type Credit } from '../display/sections.js';
import charts from '../styles/charts.css' with { type: 'text' };
import cards from '../styles/cards.css' with { type: 'text' };
import layout from '../styles/layout.css' with { type: 'text' };
import theme from '../styles/theme.css' with { type: 'text' };
import { Markup, markup } from './markup.js';
import { drawn } from './svg.js';

/** With no script to draw a chart again, it is scaled, and scrolls where its text would get too small. */
const OWN_STYLES = `
main { display: grid; grid-template-columns: minmax(0, 1fr); gap: 16px; padding-block: 28px; }
.scroller > svg { display: block; width: 100%; min-width: 820px; height: auto; }`;
const STYLES = new Markup([theme, layout, cards, charts, OWN_STYLES].join(''));

function card(title: string, note: string, conditions: Condition[], body: Markup, after?: Markup): Markup {
  const marks = conditions.map(({ kind, label }) => markup`<li class="badge ${kind}">${label}</li>`);
  return markup`<section class="card"><h2>${title}</h2>${marks.length > 0 && markup`<ul class="conditions">${marks}</ul>`}<p class="note">${note}</p>
<div class="scroller" tabindex="0" role="group" aria-label="${title}">${body}</div>${after}</section>\n`;
}

function figure(chart: Chart, conditions: Condition[]): Markup {
  const entries = chart.legend.map(
    ([swatch, text]) => markup`<li><span class="swatch ${swatch}"></span>${text}</li>`,
  );
  const legend = markup`<ul class="legend">${entries}</ul>`;
  return card(chart.title, chart.sentence, conditions, drawn(chart).svg, legend);
}

function table(section: Section): Markup {
  const { title, note, columns, rows, conditions } = section;
  const heads = columns.map(
    (column) =>
      markup`<th scope="col" class="${cellClass(column)}">${column.title} <span class="basis">${column.basis}</span></th>`,
  );
  const cell = (text: string, index: number) =>
    index === 0
      ? markup`<th scope="row" class="${cellClass(columns[0])}">${namePieces(text).map((piece) => markup`${piece}<wbr>`)}</th>`
      : markup`<td class="${cellClass(columns[index], text)}">${text}</td>`;
  const head = columns.some((column) => column.title) && markup`<thead><tr>${heads}</tr></thead>`;
  const body = rows.map((row) => markup`<tr>${row.map(cell)}</tr>\n`);
  const grid = markup`<table class="${tableClass(section)}">${head}<tbody>${body}</tbody></table>`;
  return card(title, note, conditions, grid);
}

export function page(kind: string, { source, conditions }: Credit, parts: (Section | Chart)[]): string {
  return markup`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${source}</title>
<style>${STYLES}</style>
<main>
<header><h1>Ridgepoint ${kind} report</h1><p class="lede">${source}</p></header>
${parts.map((part) => ('drawing' in part ? figure(part, conditions) : table(part)))}
</main>
</html>
`.text;
}
