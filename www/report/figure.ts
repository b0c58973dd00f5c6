// A chart on the page: its card, its legend, and the frame that keeps it at the card's width.

import { plot, type Chart, type Drawing, type KeyedChart } from '#charts';
import { h } from '../dom.js';
import { download } from './download.js';
import { creditAround, type Block } from './pane.js';
import { button, card } from '../widgets.js';

/** Below this the margins leave nothing to draw in. A hidden chart has no width at all. */
const LEAST_WIDTH = 120;

/** Draws at the size that the style sheet gives it, and again when that changes, so text is never scaled. */
function frameOf(drawing: Drawing, className: string, ariaLabel: string): HTMLElement {
  const frame = h('div', { className: `chart ${className}`, role: 'img', ariaLabel });
  let size = '';
  const observer = new ResizeObserver(() => {
    const { clientWidth: width, clientHeight: height } = frame;
    if (width < LEAST_WIDTH || size === `${width}×${height}`) return;
    size = `${width}×${height}`;
    frame.replaceChildren(plot(drawing, width, height));
  });
  // An observer is collected with the element that it watches.
  observer.observe(frame);
  return frame;
}

function saveButton(chart: Chart): HTMLElement {
  const save = async () => {
    const credit = creditAround(element);
    const { picture } = await import('#pictures');
    download(
      `${chart.title.toLowerCase().replace(/\W+/g, '-')}.svg`,
      picture([chart], { ...credit, source: chart.source ?? credit.source }),
    );
  };
  const failed = () => (element.textContent = 'SVG failed');
  const element = button('SVG', () => void save().catch(failed), 'quiet corner');
  element.ariaLabel = `Save as SVG: ${chart.title}`;
  return element;
}

function figure(chart: Chart): HTMLElement {
  const { title, sentence, legend, drawing, className = '' } = chart;
  const frame = frameOf(drawing, className, `${title}. The tables on this page hold its figures.`);
  const entries = legend.map(([swatch, text]) =>
    h('li', {}, h('span', { className: `swatch ${swatch}` }), text),
  );
  return card(title, sentence, saveButton(chart), frame, h('ul', { className: 'legend' }, ...entries));
}

export function chartBlock(keyed: KeyedChart): Block & KeyedChart {
  return { ...keyed, render: () => figure(keyed.chart()) };
}

/** Keeps the place of a chart whose measurements are still to come. */
export function awaited(key: string, title: string): Block {
  const render = () =>
    card(title, '', h('p', { className: 'awaited' }, 'Waiting for the first measurements'));
  return { key, state: null, render, conditions: [] };
}
