// A kernel as the workbench holds it: a shader, and its spec as text.

import type { KernelSpec } from 'ridgepoint';
import { isObject, keysOf, valueAt, withValue, type SpecPath } from './paths.js';

/** The spec is kept as it was typed, without its shader, so that one which is half written survives too. */
export interface KernelText {
  source: string;
  spec: string;
}

/** What the spec holds for a field of the form that was cleared. If its key were removed, the field would go with it. */
export const BLANK = '';
/** Objects this short are written on one line. */
const LINE = 72;

/** A spec nests about six deep. Indenting one that nests thousands deep would take gigabytes. */
const DEEPEST = 64;

function checkDepth(value: unknown, depth = 0): void {
  if (typeof value !== 'object' || value === null) return;
  if (depth > DEEPEST) throw new Error(`The spec is nested more than ${DEEPEST} deep.`);
  for (const each of Object.values(value)) checkDepth(each, depth + 1);
}

/** JSON with a line for each field, except in lists of numbers and in short objects. */
export function specText(value: unknown, indent = ''): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const list = Array.isArray(value);
  const parts = Object.entries(value).map(
    ([key, each]) => (list ? '' : `${JSON.stringify(key)}: `) + specText(each, `${indent}  `),
  );
  const line = list ? `[${parts.join(', ')}]` : `{ ${parts.join(', ')} }`;
  if (list ? !value.some(isObject) : indent !== '' && line.length <= LINE) return line;
  const [open, close] = list ? '[]' : '{}';
  return `${open}\n${parts.map((part) => `${indent}  ${part}`).join(',\n')}\n${indent}${close}`;
}

/** The spec in `text`. The package checks what it says. */
export function parseSpec(text: string): KernelSpec {
  let spec: unknown;
  try {
    spec = JSON.parse(text.trim() || '{}');
  } catch (cause) {
    throw new Error(`The spec is not valid JSON: ${(cause as Error).message}`, { cause });
  }
  if (!isObject(spec)) throw new Error('The spec must be a JSON object.');
  checkDepth(spec);
  return spec;
}

/** Like `parseSpec`, but undefined while the JSON is broken. */
export function specIn(text: string): KernelSpec | undefined {
  try {
    return parseSpec(text);
  } catch {
    return undefined;
  }
}

export function textOf(whole: unknown): KernelText {
  if (!isObject(whole)) throw new Error('It holds no kernel.');
  checkDepth(whole);
  const { source = '', ...spec } = whole;
  if (typeof source !== 'string') throw new Error('Its shader is not text.');
  return { source, spec: specText(spec) };
}

/** The places where a blank field means that nothing is given, so that a default applies. */
function optionalPaths(spec: KernelSpec): SpecPath[] {
  return [
    ...keysOf(spec.params).map((name) => ['params', name]),
    ...keysOf(spec.bindings).flatMap((name) => ['length', 'bytes'].map((key) => ['bindings', name, key])),
  ];
}

/** The spec as the package takes it. With an empty editor, its dispatches may bring shaders of their own. */
export function wholeSpec({ source, spec }: KernelText): KernelSpec {
  const given = parseSpec(spec);
  const filled = optionalPaths(given)
    .filter((path) => valueAt(given, path) === BLANK)
    .reduce<unknown>((rest, path) => withValue(rest, path, undefined), given);
  return { ...(filled as KernelSpec | undefined), ...(source.trim() && { source }) };
}
