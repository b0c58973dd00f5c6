// Tells the visitor of a run that never ended, and of the smaller memory budget that they chose after it.

import { h } from '../dom.js';
import { chooseBudget, chosenBudget, unfinishedRun } from '../gpu/memory.js';
import { button, notice } from '../widgets.js';

/** Each view has a copy of the notice. */
const copies: HTMLElement[] = [];

const mebibytes = (bytes: number) => `${Math.round(bytes / 2 ** 20)} MiB`;
const choice = (words: string, bytes: number | undefined) =>
  button(words, () => (chooseBudget(bytes), refresh()));

async function current(): Promise<HTMLElement[]> {
  const [unfinished, chosen] = [await unfinishedRun(), chosenBudget()];
  if (unfinished) {
    const { bytes, smaller } = unfinished;
    const text = `It was allowed ${mebibytes(bytes)} of GPU memory, and a browser may close a page that takes too much. `;
    const offer = smaller < bytes && choice(`Allow only ${mebibytes(smaller)}`, smaller);
    return [notice('warning', 'The last run never ended.', text, offer, ' ', choice('Dismiss', chosen))];
  }
  if (chosen === undefined) return [];
  return [
    notice(
      'info',
      `Runs are allowed ${mebibytes(chosen)} of GPU memory.`,
      choice('Use the default', undefined),
    ),
  ];
}

function refresh(): void {
  copies.forEach(fill);
}

function fill(copy: HTMLElement): void {
  void current().then((notices) => {
    copy.replaceChildren(...notices);
    copy.hidden = notices.length === 0;
  });
}

export function memoryNotice(): HTMLElement {
  const copy = h('div', { className: 'memory-notice', hidden: true });
  copies.push(copy);
  fill(copy);
  return copy;
}
