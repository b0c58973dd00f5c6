// Installs what building and testing need, or names the command that will.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fail, output, root, run } from './shell.mjs';

export const WASM_TARGET = 'wasm32-unknown-unknown';

/** Tools built from crates go here, so that versions the user has installed stay as they are. */
const toolRoot = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'ridgepoint');
process.env.PATH = [join(toolRoot, 'bin'), process.env.PATH].join(delimiter);

/** `--debug` builds in a third of the time, and these tools do little work. */
function ensureCrate(program, wanted, ...install) {
  if (output(program, ['--version'])?.includes(wanted)) return;
  console.error(`Installing ${program}. This takes a few minutes, once.`);
  run('cargo', ['install', ...install, '--debug', '--force', '--root', toolRoot]);
}

export function ensurePackages() {
  const installed = join(root, 'node_modules/.package-lock.json');
  if (
    !existsSync(installed) ||
    statSync(installed).mtimeMs < statSync(join(root, 'package-lock.json')).mtimeMs
  ) {
    run('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund']);
  }
}

export function ensureBuildTools() {
  ensurePackages();
  if (!output('cargo', ['--version'])) {
    fail("Rust is needed. Install it with: curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh");
  }
  if (!existsSync(output('rustc', ['--print', 'target-libdir', '--target', WASM_TARGET]) ?? '')) {
    run('rustup', ['target', 'add', WASM_TARGET]);
  }
  // The generator and the library must be the very same version.
  const [, version] = readFileSync(join(root, 'Cargo.lock'), 'utf8').match(
    /name = "wasm-bindgen"\s+version = "(.+?)"/,
  );
  ensureCrate('wasm-bindgen', version, `wasm-bindgen-cli@${version}`);
}

export function ensureTestTools() {
  ensureBuildTools();
  for (const [command, component] of [
    ['fmt', 'rustfmt'],
    ['clippy', 'clippy'],
  ]) {
    if (!output('cargo', [command, '--version'])) run('rustup', ['component', 'add', component]);
  }
  ensureBrowsers();
  // Any version that is there will do. Unlocked, their newest dependencies need a newer compiler than this crate does.
  ensureCrate('wasm-pack', '', 'wasm-pack@0.15.1', '--locked');
  ensureCrate('geckodriver', '', 'geckodriver@0.37.1', '--locked');
}

function ensureBrowsers() {
  const has = (...programs) => programs.some((program) => output(program, ['--version']));
  // Firefox has no software adapter of its own on Linux, and takes Mesa's.
  const vulkan = process.platform !== 'linux' || existsSync('/usr/share/vulkan/icd.d');
  if (has('chromedriver') && has('firefox', 'firefox-esr') && vulkan) return;
  const packages = ['chromium', 'chromium-driver', 'firefox-esr', 'mesa-vulkan-drivers'];
  if (process.getuid?.() !== 0 || !has('apt-get')) {
    fail(
      `The tests need Chromium, ChromeDriver and Firefox on PATH. On Debian: sudo apt-get install ${packages.join(' ')}`,
    );
  }
  run('apt-get', ['update', '-qq']);
  run('apt-get', ['install', '-y', '-qq', ...packages], {
    env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' },
  });
}
