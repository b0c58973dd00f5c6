// The commands for a user's kernel, and the files that a spec names.

import { dirname, isAbsolute, join } from 'node:path';
import type { Command } from 'commander';
import { expect, failure, messageOf, normalized } from '../errors.js';
import { plainSpec } from '../kernel.js';
import type { KernelSpec } from '../spec.js';
import { withWasm } from '../wasm.js';
import { readText } from './disk.js';
import { measure, measuring, share, type MeasuringFlags } from './measuring.js';

type KernelFlags = MeasuringFlags & { force?: boolean; against?: string; threshold?: number };

/** A spec written on Windows may part its folders with backslashes. */
function beside(file: string, path: string): string {
  return isAbsolute(path) ? path : join(dirname(file), path.replaceAll('\\', '/'));
}

async function readJson(path: string): Promise<KernelSpec> {
  const text = await readText(path);
  expect(
    !/\.wgsl$/i.test(path),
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

export function addKernelCommands(program: Command): void {
  const command = (name: string, description: string) =>
    measuring(program.command(name))
      .description(description)
      .argument('<spec>', 'a JSON file that names a shader and its sizes')
      .option('--force', 'run it even if one launch could trip the GPU watchdog');

  command('kernel', 'check a WGSL kernel, time it and say what limits it')
    .option('--against <spec>', 'time this older kernel in turns with it, and compare')
    .option('--threshold <share>', 'the least change against it that counts (default: 5%)', share)
    .action(async (path: string, { force, only, ...flags }: KernelFlags) => {
      const spec = await openSpec(path);
      const against = flags.against === undefined ? undefined : await openSpec(flags.against);
      await measure(flags, 'profileKernel', spec, { force, only, against, threshold: flags.threshold });
    });

  command('tune', "find the best of a spec's sweep").action(
    async (path: string, { force, only, ...flags }: KernelFlags) => {
      await measure(flags, 'tune', await openSpec(path), { force, only });
    },
  );
}
