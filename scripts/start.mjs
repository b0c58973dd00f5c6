// Builds, then runs the command line. With no arguments it serves the page and opens it.
import { pathToFileURL } from 'node:url';
import { root, run } from './shell.mjs';

run(process.execPath, ['scripts/build.mjs']);
if (process.argv.length === 2) process.argv.push('serve', '--open');
// npm moves to the package's folder, and paths in the arguments are from where the user stood.
process.chdir(process.env.INIT_CWD ?? process.cwd());
await import(pathToFileURL(`${root}/dist/cli.js`));
