// A Plot mark that draws labels where they fit. Plot's own text mark does not keep them apart.

import type { RenderFunction } from '@observablehq/plot';
import { shape, type Point } from './geometry.js';
import { placeLabels, type Anchor, type LabelPlace, type LabelRequest } from './placement.js';

/** Points are in the chart's own units. `prefer` is how far along its line a label would like to be, from 0 to 1. */
export type Label = Anchor & { text: string; color: string; strong?: boolean };

/** Keeps neighbouring labels from reading as one. */
const PADDING = 5;

/** The halo keeps a label legible where it must cross a line. */
const HALO = {
  stroke: 'var(--surface)',
  'stroke-width': 3,
  'stroke-linejoin': 'round',
  'stroke-opacity': 0.85,
  'paint-order': 'stroke',
};
/** Widths of narrow, wide, capital and other characters in 12 px bold Helvetica, rounded up. */
const CHARACTER_WIDTHS: [RegExp, number][] = [
  [/[ .,:;/()ijlftrI-]/, 4.2],
  [/[mwMW%@]|[^\0-\u2fff]/u, 12],
  [/[A-Z]/, 9],
];
const OTHER_WIDTH = 7;

/** For a file, whose reader's fonts cannot be measured. */
export function estimatedWidth(text: string): number {
  const widthOf = (char: string) => CHARACTER_WIDTHS.find(([kind]) => kind.test(char))?.[1] ?? OTHER_WIDTH;
  return [...text].reduce((sum, char) => sum + widthOf(char), 0);
}

const weightOf = (label: Label) => (label.strong ? 600 : 400);

function widthIn(owner: Document): (label: Label) => number {
  if (owner !== globalThis.document) return ({ text }) => estimatedWidth(text);
  const ruler = new OffscreenCanvas(1, 1).getContext('2d');
  const { fontFamily } = getComputedStyle(owner.body);
  return (label) => {
    if (ruler) ruler.font = `${weightOf(label)} 12px ${fontFamily}`;
    return ruler?.measureText(label.text).width ?? Infinity;
  };
}

function svg(
  owner: Document,
  tag: string,
  attributes: Record<string, string | number>,
  ...children: (Node | string)[]
): SVGElement {
  const element = owner.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

function draw(owner: Document, label: Label, { centre, angle, leader }: LabelPlace): SVGElement[] {
  const transform = `translate(${centre.join()}) rotate(${(angle * 180) / Math.PI})`;
  const type = { transform, dy: '0.35em', fill: label.color, 'font-weight': weightOf(label), ...HALO };
  const text = svg(owner, 'text', type, label.text);
  if (!leader) return [text];
  const line = {
    d: `M${leader.join('L')}`,
    stroke: label.color,
    'stroke-width': 0.75,
    'stroke-opacity': 0.7,
  };
  return [svg(owner, 'path', line), text];
}

/** `dots` and `lines` are what the labels must keep clear of. */
export function labelMark(labels: Label[], dots: Point[], lines: (readonly Point[])[]): RenderFunction {
  return (_index, { x, y }, _values, dimensions, { document: owner }) => {
    const { width, height, marginLeft, marginRight, marginTop, marginBottom } = dimensions;
    const pixel = ([dataX, dataY]: Point): Point => [x?.(dataX) as number, y?.(dataY) as number];
    const widthOf = widthIn(owner);
    const wanted = labels.map((label): LabelRequest => {
      const width = widthOf(label) + PADDING;
      if ('at' in label) return { width, at: pixel(label.at) };
      return { width, prefer: label.prefer, along: [pixel(label.along[0]), pixel(label.along[1])] };
    });
    const segments = (line: readonly Point[]) =>
      line.slice(1).map((end, index) => shape(pixel(line[index] ?? end), pixel(end)));
    const places = placeLabels(wanted, {
      frame: shape([marginLeft, marginTop], [width - marginRight, height - marginBottom]),
      dots: dots.map(pixel),
      lines: lines.flatMap(segments),
    });
    const drawn = labels.flatMap((label, index) => (places[index] ? draw(owner, label, places[index]) : []));
    return svg(owner, 'g', { class: 'labels', 'text-anchor': 'middle' }, ...drawn);
  };
}
