// The linter holds the layers of the JavaScript. Each violation is planted in the text of a file that is never written.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { test } from 'node:test';
import { ESLint } from 'eslint';

const linter = new ESLint();

async function violations(filePath, text) {
  const [{ messages }] = await linter.lintText(text, { filePath });
  assert.deepEqual(
    messages.filter(({ fatal }) => fatal),
    [],
  );
  return messages.filter(({ ruleId, severity }) => ruleId === 'ridgepoint/layers' && severity === 2).length;
}

test('every way to write an import is seen', async () => {
  for (const text of [
    `import { h } from '../www/dom.js';`,
    `import type { Child } from '../www/dom.js';`,
    `import '../www/dom.js';`,
    `import css from '../www/styles/page.css' with { type: 'text' };`,
    `export { h } from '../www/dom.js';`,
    `export * from './model/../../www/dom.js';`,
    `await import('../www/dom.js');`,
    'await import(`../www/${name}.js`);',
    `export type Child = import('../www/dom.js').Child;`,
  ]) {
    assert.equal(await violations('js/planted.ts', text), 1, text);
  }
});

test('each layer keeps its boundary', async () => {
  for (const [file, allowed, ...refused] of [
    ['js/planted.ts', './errors.js', './cli/main.js', './charts/index.js', './pictures.js', 'node:fs'],
    ['js/model/planted.ts', '../errors.js', '../capture/recorder.js', '../../www/dom.js', 'ridgepoint'],
    ['js/capture/planted.ts', './hooks.js', '../wasm.js', './reports.js', '../cli/main.js', 'idb'],
    ['js/charts/planted.ts', '../display/runs.js', '../wasm.js', '../pictures/svg.js', '../../www/dom.js'],
    ['js/display/planted.ts', '../generated/types.js', '../charts/plot.js', '@observablehq/plot'],
    ['js/pictures/planted.ts', '../charts/plot.js', '../index.js', '../../www/styles/shell.css'],
    ['js/cli/planted.ts', 'node:fs', '../charts/index.js', '../pictures.js', '../../www/dom.js', '#charts'],
    ['www/planted.ts', 'ridgepoint', '../js/index.js', '../dist/index.js', 'ridgepoint/dist/index.js'],
    ['www/views/planted.ts', '#charts', '../../js/charts/plot.js', '@observablehq/plot', 'node:fs'],
  ]) {
    assert.equal(await violations(file, `import '${allowed}';`), 0, `${file} may import ${allowed}`);
    for (const path of refused)
      assert.equal(await violations(file, `import '${path}';`), 1, `${file} may not import ${path}`);
  }
});

test("the package's style sheets, which the linter does not read, import nothing", () => {
  const names = readdirSync('js/styles');
  assert.ok(names.includes('theme.css'));
  for (const name of names) assert.doesNotMatch(readFileSync(`js/styles/${name}`, 'utf8'), /@import|url\(/);
});
