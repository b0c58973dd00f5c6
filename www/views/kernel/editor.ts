// The shader's editor.

import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { bracketMatching, indentOnInput } from '@codemirror/language';
import { lintGutter, setDiagnostics } from '@codemirror/lint';
import { EditorView, keymap, lineNumbers, placeholder, type ViewUpdate } from '@codemirror/view';
import type { RidgepointError } from 'ridgepoint';
import { h } from '../../dom.js';
import { wgsl } from './wgsl.js';

export type Diagnostic = NonNullable<RidgepointError['diagnostics']>[number];

export interface EditorEvents {
  /** `whole` is a paste or drop in place of all that was there. */
  changed(how: 'typed' | 'pasted' | 'whole'): void;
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
  // CodeMirror's own marks are data: images, which the page's policy forbids.
  '.cm-lintRange.cm-lintRange-error': {
    background: 'var(--error-tint)',
    textDecoration: 'underline wavy var(--error)',
  },
  '.cm-lint-marker.cm-lint-marker-error': {
    content: 'normal',
    margin: '0.1em 0',
    borderRadius: '50%',
    background: 'var(--error)',
  },
});

function kindOf({ transactions, changes, startState }: ViewUpdate): 'typed' | 'pasted' | 'whole' {
  if (!transactions.some((each) => each.isUserEvent('input.paste') || each.isUserEvent('input.drop')))
    return 'typed';
  let kept = '';
  changes.iterGaps((from, _, length) => (kept += startState.sliceDoc(from, from + length)));
  return kept.trim() === '' ? 'whole' : 'pasted';
}

export class Editor {
  readonly element = h('div', { className: 'editor' });
  readonly #view: EditorView;
  #replacing = false;

  constructor(events: EditorEvents) {
    // In a shadow root CodeMirror adopts its style sheet. Elsewhere it adds an element, which the policy forbids.
    const root = this.element.attachShadow({ mode: 'open' });
    this.#view = new EditorView({
      root,
      parent: root,
      extensions: [
        lineNumbers(),
        lintGutter(),
        history(),
        indentOnInput(),
        bracketMatching(),
        placeholder('Paste a WGSL compute shader'),
        EditorView.lineWrapping,
        wgsl,
        THEME,
        // Tab is left alone, so that the keyboard can leave the editor.
        keymap.of([
          { key: 'Mod-Enter', run: () => (events.run(), true) },
          ...defaultKeymap,
          ...historyKeymap,
        ]),
        EditorView.contentAttributes.of({ 'aria-label': 'WGSL shader', tabindex: '0' }),
        EditorView.updateListener.of((update) => {
          if (update.docChanged && !this.#replacing) events.changed(kindOf(update));
        }),
      ],
    });
  }

  get text(): string {
    return this.#view.state.doc.toString();
  }

  set text(text: string) {
    this.#replacing = true;
    const changes = { from: 0, to: this.#view.state.doc.length, insert: text.replace(/^\ufeff/, '') };
    this.#view.dispatch({ changes, selection: { anchor: 0 } });
    this.#replacing = false;
    this.mark([]);
  }

  /** Puts the compiler's messages on their lines, in place of the last ones, and brings the first into view. */
  mark(diagnostics: Diagnostic[]): void {
    const marks = diagnostics.map((each) => ({
      ...this.#range(each),
      severity: 'error' as const,
      message: each.message,
    }));
    const effects = marks[0] && EditorView.scrollIntoView(marks[0].from, { y: 'nearest', yMargin: 60 });
    this.#view.dispatch(setDiagnostics(this.#view.state, marks), { effects });
  }

  goTo(diagnostic: Diagnostic): void {
    const { from, to } = this.#range(diagnostic);
    this.#view.dispatch({ selection: { anchor: from, head: to }, scrollIntoView: true });
    this.#view.focus();
  }

  /** The text may have changed since it was compiled, so places are held within it. */
  #range({ line, column, length }: Diagnostic): { from: number; to: number } {
    const { doc } = this.#view.state;
    const row = doc.line(Math.min(Math.max(line, 1), doc.lines));
    const from = Math.min(row.from + Math.max(column - 1, 0), row.to);
    return { from, to: Math.min(from + Math.max(length, 1), row.to) };
  }
}
