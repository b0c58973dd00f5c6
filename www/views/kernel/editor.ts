// The editor of one shader.

import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { bracketMatching, indentOnInput } from '@codemirror/language';
import { EditorState, type Extension } from '@codemirror/state';
import { EditorView, keymap, lineNumbers, placeholder, type ViewUpdate } from '@codemirror/view';
import { h } from '../../dom.js';
import {
  NO_MARKS,
  drawMarks,
  isEditedSinceRun,
  marks,
  rangeNow,
  runBegan,
  type RunMarks,
  type RunPosition,
} from './marks.js';
import { wgsl } from './wgsl.js';

export interface ShaderEdit {
  /** Whether it was pasted or dropped, and not typed. */
  pasted: boolean;
  /** Whether nothing of the text before it is left. */
  wholly: boolean;
}

export interface EditorEvents {
  changed(text: string, edit: ShaderEdit): void;
  run(): void;
}

const THEME = EditorView.theme({
  '&': { height: '100%', fontSize: '0.8125rem' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { fontFamily: 'var(--mono)', lineHeight: '1.55' },
  '.cm-content': { caretColor: 'var(--ink)' },
  '.cm-gutters': { background: 'var(--page)', color: 'var(--muted)', borderColor: 'var(--line)' },
  '.cm-placeholder': { color: 'var(--muted)' },
  '.cm-tooltip': { background: 'var(--surface)', borderColor: 'var(--edge)', maxWidth: '60ch' },
});

/** When Chromium itself types over a selection, it adds a style attribute that the page's policy forbids. */
const typeOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    if (inputType !== 'insertText' || !data || view.state.selection.main.empty) return false;
    view.dispatch(view.state.replaceSelection(data), { userEvent: 'input.type', scrollIntoView: true });
    return true;
  },
});

function editOf({ transactions, changes, startState }: ViewUpdate): ShaderEdit {
  let kept = '';
  changes.iterGaps((from, _, length) => (kept += startState.sliceDoc(from, from + length)));
  return {
    pasted: transactions.some((each) => each.isUserEvent('input.paste') || each.isUserEvent('input.drop')),
    wholly: kept.trim() === '',
  };
}

/** A text as the editor holds it: with no byte-order mark, and with one kind of line break. */
export const asEdited = (text: string): string => text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');

export class Editor {
  readonly element = h('div', { className: 'editor' });
  /** Says what the figures beside the lines are, while there are any. */
  readonly caption = h('p', { className: 'hint shares-caption', hidden: true });
  readonly #view: EditorView;
  readonly #extensions: Extension;
  #marks = NO_MARKS;
  #settingText = false;

  /** `label` is its name for a screen reader. */
  constructor(label: string, events: EditorEvents) {
    this.#extensions = [
      lineNumbers(),
      marks,
      history(),
      indentOnInput(),
      bracketMatching(),
      placeholder('Paste a WGSL compute shader'),
      EditorView.lineWrapping,
      typeOverSelection,
      wgsl,
      THEME,
      // Tab is left alone, so that the keyboard can leave the editor.
      keymap.of([{ key: 'Mod-Enter', run: () => (events.run(), true) }, ...defaultKeymap, ...historyKeymap]),
      EditorView.contentAttributes.of({ 'aria-label': label, tabindex: '0' }),
      EditorView.updateListener.of((update) => {
        if (!update.docChanged) return;
        if (this.#marks !== NO_MARKS) this.#draw();
        if (!this.#settingText) events.changed(this.text, editOf(update));
      }),
    ];
    // In a shadow root CodeMirror adopts its style sheet. Elsewhere it adds an element, which the policy forbids.
    const root = this.element.attachShadow({ mode: 'open' });
    this.#view = new EditorView({ root, parent: root, extensions: this.#extensions });
  }

  get text(): string {
    return this.#view.state.doc.toString();
  }

  /** Takes an edit that was made elsewhere: in the JSON, or in another tab. */
  set text(text: string) {
    if (asEdited(text) === this.text) return;
    this.#settingText = true;
    this.#view.dispatch({ changes: { from: 0, to: this.#view.state.doc.length, insert: asEdited(text) } });
    this.#settingText = false;
  }

  /** Starts on another kernel's shader. The history goes too, since an undo would bring the last kernel's text into it. */
  reset(text: string): void {
    this.#view.setState(EditorState.create({ doc: asEdited(text), extensions: this.#extensions }));
    this.#view.scrollDOM.scrollTop = 0;
    this.mark(NO_MARKS);
  }

  /** Says that the text is being run as it is now. Marks that are given later refer to this text. */
  beginRun(): void {
    this.#view.dispatch({ effects: runBegan.of(null) });
    this.mark(NO_MARKS);
  }

  /** Draws a run's marks in place of the last ones, and brings the first error into the editor's view. */
  mark(marks: RunMarks): void {
    this.#marks = marks;
    this.#draw();
    const first = marks.faults.find(({ column }) => column !== undefined);
    const range = first && rangeNow(this.#view.state, first);
    if (range)
      this.#view.dispatch({ effects: EditorView.scrollIntoView(range.from, { y: 'nearest', yMargin: 60 }) });
  }

  /** Selects a place of the text that was run. Returns false if its line has been changed since. */
  goTo(position: RunPosition): boolean {
    const range = rangeNow(this.#view.state, position);
    if (!range) return false;
    this.#view.dispatch({ selection: { anchor: range.from, head: range.to }, scrollIntoView: true });
    this.#view.focus();
    return true;
  }

  focus(): void {
    this.#view.focus();
  }

  destroy(): void {
    this.#view.destroy();
  }

  #draw(): void {
    const { state } = this.#view;
    this.#view.dispatch(...drawMarks(state, this.#marks));
    this.caption.hidden = this.#marks.shares.length === 0;
    this.caption.replaceChildren(
      'Each line’s share of ',
      h('span', { className: 'traffic' }, 'memory traffic'),
      ' and of ',
      h('span', { className: 'arithmetic' }, 'arithmetic'),
      isEditedSinceRun(state) ? ', as counted before your edits.' : ', as counted in the last run.',
    );
  }
}
