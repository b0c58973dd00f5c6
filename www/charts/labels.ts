// A Plot mark that draws labels where they fit. Plot's own text mark does not keep them apart.

import type { RenderFunction } from '@observablehq/plot';
import { shape, type Point } from './geometry.js';
import { placeLabels, type Anchor, type Place, type Wanted } from './placement.js';

/** Points are in the chart's own units. `prefer` is how far along its line a label would like to be, from 0 to 1. */
export type Label = Anchor & { text: string; color: string; strong?: boolean };

/** Keeps neighbouring labels from reading as one. */
const PADDING = 5;

function svg(
  tag: string,
  attributes: Record<string, string | number>,
  ...children: (Node | string)[]
): SVGElement {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

const weightOf = (label: Label) => (label.strong ? 600 : 400);

function draw(label: Label, { centre, angle, leader }: Place): SVGElement[] {
  const transform = `translate(${centre.join()}) rotate(${(angle * 180) / Math.PI})`;
  const text = svg(
    'text',
    { transform, dy: '0.35em', fill: label.color, 'font-weight': weightOf(label) },
    label.text,
  );
  return leader ? [svg('path', { d: `M${leader.join('L')}`, stroke: label.color }), text] : [text];
}

/** `dots` and `lines` are what the labels must keep clear of. */
export function labelMark(labels: Label[], dots: Point[], lines: (readonly Point[])[]): RenderFunction {
  return (_index, { x, y }, _values, { width, height, marginLeft, marginRight, marginTop, marginBottom }) => {
    const pixel = ([dataX, dataY]: Point): Point => [x?.(dataX) as number, y?.(dataY) as number];
    const ruler = new OffscreenCanvas(1, 1).getContext('2d');
    const { fontFamily } = getComputedStyle(document.body);
    const wanted = labels.map((label): Wanted => {
      if (ruler) ruler.font = `${weightOf(label)} 12px ${fontFamily}`;
      const width = (ruler?.measureText(label.text).width ?? Infinity) + PADDING;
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
    const drawn = labels.flatMap((label, index) => (places[index] ? draw(label, places[index]) : []));
    return svg('g', { class: 'labels', 'text-anchor': 'middle' }, ...drawn);
  };
}
