// Builds, then runs the benchmarks.
import { run } from './shell.mjs';

run(process.execPath, ['scripts/build.mjs']);
run(process.execPath, ['bench/main.mjs', ...process.argv.slice(2)], { stdio: 'inherit' });
