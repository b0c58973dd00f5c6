// The manual's examples: its programs run, and its command lines name what exists.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, readdirSync } from 'node:fs';
import { symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { after, test } from 'node:test';
import { promisify } from 'node:util';
import { TINY } from './gguf.mjs';
import { cli, launch, scratch, serve } from './harness.mjs';
import { runnableHeader } from './runnable-gguf.mjs';

const PAGES = ['README.md', ...readdirSync('docs').map((name) => `docs/${name}`)].filter((name) =>
  name.endsWith('.md'),
);

function blocksIn(...languages) {
  return PAGES.flatMap((file) => {
    const text = readFileSync(file, 'utf8');
    return [...text.matchAll(/^ *```(\w*).*\r?\n([^]*?)^ *```/gm)]
      .filter(([, language]) => languages.includes(language))
      .map(({ 2: code, index }) => ({ code, place: `${file}:${text.slice(0, index).split('\n').length}` }));
  });
}

// A project that has the package, and the files that the examples name.
const project = scratch();
['node_modules', 'models'].forEach((folder) => mkdirSync(project(folder)));
symlinkSync(resolve('.'), project('node_modules/ridgepoint'), 'junction');
symlinkSync(resolve('node_modules/@wllama'), project('node_modules/@wllama'), 'junction');
for (const name of ['report.json', 'base.json', 'head.json'])
  cpSync('tests/fixtures/reports/format-1-device.json', project(name));
for (const [name, format] of Object.entries({
  model: 'Q8_0',
  'models/large': 'Q8_0',
  'models/small': 'Q4_0',
})) {
  const { header, fileBytes } = runnableHeader(TINY, format);
  writeFileSync(project(`${name}.gguf`), header);
  truncateSync(project(`${name}.gguf`), fileBytes);
}
const imports = {
  ridgepoint: '/node_modules/ridgepoint/dist/index.js',
  'ridgepoint/capture': '/node_modules/ridgepoint/dist/capture.js',
  'ridgepoint/engines': '/node_modules/ridgepoint/dist/engines.js',
  '@wllama/wllama': '/node_modules/@wllama/wllama/esm/index.js',
};
writeFileSync(
  project('index.html'),
  `<!doctype html><link rel="icon" href="data:,"><script type="importmap">${JSON.stringify({ imports })}</script>`,
);

const [browser, site] = await Promise.all([launch(), serve(project())]);
after(() => browser.close().finally(site.close));

/** Each of these gives what the module printed. */
async function runInNode(file) {
  return (await promisify(execFile)(process.execPath, [file], { cwd: project() })).stdout;
}

async function runInPage(file) {
  const page = await browser.newPage();
  const [printed, faults] = [[], []];
  page.on('console', (message) => (message.type() === 'error' ? faults : printed).push(message.text()));
  page.on('pageerror', (error) => faults.push(error.message));
  try {
    await page.goto(site.url);
    await page.evaluate(`import('./${file}').then(() => {})`);
  } finally {
    await page.close();
  }
  assert.deepEqual(faults, []);
  return printed.join('\n');
}

const programs = blocksIn('js', 'javascript');
for (const [index, { code, place }] of programs.entries()) {
  test(`${place} runs`, async () => {
    const file = `snippet-${index}.mjs`;
    writeFileSync(project(file), code);
    const printed = await (/from ['"]node:/.test(code) ? runInNode : runInPage)(file);
    // This is how a misspelt field shows.
    assert.doesNotMatch(printed, /\b(undefined|NaN)\b/);
  });
}

const helps = new Map();

/** The subcommands and flags that a command's help lists. A flag maps to the rest of its entry. */
async function helpOf(path) {
  const key = path.join(' ');
  if (!helps.has(key)) helps.set(key, (await cli([...path, '--help'])).stdout);
  const entries = (title) =>
    (new RegExp(`^${title}:\\n((?: .*\\n)+)`, 'm').exec(helps.get(key))?.[1] ?? '')
      .split(/^ {2}(?=\S)/m)
      .slice(1);
  return {
    commands: entries('Commands').map((entry) => entry.match(/[\w-]+/)[0]),
    flags: new Map(
      entries('Options').map((entry) => [entry.match(/--[\w-]+/)[0], entry.replace(/\s+/g, ' ')]),
    ),
  };
}

/** What is wrong with the words that follow `ridgepoint`. */
async function faultsOf(words, path = []) {
  const { commands, flags } = await helpOf(path);
  const [first = '-', ...rest] = words;
  if (commands.includes(first)) return faultsOf(rest, [...path, first]);
  if (commands.length > 0 && !flags.has(first)) {
    // The default command is the first that is listed.
    return first.startsWith('-') ? faultsOf(words, [...path, commands[0]]) : [`no command ${first}`];
  }
  return words.flatMap((word, at) => {
    if (!word.startsWith('--')) return [];
    const [flag, value = words[at + 1]] = word.split('=');
    if (!flags.has(flag)) return [`no flag ${flag}`];
    const choices = /\(choices: (.*)\)/.exec(flags.get(flag))?.[1];
    return choices && !choices.includes(`"${value}"`) ? [`no ${flag} ${value}`] : [];
  });
}

test('the check of command lines finds a wrong command, flag and choice', async () => {
  const lines = [
    'devcie',
    'quant --preset quick',
    '--preset slow',
    'profiles load a --only b',
    '--preset full',
  ];
  const found = [];
  for (const line of lines) found.push(...(await faultsOf(line.split(' '))));
  assert.deepEqual(found, ['no command devcie', 'no flag --preset', 'no --preset slow', 'no flag --only']);
});

test('every command line names a command and flags that exist', async () => {
  const CALL = /(?:^\s*(?:\w+=\S* +)*|npx +|[&|;] +)ridgepoint(?=\s|$)([^#|>&;\n]*)/gm;
  const calls = blocksIn('sh', 'bash', 'yaml').flatMap(({ code, place }) =>
    [...code.replace(/\\\r?\n/g, ' ').matchAll(CALL)].map(([, line]) => ({ line, place })),
  );
  assert.ok(calls.length > 0 && programs.length > 0, 'no example was found');
  const faults = [];
  for (const { line, place } of calls)
    faults.push(...(await faultsOf(line.match(/\S+/g) ?? [])).map((fault) => `${place}: ${fault}`));
  assert.deepEqual(faults, []);
});
