// What is on the workbench, and how it outlasts a reload.

import type { KernelSpec } from 'ridgepoint';

/** The spec is kept as it was typed, without its shader, so that one which is half written survives too. */
export interface Work {
  source: string;
  spec: string;
}

const KEY = 'ridgepoint/workbench';
/** Objects this short are written on one line. */
const LINE = 72;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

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

export function workOf(whole: unknown): Work {
  if (!isObject(whole)) throw new Error('It holds no kernel.');
  checkDepth(whole);
  const { source = '', ...spec } = whole;
  if (typeof source !== 'string') throw new Error('Its shader is not text.');
  return { source, spec: specText(spec) };
}

/** With an empty editor, the spec's dispatches may bring shaders of their own. */
export function wholeSpec({ source, spec }: Work): KernelSpec {
  return { ...parseSpec(spec), ...(source.trim() && { source }) };
}

/** What `key` holds in this browser. A store that is blocked or damaged holds nothing. */
export function recall(key: string): unknown {
  try {
    return JSON.parse(localStorage.getItem(key) ?? 'null');
  } catch {
    return null;
  }
}

/** Returns whether it was kept. */
export function remember(key: string, value: unknown): boolean {
  try {
    localStorage.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

export function keptWork(): Work | undefined {
  const { source, spec } = Object(recall(KEY)) as Record<string, unknown>;
  return typeof source === 'string' && typeof spec === 'string' ? { source, spec } : undefined;
}

export const keepWork = (work: Work): boolean => remember(KEY, work);
