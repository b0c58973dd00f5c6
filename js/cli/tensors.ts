// The command that lists a weights file's tensors.

import type { Command } from 'commander';
import { tensorsIn } from '../files.js';
import { withSlices } from './disk.js';
import { aligned, emit, printable, withOutputFlags, type OutputFlags } from './output.js';

async function list(path: string, search: string | undefined, flags: OutputFlags): Promise<void> {
  const all = await withSlices(path, tensorsIn);
  const found = all.filter(({ name }) => name.toLowerCase().includes(search?.toLowerCase() ?? ''));
  const rows = found.map(({ name, shape, format, readable }) => [
    name,
    shape.join(' × '),
    readable ? format : `${format} (cannot be decoded)`,
  ]);
  const none = `None of the file's ${all.length} tensors has such a name.`;
  await emit(
    found,
    () => `${printable(rows.length > 0 ? aligned(['Tensor', 'Shape', 'Type'], rows) : none)}\n`,
    flags,
  );
}

export function addTensors(program: Command): void {
  withOutputFlags(program.command('tensors'))
    .description("list a GGUF or safetensors file's tensors, for quant --tensor; needs no GPU")
    .argument('<file>', 'a GGUF or safetensors file')
    .argument('[search]', 'only names that hold this text')
    .action(list);
}
