// Builds the page as static files. It takes the package from dist/, as any user of the package would.
import { cpSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import { root } from './shell.mjs';

const COPIED = ['index.html', 'icon.svg', 'example.json'];
const WASM = 'ridgepoint_bg.wasm';
const COMMON = { bundle: true, format: 'esm', target: 'es2022', minify: true, logLevel: 'warning' };

const source = (path) => join(root, 'www', path);
const PICTURES = source('export/pictures.ts');

/** The part of the package that draws the page's charts into files. */
export async function buildPictures(outfile) {
  await build({ ...COMMON, entryPoints: [PICTURES], outfile });
}

/** The page takes the source of that part, and so holds one copy of the charts. */
const sharedCharts = {
  name: 'shared-charts',
  setup: (bundler) => bundler.onResolve({ filter: /^\.\/pictures\.js$/ }, () => ({ path: PICTURES })),
};

export async function buildPage(outdir, packageDir = 'dist') {
  // Every output lies in one folder, since the package looks for its wasm beside the script that holds it.
  await build({
    ...COMMON,
    entryPoints: {
      main: source('main.ts'),
      worker: source('gpu/worker.ts'),
      page: source('styles/page.css'),
    },
    alias: {
      ridgepoint: resolve(packageDir, 'index.js'),
      'ridgepoint/capture': resolve(packageDir, 'capture.js'),
    },
    plugins: [sharedCharts],
    splitting: true,
    outdir,
  });
  for (const name of COPIED) cpSync(source(name), join(outdir, name));
  cpSync(join(packageDir, WASM), join(outdir, WASM));
}
