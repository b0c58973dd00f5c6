// Builds the package and the page into dist/.
import {
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { output, root, run } from './shell.mjs';
import { WASM_TARGET, ensureBuildTools } from './tools.mjs';

process.chdir(root);
ensureBuildTools();
const { build } = await import('esbuild');
const { compile } = await import('json-schema-to-typescript');
const { buildPage } = await import('./page.mjs');
const { shrink } = await import('./shrink.mjs');

const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
const GENERATED = 'js/generated';
/** The package's WebAssembly modules, and the feature that makes each. */
const MODULES = { ridgepoint_device: 'js-device', ridgepoint: 'js-api' };

function buildWasm(name, feature) {
  run('cargo', ['build', '--release', '--target', WASM_TARGET, '--features', feature]);
  const targets = JSON.parse(
    output('cargo', ['metadata', '--format-version', '1', '--no-deps']),
  ).target_directory;
  const compiled = join(targets, WASM_TARGET, 'release/ridgepoint.wasm');
  const wasm = `${GENERATED}/${name}_bg.wasm`;
  run('wasm-bindgen', [
    compiled,
    '--target',
    'web',
    '--omit-default-module-path',
    '--out-dir',
    GENERATED,
    '--out-name',
    name,
  ]);
  shrink(wasm, `${GENERATED}/${name}.js`);
}

/** Both modules are one library to Cargo, which would build each again over the other. So their sources decide. */
function buildModules() {
  const inputs = ['src', 'shaders'].flatMap((folder) =>
    readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
  );
  const changed = Math.max(
    ...[...inputs, 'Cargo.toml', 'Cargo.lock', 'scripts/shrink.mjs'].map((path) => statSync(path).mtimeMs),
  );
  const stamp = `${GENERATED}/built`;
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === String(changed)) return;
  Object.entries(MODULES).forEach(([name, feature]) => buildWasm(name, feature));
  writeFileSync(stamp, String(changed));
}

/** One set of declarations from both schemas, which share their definitions. */
async function generateTypes() {
  const [report, values] = ['report', 'values'].map((name) =>
    JSON.parse(readFileSync(`schema/${name}.schema.json`, 'utf8')),
  );
  const schema = { ...values, definitions: { ...report.definitions, ...values.definitions } };
  const bannerComment = '// Generated from the Rust types.';
  mkdirSync(GENERATED, { recursive: true });
  writeFileSync(
    `${GENERATED}/types.ts`,
    await compile(schema, 'Values', { additionalProperties: false, bannerComment }),
  );
}

/** A spec's declarations. A program may also give typed arrays as values, and lists that are read-only. */
async function generateSpecTypes() {
  const schema = JSON.parse(readFileSync('schema/kernel.schema.json', 'utf8'));
  schema.definitions.Values.anyOf.push({ tsType: 'ArrayBufferView' });
  const options = { bannerComment: '// Generated from the Rust types.', ignoreMinAndMaxItems: true };
  const types = await compile(schema, 'KernelSpec', options);
  writeFileSync(`${GENERATED}/spec.ts`, types.replaceAll(/\b\w+\[\]/g, 'readonly $&'));
}

buildModules();
await generateTypes();
await generateSpecTypes();
rmSync('dist', { recursive: true, force: true });
const common = {
  bundle: true,
  format: 'esm',
  target: 'es2022',
  outdir: 'dist',
  logLevel: 'warning',
  external: ['./pictures.js'],
};
const entryPoints = { index: 'js/index.ts', capture: 'js/capture/index.ts' };
await build({ ...common, entryPoints, splitting: true, chunkNames: '[name]-[hash]', minify: true });
await build({ ...common, entryPoints: { engines: 'js/engines/index.ts' }, minify: true });
// What the command line loads into a browser to run an engine there.
await build({ ...common, entryPoints: { 'command-page': 'js/engines/command-page.ts' } });
await build({ ...common, entryPoints: { pictures: 'js/pictures.ts' }, minify: true });
// The recorder alone, as a script that the command line puts into other people's pages.
await build({ ...common, entryPoints: { injected: 'js/capture/injected.ts' }, format: 'iife' });
await build({
  ...common,
  entryPoints: { cli: 'js/cli/main.ts' },
  platform: 'node',
  packages: 'external',
  define: { VERSION: JSON.stringify(version) },
});
// Tests and benchmarks start browsers with the command line's own code, which the package does not export.
const contents = ['browser', 'installed', 'server'].map((name) => `export * from './${name}.js';`).join('');
await build({
  bundle: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
  stdin: { contents, resolveDir: 'js/cli' },
  outfile: 'build/drive.mjs',
});
for (const name of Object.keys(MODULES)) cpSync(`${GENERATED}/${name}_bg.wasm`, `dist/${name}_bg.wasm`);
run(process.execPath, ['node_modules/typescript/bin/tsc', '-p', 'js/tsconfig.package.json']);
// The compiler follows the import of the pictures, but no public type refers to them.
for (const name of ['charts', 'display', 'pictures', 'pictures.d.ts'])
  rmSync(`dist/types/${name}`, { recursive: true });
await buildPage('dist/www');
