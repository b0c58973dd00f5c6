// The parts of a spec that change most, as a form. Everything else is in its JSON.

import type { KernelSpec } from 'ridgepoint';
import { h } from '../../dom.js';
import { field, group } from '../../widgets.js';
import { isObject } from './work.js';

type Path = (string | number)[];
type Tree = Record<string | number, unknown>;
/** Puts a value at a place in the spec. `undefined` takes it out. */
export type Change = (path: Path, value: unknown) => void;

/** A captured kernel can have thousands of values. Past this many in a group, the JSON is the better place. */
const MOST_FIELDS = 24;
const BINDING_FIELDS = ['length', 'bytes', 'size', 'value'];

const keysOf = (value: unknown) => (isObject(value) ? Object.keys(value) : []);
/** Names come from users, so `constructor` and `__proto__` must be keys like any other. */
const childOf = (node: unknown, key: string | number) =>
  typeof node === 'object' && node !== null && Object.hasOwn(node, key) ? (node as Tree)[key] : undefined;
const valueAt = (spec: KernelSpec, path: Path) => path.reduce<unknown>(childOf, spec);

/** `node` with `value` at `path`. A gap in a list is 1, and what is left empty goes. */
export function withValue(node: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  const child = withValue(childOf(node, key), rest, value);
  if (typeof key === 'string') {
    const entries = Object.entries({ ...(isObject(node) && node), [key]: child });
    const kept = entries.filter(([, each]) => each !== undefined);
    return kept.length > 0 ? Object.fromEntries(kept) : undefined;
  }
  const list: unknown[] = Array.isArray(node) ? [...node] : [];
  list[key] = child;
  const kept = Array.from(
    list.slice(0, list.findLastIndex((each) => each !== undefined) + 1),
    (each) => each ?? 1,
  );
  return kept.length > 0 ? kept : undefined;
}

function amountOf(text: string): number | string | undefined {
  if (text.trim() === '') return undefined;
  return Number.isFinite(Number(text)) ? Number(text) : text.trim();
}

function listOf(text: string): unknown[] | undefined {
  const items = text.split(/[\s,]+/).filter(Boolean);
  return items.length > 0 ? items.map(amountOf) : undefined;
}

/** The places of the numbers and strings under `path`. */
function leaves(value: unknown, path: Path): Path[] {
  if (Array.isArray(value))
    return value.slice(0, MOST_FIELDS + 1).flatMap((each, index) => leaves(each, [...path, index]));
  if (isObject(value)) return Object.entries(value).flatMap(([key, each]) => leaves(each, [...path, key]));
  return value === undefined ? [] : [path];
}

/** `x length`, or for a member of a uniform `settings.n`. */
function nameOf([, binding, part, ...inner]: Path): string {
  const steps = inner.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`)).join('');
  return `${binding}${part === 'value' ? '' : ` ${part}`}${steps}`;
}

export function paramsOf(spec: KernelSpec, source: string): string[] {
  const overrides = [...source.replace(/\/\/.*/g, '').matchAll(/\boverride\s+([\p{XID_Continue}]+)/gu)];
  return [
    ...new Set([
      ...keysOf(spec.params),
      ...overrides.flatMap(([, name]) => name ?? []),
      ...keysOf(spec.sweep),
    ]),
  ];
}

export function fieldsOf(spec: KernelSpec, source: string, change: Change): HTMLElement[] {
  const input = (label: string, path: Path, placeholder = '', read: (text: string) => unknown = amountOf) => {
    const value = [valueAt(spec, path) ?? []]
      .flat()
      .map((each) => (typeof each === 'string' ? each : JSON.stringify(each)));
    const element = h('input', {
      name: path.join('.'),
      value: value.join(', '),
      placeholder,
      spellcheck: false,
      autocomplete: 'off',
    });
    element.oninput = () => change(path, read(element.value));
    const labelled = field(label, element);
    labelled.style.setProperty(
      '--characters',
      String(Math.max(element.value.length, placeholder.length, label.length)),
    );
    return labelled;
  };
  const part = (legend: string, fields: HTMLElement[], hint = '') => {
    const more = fields.length > MOST_FIELDS ? 'The rest are in the JSON.' : '';
    const body = h('div', { className: 'fields' }, ...fields.slice(0, MOST_FIELDS));
    return fields.length > 0 ? [group(legend, body, h('p', { className: 'hint' }, more || hint))] : [];
  };
  const word = (text: string) => text.trim() || undefined;

  const params = paramsOf(spec, source);
  const sizes = keysOf(spec.bindings).flatMap((name) =>
    BINDING_FIELDS.flatMap((each) =>
      leaves(valueAt(spec, ['bindings', name, each]), ['bindings', name, each]),
    ),
  );
  const grid = spec.dispatches
    ? []
    : [...'xyz'].map((axis, index) => input(axis, ['workgroups', index], index ? '1' : ''));
  return [
    ...part(
      'Params',
      params.map((name) => input(name, ['params', name], 'default')),
      'Other fields take arithmetic over these, such as ceil(N / 256).',
    ),
    ...part('Workgroups', grid),
    ...part(
      'Bindings',
      sizes.map((path) => input(nameOf(path), path)),
    ),
    ...part('Work in one launch', [
      input('FLOP', ['flops'], 'unknown'),
      input('Bytes', ['bytes'], 'estimated'),
    ]),
    ...part(
      'Values to try when tuning',
      params.map((name) => input(name, ['sweep', name], '64, 128…', listOf)),
    ),
    ...part('Names', [
      input('Kernel', ['name'], 'its entry point', word),
      input('Entry point', ['entry'], 'the only one', word),
    ]),
  ];
}
