// The commands for a user's kernel, and the files that a spec names.

import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join, relative } from 'node:path';
import type { Command } from 'commander';
import { expect, failure, messageOf, normalized } from '../errors.js';
import { draftSpec, entryPoints, plainSpec } from '../kernel.js';
import type { KernelSpec } from '../spec.js';
import { withWasm } from '../wasm.js';
import { readText, writeAtomically } from './disk.js';
import { readSideFiles } from './side-files.js';
import { measure, measuring, share, type MeasuringFlags } from './measuring.js';

interface KernelFlags extends MeasuringFlags {
  force?: boolean;
  against?: string;
  threshold?: number;
  entry?: string;
  saveSpec?: string;
}

const isShader = (path: string) => /\.wgsl$/i.test(path);

/** A spec written on Windows may part its folders with backslashes. */
function beside(file: string, path: string): string {
  return isAbsolute(path) ? path : join(dirname(file), path.replaceAll('\\', '/'));
}

async function readJson(path: string): Promise<KernelSpec> {
  const text = await readText(path);
  expect(
    !isShader(path),
    `${path} is a shader. Give a spec, a JSON file that names the shader and its sizes.`,
  );
  try {
    return JSON.parse(text) as KernelSpec;
  } catch (cause) {
    throw failure('bad-input', `${path} is not valid JSON: ${messageOf(cause)}`);
  }
}

/** Puts in the shaders that a spec from `file` names. A reference's own reference is not used, nor read. */
async function inline(spec: KernelSpec, file: string, isReference: boolean): Promise<KernelSpec> {
  expect(spec instanceof Object && !Array.isArray(spec), `${file} must hold a JSON object.`);
  for (const stage of [spec, ...(spec.dispatches instanceof Array ? spec.dispatches : [])]) {
    if (typeof stage?.shader !== 'string') continue;
    expect(stage.source === undefined, `${file} has both \`shader\` and \`source\`. Keep one.`);
    stage.shader = beside(file, stage.shader);
    stage.source = await readText(stage.shader);
  }
  await readSideFiles(spec, (path) => beside(file, path));
  const { reference, ...own } = spec;
  if (isReference || !reference) return own;
  if (typeof reference !== 'string') return { ...own, reference: await inline(reference, file, true) };
  const path = beside(file, reference);
  return { ...own, reference: await inline(await readJson(path), path, true) };
}

async function openSpec(path: string): Promise<KernelSpec> {
  const spec = await inline(await readJson(path), path, false);
  await withWasm((wasm) => wasm.checkSpec(plainSpec(spec))).catch((thrown: unknown) => {
    const { code, message } = normalized(thrown);
    throw failure(code, `${path}: ${message}`);
  });
  return spec;
}

/** Drafts a spec for a shader's file, and says on standard error which sizes it chose. */
async function draftFor(path: string, entry: string | undefined): Promise<KernelSpec> {
  const source = await readText(path);
  const spec = await draftSpec(source, undefined, { entry }).catch((thrown: unknown) => {
    const { code, message, diagnostics: [first] = [] } = normalized(thrown);
    throw failure(
      code,
      first ? `${path}:${first.line}:${first.column}: ${first.message}` : `${path}: ${message}`,
    );
  });
  const sizes = Object.entries(spec.params ?? {}).map(([name, value]) => `${name} = ${value}`);
  const others = entry === undefined ? (await entryPoints(source)).slice(1) : [];
  const notes = [
    `The sizes of ${path} were drafted from the shader${sizes.length > 0 ? `: ${sizes.join(', ')}` : ''}.`,
    'To change them, save the spec with --save-spec FILE and edit it.',
    ...(others.length > 0 ? [`This is ${spec.entry}; --entry chooses ${others.join(' or ')}.`] : []),
  ];
  process.stderr.write(`${notes.join(' ')}\n`);
  return { ...spec, shader: path };
}

/** Saves a draft with its shader as a path, so that the shader can go on being edited. */
async function saveDraft(spec: KernelSpec, shaderPath: string, path: string): Promise<void> {
  expect(!existsSync(path), `${path} exists already, and a draft is not saved over it.`);
  const { entry, params, workgroups, bindings } = spec;
  const shader = relative(dirname(path), shaderPath).replaceAll('\\', '/');
  await writeAtomically(
    path,
    `${JSON.stringify({ shader, entry, params, workgroups, bindings }, null, 2)}\n`,
  );
}

async function kernel(path: string, { force, only, entry, saveSpec, ...flags }: KernelFlags): Promise<void> {
  expect(
    isShader(path) || (entry === undefined && saveSpec === undefined),
    `--entry and --save-spec are for a .wgsl file, and ${path} is a spec.`,
  );
  const spec = isShader(path) ? await draftFor(path, entry) : await openSpec(path);
  if (saveSpec !== undefined) await saveDraft(spec, path, saveSpec);
  const against = flags.against === undefined ? undefined : await openBase(flags.against, spec);
  await measure(flags, 'profileKernel', spec, { force, only, against, threshold: flags.threshold });
}

/** A base that is only a shader runs with the kernel's own sizes, so that both do the same work. */
async function openBase(path: string, spec: KernelSpec): Promise<KernelSpec> {
  if (!isShader(path)) return openSpec(path);
  const { source, params, workgroups, bindings, entry, flops, bytes } = spec;
  expect(
    !spec.dispatches?.length,
    `${path} is a shader, and the kernel has several dispatches. Give a spec.`,
  );
  const sizes = { source, params, workgroups, bindings, entry, flops, bytes };
  return { ...(await draftSpec(await readText(path), sizes)), shader: path };
}

export function addKernelCommands(program: Command): void {
  const command = (name: string, description: string, argument: string) =>
    measuring(program.command(name))
      .description(description)
      .argument('<spec>', argument)
      .option('--force', 'run it even if one launch could trip the GPU watchdog');

  command(
    'kernel',
    'check a WGSL kernel, time it and say what limits it',
    'a JSON file that names a shader and its sizes, or a .wgsl file to draft sizes for',
  )
    .option('--entry <name>', "a .wgsl file's entry point (default: the first)")
    .option('--save-spec <file>', 'save the spec that is drafted for a .wgsl file')
    .option('--against <spec>', 'time this older kernel in turns with it, and compare')
    .option('--threshold <share>', 'the least change against it that counts (default: 5%)', share)
    .action(kernel);

  command(
    'tune',
    "find the best of a spec's sweep",
    'a JSON file that names a shader, its sizes and a sweep',
  ).action(async (path: string, { force, only, ...flags }: KernelFlags) => {
    await measure(flags, 'tune', await openSpec(path), { force, only });
  });
}
