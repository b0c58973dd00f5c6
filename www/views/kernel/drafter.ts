// Keeps a spec in line with a shader that is being changed, and tells a changed kernel from a new one.

import { draftSpec, entryPoints, type KernelSpec } from 'ridgepoint';
import { parseSpec, textOf } from './kernel-text.js';
import type { WorkbenchKernel } from './library.js';
import { isObject, keysOf, valueAt } from './paths.js';

/** Whether an edited shader is the `same` kernel as before, or a `new` one. Only its author can settle an `unsure` case. */
export type ShaderRelation = 'same' | 'new' | 'unsure';

/** Unrelated short shaders share about half of their text, which is boilerplate. A slip or a small fix leaves over 0.9. */
const SAME_TEXT_FROM = 0.85;

const tokensOf = (source: string) => source.match(/\p{XID_Continue}+|\S/gu) ?? [];

/** The share of their runs of three tokens that two shaders have in common, from 0 to 1. */
function similarity(a: string, b: string): number {
  const runsOf = (source: string) =>
    new Set(tokensOf(source).map((_, at, all) => all.slice(at, at + 3).join(' ')));
  const [ours, theirs] = [runsOf(a), runsOf(b)];
  return (2 * [...ours].filter((run) => theirs.has(run)).length) / (ours.size + theirs.size);
}

/** Whether the spec says things that would be false of another kernel with the same bindings. */
function describesOneKernel(spec: KernelSpec): boolean {
  const expects = keysOf(spec.bindings).some(
    (name) => valueAt(spec, ['bindings', name, 'expected']) !== undefined,
  );
  return expects || [spec.name, spec.reference, spec.flops, spec.bytes].some((each) => each !== undefined);
}

/** Records an edit of the shader. `wholly` means that nothing of the text before it is left. */
export function withSource(kernel: WorkbenchKernel, source: string, wholly: boolean): WorkbenchKernel {
  const { draftedFor = kernel.source, overwritten } = kernel.memory ?? {};
  // A shader that was erased a little at a time had only its last characters left when it went.
  const before = kernel.source.length < draftedFor.length / 2 ? draftedFor : kernel.source;
  return {
    ...kernel,
    source,
    memory: { ...kernel.memory, draftedFor, overwritten: overwritten ?? (wholly ? before : undefined) },
  };
}

export const needsDraft = ({ source, memory }: WorkbenchKernel): boolean =>
  memory?.draftedFor !== undefined && source.trim() !== '';

/** The kernel as it was before a new shader took its place in the editor. */
export function beforeNewShader(kernel: WorkbenchKernel): WorkbenchKernel {
  const { overwritten, draftedFor = kernel.source, ...hidden } = kernel.memory ?? {};
  const source = overwritten ?? draftedFor;
  return { ...kernel, source, memory: source === draftedFor ? hidden : { ...hidden, draftedFor } };
}

export async function relationOf(kernel: WorkbenchKernel): Promise<ShaderRelation> {
  const [spec, before] = [parseSpec(kernel.spec), beforeNewShader(kernel).source];
  const names = keysOf(spec.bindings);
  const wasEmpty = before.trim() === '';
  if ((wasEmpty && names.length === 0) || similarity(before, kernel.source) >= SAME_TEXT_FROM) return 'same';
  // Names are looked for in the text, since a shader with a syntax error has no declarations to read.
  const tokens = new Set(tokensOf(kernel.source));
  const remaining = names.filter((name) => tokens.has(name)).length;
  if (kernel.memory?.overwritten === undefined) return remaining < names.length / 2 ? 'new' : 'same';
  const known = new Set([...names, ...tokensOf(before)]);
  const added = keysOf((await draftSpec(kernel.source).catch(() => undefined))?.bindings).filter(
    (name) => !known.has(name),
  );
  if (remaining < names.length || added.length > 0) return 'new';
  return !wasEmpty && describesOneKernel(spec) ? 'unsure' : 'same';
}

/** It is empty for a shader that does not parse. */
export const entriesOf = (source: string): Promise<string[]> => entryPoints(source).catch(() => []);

/** A kernel that takes nothing from the one before. */
export async function newKernel(source: string): Promise<WorkbenchKernel> {
  const spec = await draftSpec(source).catch(() => undefined);
  // A shader that does not parse is drafted once it does.
  if (!spec) return { source, spec: '{}', memory: { draftedFor: '' } };
  return { ...textOf(spec), source, fallbackName: spec.entry ?? (await entriesOf(source))[0] };
}

/** `value` with its fields in the order that `model` has them, so that a new draft moves nothing in the form. */
function inOrderOf(model: unknown, value: unknown): unknown {
  if (!isObject(model) || !isObject(value)) return value;
  const keys = Object.keys({ ...model, ...value }).filter((key) => Object.hasOwn(value, key));
  return Object.fromEntries(keys.map((key) => [key, inOrderOf(model[key], value[key])]));
}

/** The kernel with its spec brought into line with its shader, and with the entry point `chosen` if one is. */
export async function redrafted(kernel: WorkbenchKernel, chosen?: string): Promise<WorkbenchKernel> {
  const { source, memory: { draftedFor = source, hiddenBindings, hiddenEntry } = {} } = kernel;
  const previous = parseSpec(kernel.spec);
  const entries = await entriesOf(source);
  const wanted = chosen ?? hiddenEntry ?? previous.entry;
  const entry = entries.find((name) => name === wanted);
  const bindings = { ...hiddenBindings, ...previous.bindings } as KernelSpec['bindings'];
  // A change of entry point drafts the grid anew, which the return of a hidden one must not do.
  const before = { ...previous, source: draftedFor, bindings, entry: chosen ? previous.entry : entry };
  const drafted = await draftSpec(source, before, { entry }).catch(() => undefined);
  // A spec that cannot be drafted stays as it is, and a run then says what is wrong with it or with its shader.
  if (!drafted) return { ...kernel, memory: { ...kernel.memory, overwritten: undefined } };
  const hidden = Object.entries(bindings ?? {}).filter(([name]) => !keysOf(drafted.bindings).includes(name));
  return {
    source,
    spec: textOf(inOrderOf(previous, drafted)).spec,
    fallbackName: drafted.entry ?? entries[0] ?? kernel.fallbackName,
    memory: { hiddenBindings: Object.fromEntries(hidden), hiddenEntry: entry ? undefined : wanted },
  };
}
