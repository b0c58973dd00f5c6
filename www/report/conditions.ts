// A report's conditions on the page. The package decides which hold, and these only draw them.

import type { Condition } from 'ridgepoint';
import { h } from '../dom.js';
import { notice } from '../widgets.js';

/** Puts the conditions' labels under a card's heading. Anything that is not a card is left as it is. */
export function marked(element: HTMLElement, conditions: Condition[]): HTMLElement {
  const marks = conditions.map(({ kind, label, message }) =>
    h('li', { className: `badge ${kind}`, title: message }, label),
  );
  if (marks.length > 0 && element.matches('.card'))
    element.querySelector(':scope > h3')?.after(h('ul', { className: 'conditions' }, ...marks));
  return element;
}

/** Each condition with what it means, for the header of a report. */
export function explained(conditions: Condition[]): HTMLElement[] {
  return conditions.map(({ kind, label, message }) =>
    kind === 'software-adapter'
      ? notice('error', `${label}.`, message)
      : h('p', { className: 'condition' }, h('span', { className: `badge ${kind}` }, label), ' ', message),
  );
}
