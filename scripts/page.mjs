// Builds the page as static files. It takes the package from dist/, as any user of the package would.
import { cpSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import { root } from './shell.mjs';

const COPIED = ['index.html', 'icon.svg', 'example.json'];
const WASM = 'ridgepoint_bg.wasm';

export async function buildPage(outdir, packageDir = 'dist') {
  const source = (path) => join(root, 'www', path);
  // Every output lies in one folder, since the package looks for its wasm beside the script that holds it.
  await build({
    entryPoints: {
      main: source('main.ts'),
      worker: source('gpu/worker.ts'),
      page: source('styles/page.css'),
    },
    alias: { ridgepoint: resolve(packageDir, 'index.js') },
    bundle: true,
    format: 'esm',
    target: 'es2022',
    splitting: true,
    minify: true,
    logLevel: 'warning',
    outdir,
  });
  for (const name of COPIED) cpSync(source(name), join(outdir, name));
  cpSync(join(packageDir, WASM), join(outdir, WASM));
}
