// Runs programs for the other scripts. It imports no package, since it runs before any is installed.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

// On Windows, npm is a batch file, which only a shell can start.
const needsShell = (program) => process.platform === 'win32' && program === 'npm';

/** Runs a program to its end, and ends this one if it fails. Its output goes to standard error by default. */
export function run(program, args, options = {}) {
  const { status, error } = spawnSync(program, args, {
    cwd: root,
    stdio: ['ignore', 2, 2],
    shell: needsShell(program),
    ...options,
  });
  if (status !== 0) fail(`${[program, ...args].join(' ')} failed${error ? `: ${error.message}` : ''}`);
}

/** What a program prints, or undefined when it is missing or fails. */
export function output(program, args) {
  const { status, stdout } = spawnSync(program, args, { cwd: root, encoding: 'utf8' });
  return status === 0 ? stdout.trim() : undefined;
}

export function fail(message) {
  console.error(message);
  process.exit(1);
}
