// Builds, then runs the benchmarks.
import { run } from './shell.mjs';

run(process.execPath, ['scripts/build.mjs']);
run(process.execPath, [
  'node_modules/binaryen/bin/wasm-as',
  '-all',
  'bench/simd.wat',
  '-o',
  'build/simd.wasm',
]);
run(process.execPath, ['bench/main.mjs', ...process.argv.slice(2)], { stdio: 'inherit' });
