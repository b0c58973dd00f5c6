// Builds the page as static files. It takes the package from dist/, as any user of the package would.
import { cpSync } from 'node:fs';
import { build } from 'esbuild';

export async function buildPage(outdir) {
  await build({
    entryPoints: ['www/main.ts'],
    bundle: true,
    format: 'esm',
    splitting: true,
    minify: true,
    outdir,
  });
  cpSync('dist/ridgepoint_bg.wasm', `${outdir}/ridgepoint_bg.wasm`);
}
