// The parts of a spec that change most, as a form. Everything else is in its JSON.

import type { KernelSpec } from 'ridgepoint';
import { h } from '../../dom.js';
import { field, group, prose } from '../../widgets.js';
import { BLANK, parseSpec, type KernelText } from './kernel-text.js';
import { overridesOf, paramsOf, usesParam } from './params.js';
import { dispatchPaths, fieldOf, isObject, keysOf, valueAt, type SpecPath } from './paths.js';

export interface SpecFormEvents {
  /** Puts a value at a place in the spec. `undefined` takes it out. */
  changed(path: SpecPath, value: unknown): void;
  choseEntry(entry: string): void;
}

/** A fault in the spec, at a `field` that is written as the package writes it. */
export interface FieldProblem {
  field: string;
  message: string;
}

/** A captured kernel can have thousands of values. Past this many in a group, the JSON is the better place. */
const MOST_FIELDS = 24;
const BINDING_FIELDS = ['length', 'bytes', 'size', 'value'];
const GROUPED_DIGITS = /^\s*\d{1,3}([, ]\d{3})+\s*$/;

function amountOf(text: string): number | string | undefined {
  if (text.trim() === '') return undefined;
  return Number.isFinite(Number(text)) ? Number(text) : text.trim();
}

/** For a field that is in the form only because the spec has its key. */
const amountOrBlank = (text: string) => amountOf(text) ?? BLANK;

function listOf(text: string): unknown[] | undefined {
  const items = text.split(/[\s,]+/).filter(Boolean);
  return items.length > 0 ? items.map(amountOf) : undefined;
}

/** The places of the numbers and strings under `path`. */
function leaves(value: unknown, path: SpecPath): SpecPath[] {
  if (Array.isArray(value))
    return value.slice(0, MOST_FIELDS + 1).flatMap((each, index) => leaves(each, [...path, index]));
  if (isObject(value)) return Object.entries(value).flatMap(([key, each]) => leaves(each, [...path, key]));
  return value === undefined ? [] : [path];
}

/** `x length`, or for a member of a uniform `settings.n`. */
function bindingLabel([, binding, part, ...inner]: SpecPath): string {
  return fieldOf([`${binding}${part === 'value' ? '' : ` ${part}`}`, ...inner]);
}

/** `1. workgroups x` or `2. WG`. Dispatches are counted from 1 here, as in the editors' headings. */
function dispatchLabel([, index, part, key]: SpecPath): string {
  const axis = typeof key === 'number' ? ` ${'xyz'[key] ?? key}` : '';
  return `${Number(index) + 1}. ${part === 'params' ? key : `${part}${axis}`}`;
}

/** Whether one field is the other, or lies inside it. */
const isWithin = (inner: string, outer: string) =>
  inner === outer || inner.startsWith(`${outer}.`) || inner.startsWith(`${outer}[`);

export class SpecForm {
  readonly element = h('div', { className: 'spec-fields' });
  /** The inputs that take an amount, with their places in the spec. */
  #amounts = new Map<HTMLInputElement, SpecPath>();

  /** What the form was last drawn from. It is undefined once the user has typed in it. */
  #drawnState: string | undefined;

  constructor(readonly events: SpecFormEvents) {}

  /** `entries` are the shader's entry points. */
  show({ source, spec }: KernelText, entries: string[]): void {
    // Drawing it again would close a list that the user has just opened.
    const state = JSON.stringify([spec, overridesOf({}, source), entries.length > 1 && entries]);
    if (state === this.#drawnState) return;
    this.#drawnState = state;
    const focused = this.element.querySelector<HTMLInputElement>(':focus');
    this.#amounts = new Map();
    try {
      const parsed = parseSpec(spec);
      this.element.replaceChildren(...this.#groups(parsed, source, entries));
      this.#showProblems(this.problems(parsed));
    } catch (thrown) {
      this.element.replaceChildren(h('p', { className: 'hint problem' }, (thrown as Error).message));
    }
    // The editor is left for a field, and the draft that this starts must not disturb the typing there.
    const same = this.#controls().find(({ name }) => name === focused?.name);
    same?.focus();
    if (focused && same instanceof HTMLInputElement)
      same.setSelectionRange(focused.selectionStart, focused.selectionEnd);
  }

  /** The faults that the form can see for itself, which the package would blame on the fields that use them. */
  problems(spec: KernelSpec): FieldProblem[] {
    return [...this.#amounts].flatMap(([{ value }, path]) => {
      const [field, name] = [fieldOf(path), String(path.at(-1))];
      if (GROUPED_DIGITS.test(value))
        return { field, message: `Write \`${field}\` with digits alone, as ${value.replace(/\D/g, '')}.` };
      const missing = path[0] === 'params' && valueAt(spec, path) === BLANK && usesParam(spec, name);
      return missing ? { field, message: `Give \`${name}\` a value, since other fields use it.` } : [];
    });
  }

  /** Shows a problem under its field, in place of any others. Returns false if the form has no such field. */
  blame(problem: FieldProblem): boolean {
    this.#showProblems([problem]);
    return this.#controlFor(problem.field) !== undefined;
  }

  /** Takes away every problem but those that the form can see for itself. */
  recheck(spec: KernelSpec): void {
    this.#showProblems(this.problems(spec));
  }

  focus(field: string): void {
    this.#controlFor(field)?.focus();
  }

  #controls(): (HTMLInputElement | HTMLSelectElement)[] {
    return [...this.element.querySelectorAll<HTMLInputElement | HTMLSelectElement>('input, select')];
  }

  /** An error may name a whole list that has a field for each item, or one item of a list that is a single field. */
  #controlFor(field: string): HTMLElement | undefined {
    const find = (matches: (own: string) => boolean) =>
      this.#controls().find(({ dataset }) => matches(dataset.field ?? ''));
    const isGroup = ['bindings', 'params', 'dispatches', 'sweep'].includes(field);
    return find((own) => isWithin(field, own)) ?? (isGroup ? undefined : find((own) => isWithin(own, field)));
  }

  #showProblems(problems: FieldProblem[]): void {
    for (const note of this.element.querySelectorAll('.field-problem')) note.remove();
    for (const control of this.#controls()) {
      control.ariaInvalid = null;
      control.removeAttribute('aria-describedby');
    }
    problems.forEach(({ field, message }, index) => {
      const control = this.#controlFor(field);
      if (!control) return;
      const note = h(
        'p',
        { id: `field-problem-${index}`, className: 'hint problem field-problem' },
        ...prose(message),
      );
      control.closest('.fields')?.after(note);
      control.ariaInvalid = 'true';
      control.setAttribute('aria-describedby', note.id);
    });
  }

  #input(
    spec: KernelSpec,
    label: string,
    path: SpecPath,
    placeholder: string,
    read: (text: string) => unknown,
  ): HTMLElement {
    const value = [valueAt(spec, path) ?? []]
      .flat()
      .map((each) => (typeof each === 'string' ? each : JSON.stringify(each)))
      .join(', ');
    const input = h('input', {
      name: path.join('.'),
      value,
      placeholder,
      spellcheck: false,
      autocomplete: 'off',
    });
    input.dataset.field = fieldOf(path);
    input.oninput = () => {
      this.#drawnState = undefined;
      this.events.changed(path, read(input.value));
    };
    if ((read === amountOf || read === amountOrBlank) && !Array.isArray(valueAt(spec, path)))
      this.#amounts.set(input, path);
    const labelled = field(label, input);
    labelled.style.setProperty(
      '--characters',
      String(Math.max(value.length, placeholder.length, label.length)),
    );
    return labelled;
  }

  /** A shader with one entry point needs no choice, unless the spec names another. */
  #entryChoice({ entry, dispatches }: KernelSpec, entries: string[]): HTMLElement[] {
    const names = [...new Set([...entries, ...(typeof entry === 'string' ? [entry] : [])])];
    if (names.length < 2 || dispatches) return [];
    const select = h('select', { name: 'entry' }, ...names.map((name) => h('option', {}, name)));
    select.dataset.field = 'entry';
    select.value = entry ?? '';
    select.onchange = () => this.events.choseEntry(select.value);
    return [field('Entry point', select)];
  }

  #groups(spec: KernelSpec, source: string, entries: string[]): HTMLElement[] {
    const input = (
      label: string,
      path: SpecPath,
      placeholder = '',
      read: (text: string) => unknown = amountOf,
    ) => this.#input(spec, label, path, placeholder, read);
    const part = (legend: string, fields: HTMLElement[], hint = '') => {
      const more = fields.length > MOST_FIELDS ? 'The rest are in the JSON.' : '';
      const body = h('div', { className: 'fields' }, ...fields.slice(0, MOST_FIELDS));
      return fields.length > 0 ? [group(legend, body, h('p', { className: 'hint' }, more || hint))] : [];
    };
    const leavesAt = (path: SpecPath) => leaves(valueAt(spec, path), path);

    const [params, overrides] = [paramsOf(spec, source), overridesOf(spec, source)];
    const param = (name: string) => {
      const isOnlyInSpec = !overrides.includes(name) && keysOf(spec.params).includes(name);
      return isOnlyInSpec
        ? input(name, ['params', name], '', amountOrBlank)
        : input(name, ['params', name], 'default');
    };
    const sizes = keysOf(spec.bindings).flatMap((name) =>
      BINDING_FIELDS.flatMap((key) => leavesAt(['bindings', name, key])),
    );
    const ofDispatches = dispatchPaths(spec).flatMap((path) =>
      ['entry', 'workgroups', 'params'].flatMap((key) => leavesAt([...path, key])),
    );
    const axes = spec.dispatches && !spec.workgroups ? [] : [...'xyz'];
    return [
      ...part('Kernel', [
        input('Name', ['name'], 'its entry point', (text) => text.trim() || undefined),
        ...this.#entryChoice(spec, entries),
      ]),
      ...part('Params', params.map(param), 'Other fields take arithmetic over these, such as ceil(N / 256).'),
      ...part(
        'Workgroups',
        axes.map((axis, index) => input(axis, ['workgroups', index], index ? '1' : '')),
      ),
      ...part(
        'Dispatches',
        ofDispatches.map((path) => input(dispatchLabel(path), path, '', amountOrBlank)),
      ),
      ...part(
        'Bindings',
        sizes.map((path) => input(bindingLabel(path), path, '', amountOrBlank)),
      ),
      ...part('Work in one launch', [
        input('FLOP', ['flops'], 'counted'),
        input('Bytes', ['bytes'], 'counted'),
      ]),
      ...part(
        'Values to try when tuning',
        params.map((name) => input(name, ['sweep', name], '64, 128…', listOf)),
      ),
    ];
  }
}
