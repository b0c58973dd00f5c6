// Drives the workbench, for the tests of it.
import { deflateSync } from 'node:zlib';
import { SHOWN, measure, says } from './page.mjs';

export const SCALE = `struct Settings { factor: f32, count: u32 }
override WG: u32 = 64;
@group(0) @binding(0) var<storage, read> given: array<f32>;
@group(0) @binding(1) var<storage, read_write> scaled: array<f32>;
@group(0) @binding(2) var<uniform> settings: Settings;

@compute @workgroup_size(WG)
fn scale(@builtin(global_invocation_id) id: vec3u) {
  if (id.x < settings.count) { scaled[id.x] = settings.factor * given[id.x]; }
}`;
export const SPEC = {
  source: SCALE,
  params: { N: 16384, WG: 64 },
  workgroups: ['ceil(N / WG)'],
  bindings: {
    given: { length: 'N' },
    scaled: { length: 'N' },
    settings: { value: { factor: 2, count: 'N' } },
  },
};
export const MESSAGES = `${SHOWN} .messages`;

export const hashOf = (text) => `#/kernel?${deflateSync(text).toString('base64url')}`;
export const field = (name) => `${SHOWN} [name="${name}"]`;
export const valueOf = (page, name) => page.$eval(field(name), (input) => input.value);
export const inEditor = (page, selector, editor = '.editor') =>
  page.$eval(
    editor,
    (host, selector) => [...host.shadowRoot.querySelectorAll(selector)].map((each) => each.textContent),
    selector,
  );

/** The editor's shortcuts take the Command key on a Mac. */
export async function withControl(page, key) {
  const modifier = process.platform === 'darwin' ? 'Meta' : 'Control';
  await page.keyboard.down(modifier);
  await page.keyboard.press(key);
  await page.keyboard.up(modifier);
}

export async function pasteOverAll(page, text, editor = '.editor') {
  await page.click(editor);
  await withControl(page, 'a');
  await page.$eval(
    editor,
    (host, text) => {
      const paste = new ClipboardEvent('paste', { bubbles: true, cancelable: true });
      Object.defineProperty(paste, 'clipboardData', { value: { getData: () => text } });
      host.shadowRoot.querySelector('.cm-content').dispatchEvent(paste);
    },
    text,
  );
}

export const run = (page, words = 'Profile kernel') => measure(page, words);

export async function openWorkbench({ visit }, t, spec, options = {}) {
  const page = await visit(t, { hash: spec ? hashOf(JSON.stringify(spec)) : '#/kernel', ...options });
  await page.waitForSelector('.spec-fields input');
  if (spec) await says(page, MESSAGES, 'came in a link');
  return page;
}

export async function reload(page) {
  await page.reload();
  for (const late of ['.spec-fields input', '.adapter:not([hidden])']) await page.waitForSelector(late);
}

/** The editor of a shader that the spec holds at `path`, such as `reference.source`. */
export const editorAt = (path) => `[data-shader="${path}"] .editor`;
export const shaderIn = async (page, editor) => (await inEditor(page, '.cm-line', editor)).join('\n');
export const specOf = async (page) => JSON.parse(await valueOf(page, 'spec'));
export const listed = (page) =>
  page.$$eval(`${field('kernel')} option`, (all) => all.map((each) => each.textContent));

export async function openKernel(page, name) {
  const options = await page.$$eval(`${field('kernel')} option`, (all) =>
    all.map((each) => [each.textContent, each.value]),
  );
  await page.select(field('kernel'), new Map(options).get(name));
}

/** Selects the first `old` in an editor, and types `text` over it. */
export async function retype(page, old, text, editor = '.editor') {
  await page.click(editor);
  await page.$eval(
    editor,
    ({ shadowRoot }, old) => {
      // CodeMirror keeps its view on this element.
      const { view } = shadowRoot.querySelector('.cm-content').cmTile;
      const anchor = view.state.doc.toString().indexOf(old);
      view.dispatch({ selection: { anchor, head: anchor + old.length } });
    },
    old,
  );
  await (text === '' ? page.keyboard.press('Backspace') : page.keyboard.type(text));
}
