// Builds the page as static files. It takes the package from dist/, as any user of the package would.
import { cpSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { build } from 'esbuild';
import { buildManual } from './manual.mjs';
import { root } from './shell.mjs';

const COPIED = ['index.html', 'icon.svg', 'example.json'];
const COMMON = { bundle: true, format: 'esm', target: 'es2022', minify: true, logLevel: 'warning' };

const source = (path) => join(root, 'www', path);
const PICTURES = join(root, 'js/pictures.ts');

/** The page takes the source of dist/pictures.js in its place, so that it holds only one copy of the charts. */
const sharedCharts = {
  name: 'shared-charts',
  setup: (bundler) => bundler.onResolve({ filter: /^\.\/pictures\.js$/ }, () => ({ path: PICTURES })),
};

const EXAMPLES = join(root, 'examples/kernels');
/** The one that a first visit finds on the workbench. */
const FIRST_EXAMPLE = 'saxpy.json';

/** A spec with the files that it names put into it. */
function inlined(spec) {
  const read = (path) => readFileSync(join(EXAMPLES, path), 'utf8');
  const own = typeof spec === 'string' ? JSON.parse(read(spec)) : spec;
  return {
    ...own,
    // Its path leads nowhere from the page.
    $schema: undefined,
    source: own.shader ? read(own.shader) : own.source,
    dispatches: own.dispatches?.map(inlined),
    reference: own.reference && inlined(own.reference),
  };
}

/** An example's own shader is in the editor, and so has no file's name. */
function examples() {
  const files = readdirSync(EXAMPLES).filter((name) => name.endsWith('.json') && name !== FIRST_EXAMPLE);
  return [FIRST_EXAMPLE, ...files.sort()].map((file) => ({
    name: basename(file, '.json'),
    ...inlined(file),
    shader: undefined,
  }));
}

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
  buildManual(join(outdir, 'manual'));
  writeFileSync(join(outdir, 'kernels.json'), JSON.stringify(examples()));
  for (const name of readdirSync(packageDir).filter((each) => each.endsWith('.wasm')))
    cpSync(join(packageDir, name), join(outdir, name));
}
