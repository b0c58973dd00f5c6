// Places in a spec. The spec may come from a stranger's link, so nothing here assumes its shape.

export type SpecPath = (string | number)[];

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const keysOf = (value: unknown): string[] => (isObject(value) ? Object.keys(value) : []);

/** Names come from users, so `constructor` and `__proto__` must be keys like any other. */
function childOf(node: unknown, key: string | number): unknown {
  return typeof node === 'object' && node !== null && Object.hasOwn(node, key)
    ? Reflect.get(node, key)
    : undefined;
}

export const valueAt = (spec: unknown, path: SpecPath): unknown => path.reduce(childOf, spec);

/** A path as the package writes it in an error's `field`, such as `dispatches[1].source`. */
export function fieldOf(path: SpecPath): string {
  return path
    .map((step, index) => (typeof step === 'number' ? `[${step}]` : index > 0 ? `.${step}` : step))
    .join('');
}

/** The path of each of the dispatches of the spec at `path`. */
export function dispatchPaths(spec: unknown, path: SpecPath = []): SpecPath[] {
  const dispatches = valueAt(spec, [...path, 'dispatches']);
  return Array.isArray(dispatches) ? dispatches.map((_, index) => [...path, 'dispatches', index]) : [];
}

/** A copy of `node` with `value` at `path`. A gap in a list becomes 1, and an object or list that is left empty is removed. */
export function withValue(node: unknown, [key, ...rest]: SpecPath, value: unknown): unknown {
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
