// What npm prints and runs when the package is packed and installed. The package here has the real manifest and
// scripts, but a stand-in for the build, which would take minutes, and no dependencies, which would need a registry.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { scratch } from './harness.mjs';

const at = scratch();
// Under `npm test`, npm's own variables would point back at the checkout.
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_/i.test(name))),
  npm_config_cache: at('cache'),
  npm_config_offline: 'true',
  npm_config_audit: 'false',
  npm_config_loglevel: 'warn',
};

async function run(folder, program, ...args) {
  const { stdout, stderr } = await promisify(execFile)(program, args, { cwd: at(folder), env });
  return stdout + stderr;
}

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));

function checkout(folder) {
  cpSync('scripts', at(`${folder}/scripts`), { recursive: true });
  const files = {
    'package.json': JSON.stringify({ ...manifest, dependencies: {}, devDependencies: {} }),
    '.gitignore': readFileSync('.gitignore'),
    'scripts/build.mjs': `import { mkdirSync, writeFileSync } from 'node:fs';
      mkdirSync('dist', { recursive: true });
      writeFileSync('dist/cli.js', '#!/usr/bin/env node\\nconsole.log("built");');`,
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(at(`${folder}/${name}`), text);
}

/** Installs `source` in a new project, checks that its command runs, and gives what npm printed. */
async function install(folder, source) {
  mkdirSync(at(folder));
  writeFileSync(at(`${folder}/package.json`), '{ "private": true }');
  const printed = await run(folder, 'npm', 'install', source);
  assert.equal(await run(folder, at(`${folder}/node_modules/.bin/ridgepoint`)), 'built\n');
  return printed;
}

test('npm pack builds, and neither it nor an install of the tarball prints a warning', async () => {
  checkout('packed');
  assert.doesNotMatch(await run('packed', 'npm', 'pack'), /warn/i);
  const tarball = at(`packed/${manifest.name}-${manifest.version}.tgz`);
  assert.doesNotMatch(await install('from-tarball', tarball), /warn/i);
  // Only recent versions of npm warn of these scripts, so their absence is checked too.
  for (const name of ['preinstall', 'install', 'postinstall', 'prepare'])
    assert.ok(!(name in manifest.scripts), name);
});

test('an install from a git URL builds', async () => {
  checkout('repository');
  const git = (...args) =>
    run('repository', 'git', '-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args);
  await git('init');
  await git('add', '.');
  await git('commit', '--no-gpg-sign', '-m', 'Add the package');
  await install('from-git', `git+${pathToFileURL(at('repository'))}`);
});

test('an install from a git URL runs only those scripts of dependencies that need no network', () => {
  const { packages } = JSON.parse(readFileSync('package-lock.json', 'utf8'));
  const withScripts = Object.keys(packages).filter((path) => packages[path].hasInstallScript);
  assert.deepEqual(withScripts, ['node_modules/esbuild', 'node_modules/protobufjs']);
});

test("a checkout's own npm install does not build", async () => {
  checkout('own');
  await run('own', 'npm', 'install');
  assert.equal(existsSync(at('own/dist')), false);
});
