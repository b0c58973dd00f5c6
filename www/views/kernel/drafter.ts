// Keeps a spec in line with a shader that is being changed.

import { draftSpec, type KernelSpec } from 'ridgepoint';
import { isObject } from './work.js';

const bindingNames = (spec: KernelSpec) =>
  Object.keys(spec.bindings ?? {})
    .sort()
    .join();

/** `value` with its fields in the order that `model` has them, so that a new draft moves nothing in the form. */
function inOrderOf(model: unknown, value: unknown): unknown {
  if (!isObject(model) || !isObject(value)) return value;
  const keys = Object.keys({ ...model, ...value }).filter((key) => Object.hasOwn(value, key));
  return Object.fromEntries(keys.map((key) => [key, inOrderOf(model[key], value[key])]));
}

export class Drafter {
  /** Bindings that left the shader. A typing slip can hide one, and its sizes must come back when it does. */
  #setAside: KernelSpec['bindings'] = {};

  /** A `whole` new shader with other bindings is `another` kernel, which takes nothing from the last. */
  async draft(
    source: string,
    previous: KernelSpec,
    whole: boolean,
  ): Promise<{ spec: unknown; another: boolean }> {
    const fresh = whole ? await draftSpec(source) : undefined;
    if (fresh && bindingNames(fresh) !== bindingNames(previous)) return { spec: fresh, another: true };
    const bindings = { ...this.#setAside, ...previous.bindings };
    const spec = await draftSpec(source, { ...previous, bindings });
    this.#setAside = Object.fromEntries(
      Object.entries(bindings).filter(([name]) => !Object.hasOwn(spec.bindings ?? {}, name)),
    );
    return { spec: inOrderOf(previous, spec), another: false };
  }
}
