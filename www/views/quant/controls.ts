// The form that says what to measure.

import { formatNames, type Dimensions } from 'ridgepoint';
import { h } from '../../dom.js';
import type { Host } from '../../shell/view.js';
import { button, chip, field, form, group } from '../../widgets.js';
import { WeightsChoice } from './weights.js';

/** A part of the form, and how to read it. */
interface FormPart<T> {
  element: HTMLElement;
  read(): T;
}

const hint = (text: string) => h('p', { className: 'hint' }, text);

function formatsPart(host: Host): FormPart<string[] | undefined> {
  let boxes: HTMLInputElement[] = [];
  const chips = h('div', { className: 'chips formats' });
  const setAll = (checked: boolean) => () => boxes.forEach((box) => (box.checked = checked));
  formatNames().then(
    (names) => {
      boxes = names.map((value) => h('input', { type: 'checkbox', name: 'format', value, checked: true }));
      chips.append(
        ...boxes.map((box) => chip(box, box.value)),
        button('All', setAll(true), 'quiet'),
        button('None', setAll(false), 'quiet'),
      );
    },
    (thrown: unknown) => host.fail('The formats could not be listed.', thrown),
  );
  const read = () => {
    if (boxes.length === 0) return undefined;
    const chosen = boxes.filter((box) => box.checked).map((box) => box.value);
    if (chosen.length === 0) throw new Error('Choose at least one format.');
    return chosen;
  };
  return { element: group('Formats', chips), read };
}

/** The sides of a shape, each with the most that the package takes. */
const SIDES = [
  { name: 'm', label: 'M, rows', most: 2 ** 20, placeholder: 'auto' },
  { name: 'n', label: 'N, batch', most: 4096, placeholder: '1' },
  { name: 'k', label: 'K, input length', most: 2 ** 20, placeholder: 'auto' },
];

function shapePart(): FormPart<Dimensions | undefined> {
  const sides = SIDES.map(({ name, label, most, placeholder }) => {
    const input = h('input', { type: 'number', name, min: '1', max: String(most), placeholder });
    input.oninput = () => (input.ariaInvalid = null);
    return { input, label, most };
  });
  const element = group(
    'Shape',
    h('div', { className: 'fields' }, ...sides.map(({ label, input }) => field(label, input))),
    hint('Leave empty for a shape that suits this device, or your tensor’s own. N is 1 for decoding.'),
  );
  const read = (): Dimensions | undefined => {
    for (const { input } of sides) input.ariaInvalid = null;
    if (sides.every(({ input }) => input.value === '' && !input.validity.badInput)) return undefined;
    const [m = 1, n = 1, k = 1] = sides.map(({ input, label, most }) => {
      if (input.validity.valid && input.value !== '') return input.valueAsNumber;
      if (input.validity.valid && input.name === 'n') return 1;
      input.ariaInvalid = 'true';
      input.focus();
      const other = input.validity.valid ? ' Give it one, or leave the whole shape empty.' : '';
      throw new Error(`“${label}” takes a whole number from 1 to ${most}.${other}`);
    });
    return [m, n, k];
  };
  return { element, read };
}

export function controls(host: Host, errorBudget: () => number | undefined): HTMLElement {
  const [formats, shape, weights] = [formatsPart(host), shapePart(), new WeightsChoice(host)];
  const submit = () => {
    try {
      const options = { formats: formats.read(), dimensions: shape.read(), weights: weights.read() };
      host.measure({ method: 'profileQuant', args: [{ ...options, errorBudget: errorBudget() }] });
    } catch (thrown) {
      host.fail('The run could not start.', thrown);
    }
  };
  formats.element.classList.add('whole-row');
  const action = h('div', { className: 'whole-row' }, host.measureButton('Measure formats'));
  const element = form(submit, formats.element, shape.element, weights.element, action);
  element.classList.add('card', 'panel');
  return element;
}
