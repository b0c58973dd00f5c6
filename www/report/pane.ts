// Draws a report as a column of blocks, and redraws only those that changed.

import { summarize, type Condition, type ExportFormat, type Report, type Section } from 'ridgepoint';
import { sourceOf, type Credit } from '#display';
import { h } from '../dom.js';
import { marked } from './conditions.js';
import { saveReport } from './files.js';
import { identity } from './identity.js';

export type Origin = { kind: 'running' | 'run' | 'example' } | { kind: 'file'; name: string };

export interface Shown {
  report: Report;
  origin: Origin;
}

export interface Block {
  /** Unique in its view, and the same from one drawing to the next. */
  key: string;
  /** Everything that `render` reads, as JSON data. The block is left alone while this stays the same. */
  state: unknown;
  render(): HTMLElement;
  /** Whether it shares a row with the next, on a wide page. */
  half?: boolean;
  /** The conditions to mark it with, if it is a card. The default is the report's. */
  conditions?: Condition[];
  /** Exports to save in place of the report's own, while this block is on show. */
  exports?: Partial<Record<ExportFormat, () => Promise<void>>>;
}

/** What a view shows of a report, under the header that all views share. */
export type Layout = (shown: Shown, sections: Section[]) => Promise<(Block | false | undefined)[]>;

const credits = new WeakMap<Element, Credit>();

/** Whose figures the block around `element` shows, and under which conditions. */
export function creditAround(element: Element): Credit {
  return credits.get(element.closest('.slot') ?? element) ?? { source: '', conditions: [] };
}

export class ReportPane {
  readonly element: HTMLElement;
  /** A block's slot outlives its contents, which gives the browser something to hold the scroll position by. */
  readonly #slots = new Map<string, { element: HTMLElement; state?: string }>();
  /** The report as it was last drawn. */
  report: Report | undefined;
  #exports: Block['exports'];

  constructor(
    readonly layout: Layout,
    readonly placeholder: HTMLElement,
    readonly fail: (title: string, thrown: unknown) => void,
  ) {
    this.element = h('div', { className: 'report' }, placeholder);
  }

  async draw(shown: Shown): Promise<void> {
    const sections = await summarize(shown.report);
    const header = identity(shown, sections, (format) => this.#save(format));
    const blocks = [header, ...(await this.layout(shown, sections))].filter((block) => !!block);
    this.report = shown.report;
    this.#exports = blocks.find((block) => block.exports)?.exports;
    const source = sourceOf(shown.report, sections);
    this.placeholder.remove();
    for (const [key, slot] of this.#slots) {
      if (blocks.some((block) => block.key === key)) continue;
      slot.element.remove();
      this.#slots.delete(key);
    }
    blocks.forEach((block, index) =>
      this.#place(block, index, { source, conditions: block.conditions ?? shown.report.analysis.conditions }),
    );
  }

  #save(format: ExportFormat): void {
    const failed = (thrown: unknown) => this.fail('The report could not be saved.', thrown);
    if (this.report) (this.#exports?.[format]?.() ?? saveReport(this.report, format)).catch(failed);
  }

  #place(block: Block, index: number, credit: Credit): void {
    const slot = this.#slots.get(block.key) ?? { element: h('div', { className: 'slot' }) };
    this.#slots.set(block.key, slot);
    slot.element.dataset.block = block.key;
    slot.element.classList.toggle('half', block.half === true);
    const occupant = this.element.children.item(index);
    if (occupant !== slot.element) this.element.insertBefore(slot.element, occupant);
    credits.set(slot.element, credit);
    const state = JSON.stringify([block.state, credit.conditions]);
    if (state !== slot.state) slot.element.replaceChildren(marked(block.render(), credit.conditions));
    slot.state = state;
  }
}
