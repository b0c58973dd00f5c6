// The form that says what to measure.

import { formatNames, type Dimensions, type QuantOptions } from 'ridgepoint';
import { h } from '../../dom.js';
import type { Host } from '../../shell/view.js';
import { button, chip, field, form, group } from '../../widgets.js';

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

function shapePart(): FormPart<Dimensions | undefined> {
  const size = (name: string, placeholder = 'auto') =>
    h('input', { type: 'number', name, min: '1', placeholder });
  const [m, n, k] = [size('m'), size('n', '1'), size('k')];
  const element = group(
    'Shape',
    h('div', { className: 'fields' }, field('M, rows', m), field('N, batch', n), field('K, input length', k)),
    hint('Leave empty for a shape that suits this device, or your tensor’s own. N is 1 for decoding.'),
  );
  const given = (input: HTMLInputElement) => input.value !== '' || input.validity.badInput;
  const read = (): Dimensions | undefined => {
    if (![m, n, k].some(given)) return undefined;
    const shape = [m.valueAsNumber, given(n) ? n.valueAsNumber : 1, k.valueAsNumber] as const;
    if (shape.some(Number.isNaN)) throw new Error('Give M and K as numbers, or leave the whole shape empty.');
    return shape;
  };
  return { element, read };
}

function weightsPart(): FormPart<QuantOptions['weights']> {
  const picker = h('input', { type: 'file', name: 'weights', accept: '.gguf,.safetensors' });
  const tensor = h('input', { name: 'tensor', placeholder: 'blk.0.ffn_down.weight', spellcheck: false });
  const refresh = () => (tensor.disabled = remove.hidden = !picker.files?.length);
  const remove = button('Remove', () => ((picker.value = ''), refresh()), 'quiet');
  picker.onchange = refresh;
  refresh();
  const element = group(
    'Your own weights (optional)',
    h(
      'div',
      { className: 'fields' },
      field('GGUF or safetensors file', picker),
      field('Tensor', tensor),
      remove,
    ),
    hint('Without a file, error is taken on seeded weights with a real model’s tails.'),
  );
  const read = () => {
    const file = picker.files?.[0];
    return file && { file, tensor: tensor.value.trim() || undefined };
  };
  return { element, read };
}

export function controls(host: Host, errorBudget: () => number | undefined): HTMLElement {
  const [formats, shape, weights] = [formatsPart(host), shapePart(), weightsPart()];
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
