// An editor for every shader that will run: the kernel's own, each dispatch's, and the reference's.

import type { KernelSpec } from 'ridgepoint';
import { h } from '../../dom.js';
import { button } from '../../widgets.js';
import { Editor, type ShaderEdit } from './editor.js';
import { specIn, type KernelText } from './kernel-text.js';
import { dispatchPaths, fieldOf, isObject, valueAt, type SpecPath } from './paths.js';

export interface ShaderEvents {
  /** The main editor's text changed. */
  changed(text: string, edit: ShaderEdit): void;
  /** The text of a shader that the spec holds changed. */
  changedInSpec(path: SpecPath, text: string): void;
  addReference(): void;
  removeReference(): void;
  run(): void;
}

/** The field of the spec whose shader is in the main editor. */
const MAIN_SHADER = 'source';
const MAIN_TITLE = 'Shader';
/** The package refuses a spec with more dispatches than this, in the kernel or in its reference, so no shader past them runs. */
const MOST_DISPATCHES = 256;

interface ShaderPanel {
  element: HTMLElement;
  editor: Editor;
  title: string;
}

/** The paths of the shaders that the spec holds, in the order in which they are shown. */
function shaderPaths(spec: KernelSpec): SpecPath[] {
  const dispatchesAt = (path: SpecPath) => dispatchPaths(spec, path).slice(0, MOST_DISPATCHES);
  return [...dispatchesAt([]), ['reference'], ...dispatchesAt(['reference'])]
    .map((path) => [...path, 'source'])
    .filter((path) => typeof valueAt(spec, path) === 'string');
}

function titleOf(path: SpecPath): string {
  const index = path.find((step) => typeof step === 'number');
  if (path[0] !== 'reference') return `Shader of dispatch ${Number(index) + 1}`;
  return index === undefined ? 'Reference shader' : `Reference shader of dispatch ${index + 1}`;
}

/** What to say over the main editor when some dispatches do not run its shader. */
function mainNote(spec: KernelSpec): string {
  const dispatches = dispatchPaths(spec);
  const using = dispatches.flatMap((path, index) =>
    valueAt(spec, [...path, 'source']) == null ? index + 1 : [],
  );
  if (using.length === dispatches.length) return '';
  if (using.length === 0) return 'This one does not run, since each dispatch has its own shader below.';
  return `This one runs in dispatch ${using.join(', ')}. The others have their own shaders below.`;
}

export class ShaderEditors {
  readonly element: HTMLElement;
  readonly main: Editor;
  readonly #mainPanel: HTMLElement;
  readonly #mainNote = h('span', { className: 'hint' });
  readonly #others = h('div', { className: 'other-shaders' });
  readonly #referenceRow = h('div', { className: 'reference-row' });
  /** By the field of the spec that holds each shader. */
  readonly #panels = new Map<string, ShaderPanel>();

  constructor(readonly events: ShaderEvents) {
    this.main = new Editor('WGSL shader', events);
    this.#mainPanel = panel(MAIN_TITLE, this.main, this.#mainNote);
    this.element = h('div', { className: 'shaders' }, this.#mainPanel, this.#others, this.#referenceRow);
  }

  /** Starts on another kernel, with no marks and no history to undo. */
  reset(kernel: KernelText): void {
    this.main.reset(kernel.source);
    this.#keepOnly([]);
    this.show(kernel);
  }

  show({ source, spec: text }: KernelText): void {
    this.main.text = source;
    const spec = specIn(text);
    // These shaders are held in the JSON, so an edit would have nowhere to go while that is broken.
    this.#others.inert = this.#referenceRow.inert = !spec;
    if (!spec) return;
    const paths = shaderPaths(spec);
    this.#keepOnly(paths.map(fieldOf));
    paths.forEach((path, index) => {
      const { element } = this.#panelFor(path, String(valueAt(spec, path)));
      const occupant = this.#others.children.item(index);
      if (occupant !== element) this.#others.insertBefore(element, occupant);
    });
    this.#mainNote.textContent = mainNote(spec);
    this.#mainPanel.classList.toggle(
      'unused',
      source.trim() === '' && paths.some(([key]) => key === 'dispatches'),
    );
    this.#showReferenceRow(isObject(spec.reference));
  }

  /** The editor of the shader at `field`, such as `reference.source`. */
  at(field: string): Editor | undefined {
    return field === MAIN_SHADER ? this.main : this.#panels.get(field)?.editor;
  }

  /** The heading of that editor. */
  titleAt(field: string): string {
    return this.#panels.get(field)?.title ?? MAIN_TITLE;
  }

  all(): [field: string, editor: Editor][] {
    return [
      [MAIN_SHADER, this.main],
      ...[...this.#panels].map(([field, { editor }]): [string, Editor] => [field, editor]),
    ];
  }

  #keepOnly(fields: string[]): void {
    for (const [field, { element, editor }] of this.#panels) {
      if (fields.includes(field)) continue;
      editor.destroy();
      element.remove();
      this.#panels.delete(field);
    }
  }

  #panelFor(path: SpecPath, text: string): ShaderPanel {
    const known = this.#panels.get(fieldOf(path));
    if (known) {
      known.editor.text = text;
      return known;
    }
    const editor = new Editor(titleOf(path), {
      changed: (text) => this.events.changedInSpec(path, text),
      run: this.events.run,
    });
    editor.reset(text);
    const made = { editor, title: titleOf(path), element: panel(titleOf(path), editor) };
    made.element.dataset.shader = fieldOf(path);
    this.#panels.set(fieldOf(path), made);
    return made;
  }

  #showReferenceRow(has: boolean): void {
    if (this.#referenceRow.dataset.has === String(has)) return;
    this.#referenceRow.dataset.has = String(has);
    const [hint, action] = has
      ? [
          'The kernel’s outputs must match this reference’s.',
          button('Remove the reference', this.events.removeReference, 'quiet'),
        ]
      : [
          'Once it is right, check later versions against it.',
          button('Use this version as the reference', this.events.addReference, 'quiet'),
        ];
    this.#referenceRow.replaceChildren(h('span', { className: 'hint' }, hint), action);
  }
}

function panel(title: string, editor: Editor, note?: HTMLElement): HTMLElement {
  return h(
    'div',
    { className: 'shader' },
    h('p', { className: 'shader-title' }, h('strong', {}, title), ' ', note),
    editor.element,
    editor.caption,
  );
}
