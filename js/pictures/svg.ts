// Charts as SVG text. They are drawn in a document of their own, so a page, a worker and Node give the same file.

import { DOMParser } from 'linkedom/worker';
import { estimatedWidth } from '../charts/labels.js';
import { COLOR, plot, type Chart, type LegendEntry } from '../charts/plot.js';
import type { Credit } from '../display/sections.js';
import theme from '../styles/theme.css' with { type: 'text' };
import { Markup, markup, writable } from './markup.js';

const NAMESPACE = 'http://www.w3.org/2000/svg';
/** The widths of labels are estimated for these. */
const FONTS = 'Helvetica, Arial, Liberation Sans, sans-serif';
const WIDTH = 1040;
const HEIGHTS = { usual: 460, short: 320 };
const MARGIN = 24;
const LINE = 20;

/** The chart alone, in the theme's variables. */
export function drawn({ drawing, className }: Chart): { svg: Markup; height: number } {
  const document = new DOMParser().parseFromString(`<svg xmlns="${NAMESPACE}"/>`, 'image/svg+xml');
  const height = className === 'short' ? HEIGHTS.short : HEIGHTS.usual;
  const chart = plot(drawing, WIDTH, height, document as unknown as Document);
  const attributes = { 'font-family': FONTS, 'font-size': '12', overflow: 'visible', color: COLOR.ink };
  for (const [name, value] of Object.entries(attributes)) chart.setAttribute(name, value);
  return { svg: new Markup(writable(chart.toString())), height };
}

/** The swatches of a comparison, in the usual classes. */
const ALIASES: Record<string, string> = {
  'circle base': 'circle hollow blue',
  'rule base': 'rule blue',
  'rule head': 'rule dashed orange',
};

/** The shapes of styles/charts.css, about the origin. */
function swatch(classes: string): Markup {
  const has = (name: string) => (ALIASES[classes] ?? classes).split(' ').includes(name);
  const named = Object.entries(COLOR).find(([name]) => has(name))?.[1];
  const fill = named ?? COLOR.muted;
  if (has('frame')) {
    const line = has('dashed') ? markup`stroke-dasharray="4 3"` : markup`stroke-width="2"`;
    return markup`<path d="M-8,-6h16v12h-16z" fill="none" stroke="${COLOR.ink}" ${line}/>`;
  }
  if (has('dashed')) return markup`<path d="M-10,0H10" stroke="${fill}" stroke-dasharray="4 3"/>`;
  if (has('rule')) return markup`<path d="M-10,0H10" stroke="${named ?? COLOR.ink}" stroke-width="2"/>`;
  if (has('ring')) return markup`<circle r="7" fill="none" stroke="${COLOR.ink}" stroke-width="1.5"/>`;
  if (has('area')) return markup`<path d="M-8,-6h16v12h-16z" fill="${COLOR.green}" fill-opacity="0.16"/>`;
  if (has('hollow')) return markup`<circle r="4" fill="none" stroke="${fill}" stroke-width="1.5"/>`;
  if (has('circle')) return markup`<circle r="4.5" fill="${fill}"/>`;
  return markup`<path d="${has('diamond') ? 'M0,-6 6,0 0,6 -6,0z' : 'M-4,-4h8v8h-8z'}" fill="${fill}"/>`;
}

function legendAt(entries: LegendEntry[], y: number): Markup[] {
  const widths = entries.map(([, text]) => estimatedWidth(text) + 44);
  let x = (WIDTH - widths.reduce((sum, width) => sum + width, 0)) / 2;
  return entries.map(([classes, text], index) => {
    const left = x;
    x += widths[index] ?? 0;
    return markup`<g transform="translate(${left + 10},${y})">${swatch(classes)}<text x="16" dy="0.35em">${text}</text></g>`;
  });
}

/** SVG does not wrap text. */
function wrapped(text: string): string[] {
  const lines: string[] = [];
  for (const word of text.split(' ')) {
    const joined = `${lines.at(-1)} ${word}`;
    if (lines.length > 0 && estimatedWidth(joined) <= WIDTH) lines[lines.length - 1] = joined;
    else lines.push(word);
  }
  return lines;
}

/** Few programs besides browsers know CSS variables, so each takes its first value, which is the light theme's. */
function inLightTheme(svg: string): string {
  const valueOf = (name: string) => new RegExp(`${name}: (#[\\da-f]+);`).exec(theme)?.[1];
  return svg.replace(/="var\((--[\w-]+)\)"/g, (_, name: string) => `="${valueOf(name) ?? 'none'}"`);
}

/** One picture of `charts`, one under another, each with its title, conditions, sentence and legend. */
export function picture(charts: Chart[], { source, conditions }: Credit): string {
  let y = 0;
  const down = (step: number) => (y += step);
  const prose = (text: string) => wrapped(text).map((line) => markup`<text y="${down(LINE)}">${line}</text>`);
  const marks = conditions.map(({ label }) => label).join(' · ');
  const parts = charts.map((chart) => {
    const { svg, height } = drawn(chart);
    return [
      markup`<text y="${down(MARGIN + LINE)}" font-size="16" font-weight="600" fill="${COLOR.ink}">${chart.title}</text>`,
      marks !== '' &&
        markup`<g class="conditions" font-weight="600" fill="var(--warning)">${prose(marks)}</g>`,
      prose(chart.sentence),
      markup`<g transform="translate(0,${down(LINE / 2)})">${svg}</g>`,
      legendAt(chart.legend, down(height + LINE)),
    ];
  });
  down(LINE / 2);
  const credit = prose(source);
  const [width, height] = [WIDTH + 2 * MARGIN, down(MARGIN)];
  const whole = markup`<svg xmlns="${NAMESPACE}" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="${FONTS}" font-size="12">
<title>${charts.map(({ title }) => title).join(', ')}</title>
<rect width="100%" height="100%" fill="${COLOR.surface}"/>
<g transform="translate(${MARGIN})" fill="${COLOR.muted}">${parts}${credit}</g>
</svg>
`;
  return inLightTheme(whole.text);
}
