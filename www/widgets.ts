// The pieces that every view is made of.

import { h, type Child } from './dom.js';

export type Tone = 'info' | 'warning' | 'error';

export function notice(tone: Tone, title: string, ...body: Child[]): HTMLElement {
  return h('div', { className: `notice ${tone}` }, h('strong', {}, title), ' ', ...body);
}

/** A message from the package, with its names in backticks set as code. */
export function prose(text: string): Child[] {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 === 1 ? h('code', {}, part) : part));
}

export function card(title: string, note: string, ...body: Child[]): HTMLElement {
  const lead = note && h('p', { className: 'note' }, note);
  return h('section', { className: 'card' }, h('h3', {}, title), lead, ...body);
}

export function button(label: string, onclick: () => void, className = ''): HTMLButtonElement {
  return h('button', { type: 'button', className, onclick }, label);
}

/** A button that may appear under the pointer in the middle of a double click, and ignores the second click. */
export function singleClickButton(label: string, act: () => void, className = ''): HTMLButtonElement {
  const onclick = ({ detail }: MouseEvent) => detail <= 1 && act();
  return h('button', { type: 'button', className, onclick: (event) => void onclick(event) }, label);
}

/** A link to the page of the manual that is made from `docs/NAME.md`. It opens in a new tab, so a result stays on show. */
export function manualLink(name: string, label: string): HTMLElement {
  return h('a', { className: 'manual-link', href: `manual/${name}.html`, target: '_blank' }, label);
}

export function field(label: string, input: HTMLElement): HTMLElement {
  return h('label', { className: 'field' }, h('span', {}, label), input);
}

export function group(legend: string, ...body: Child[]): HTMLElement {
  return h('fieldset', {}, h('legend', {}, legend), ...body);
}

/** A checkbox or radio button with its label. */
export function chip(input: HTMLInputElement, ...label: Child[]): HTMLElement {
  return h('label', { className: 'chip' }, input, ...label);
}

/** The package checks the values, and its messages say what would work, so the browser's checks are off. */
export function form(submit: () => void, ...body: Child[]): HTMLFormElement {
  const onsubmit = (event: Event) => {
    event.preventDefault();
    submit();
  };
  return h('form', { className: 'controls', noValidate: true, onsubmit }, ...body);
}
