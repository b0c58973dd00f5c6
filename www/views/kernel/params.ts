// A spec's params: which there are, and how a sweep's winner is put into them.

import type { KernelSpec } from 'ridgepoint';
import { dispatchPaths, keysOf, valueAt, withValue } from './paths.js';

/** The overrides that the kernel's shaders declare. `source` is the one in the main editor. */
export function overridesOf(spec: KernelSpec, source: string): string[] {
  const shaders = [source, ...dispatchPaths(spec).map((path) => valueAt(spec, [...path, 'source']))];
  return shaders
    .flatMap((text) =>
      typeof text === 'string'
        ? [...text.replace(/\/\/.*/g, '').matchAll(/\boverride\s+(\p{XID_Continue}+)/gu)]
        : [],
    )
    .flatMap(([, name]) => name ?? []);
}

/** Every name that a sweep may set, whether the spec, a dispatch or a shader has it. */
export function paramsOf(spec: KernelSpec, source: string): string[] {
  const ofDispatches = dispatchPaths(spec).flatMap((path) => keysOf(valueAt(spec, [...path, 'params'])));
  return [
    ...new Set([
      ...keysOf(spec.params),
      ...overridesOf(spec, source),
      ...ofDispatches,
      ...keysOf(spec.sweep),
    ]),
  ];
}

/** The spec that runs what a sweep ran at `setting`. A setting goes before a dispatch's own params, so those change too. */
export function withSetting(spec: KernelSpec, setting: Record<string, number>): unknown {
  const dispatches = [...dispatchPaths(spec), ...dispatchPaths(spec, ['reference'])];
  let changed: unknown = spec;
  for (const [name, value] of Object.entries(setting)) {
    const own = dispatches
      .map((path) => [...path, 'params', name])
      .filter((path) => valueAt(spec, path) !== undefined);
    for (const path of [['params', name], ...own]) changed = withValue(changed, path, value);
  }
  return changed;
}

/** The keys of a spec whose text is not arithmetic. */
const NOT_ARITHMETIC = ['source', 'shader', 'name', 'entry'];

/** Whether any arithmetic in `value`, which is a spec or a part of one, uses the param `name`. */
export function usesParam(value: unknown, name: string): boolean {
  if (typeof value === 'string') return value.split(/\P{XID_Continue}+/u).includes(name);
  if (typeof value !== 'object' || value === null) return false;
  return Object.entries(value).some(([key, each]) => !NOT_ARITHMETIC.includes(key) && usesParam(each, name));
}
