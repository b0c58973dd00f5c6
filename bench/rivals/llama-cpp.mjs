// Takes llama.cpp's matrix-vector kernels from a capture of `@wllama/wllama`, as specs that `profileKernel` times
// with cold weights. Its dispatch that rounds the input to int8 is left out, which favours it.
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { exportDispatch } from '../../dist/capture.js';
import { LLAMA_8B } from '../../tests/js/gguf.mjs';
import { runnableHeader } from '../../tests/js/runnable-gguf.mjs';
import { writeApp } from '../engine.mjs';

export const FORMATS = ['Q4_K', 'Q6_K'];

/** Each of `FORMATS` is the type of one matrix of 4096 × 14336, and of nothing else in the model. */
function header() {
  const sizes = { ...LLAMA_8B, layers: FORMATS.length + 1, vocabulary: 512 };
  const own = Object.fromEntries(FORMATS.map((format, layer) => [`blk.${layer}.ffn_down.weight`, format]));
  return runnableHeader(sizes, 'Q4_0', own).header;
}

/** The spec of the kernel that llama.cpp launches for each format when it decodes. */
export async function specs() {
  const folder = mkdtempSync(join(tmpdir(), 'ridgepoint-llama-'));
  try {
    writeApp(folder, header());
    const saved = join(folder, 'capture.json');
    const flags = ['--wait-for', '#started', '--step-timeout', '180', '--seconds', '2', '--no-replay'];
    const command = ['dist/cli.js', 'capture', join(folder, 'index.html'), ...flags, '--out', saved];
    await promisify(execFile)(process.execPath, command, { maxBuffer: 2 ** 28 });
    const report = JSON.parse(readFileSync(saved, 'utf8'));
    const { kernels } = report.analysis.capture;
    const specOf = (format) => {
      const named = kernels.filter(({ label }) => new RegExp(`^mul_mat_vec.*${format}`, 'i').test(label));
      const [commonest] = named.sort((a, b) => b.launchCount - a.launchCount);
      if (!commonest)
        throw new Error(`no kernel for ${format} is among ${kernels.map(({ label }) => label)}`);
      return exportDispatch(report, commonest.dispatches[0].id);
    };
    return await Promise.all(FORMATS.map(specOf));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
