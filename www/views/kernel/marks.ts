// What a run found, drawn on the lines of an editor.
//
// Marks belong to the text that was run. After an edit each one moves with its line, and goes if that line was changed.

import { lintGutter, setDiagnostics } from '@codemirror/lint';
import {
  ChangeSet,
  RangeSet,
  StateEffect,
  StateField,
  type ChangeDesc,
  type EditorState,
  type Line,
  type Text,
  type TransactionSpec,
} from '@codemirror/state';
import { EditorView, GutterMarker, gutter } from '@codemirror/view';
import { h } from '../../dom.js';

/** A place in the text that was run. With no column it is the whole line. */
export interface RunPosition {
  line: number;
  column?: number;
  length?: number;
}

export interface FaultMark extends RunPosition {
  severity: 'error' | 'warning';
  message: string;
}

export interface ShareMark {
  line: number;
  trafficShare: number;
  arithmeticShare: number;
}

export interface RunMarks {
  faults: FaultMark[];
  shares: ShareMark[];
}

export const NO_MARKS: RunMarks = { faults: [], shares: [] };

/** The text that was run, and every edit since. */
interface RunText {
  doc: Text;
  edits: ChangeDesc;
}

/** Says that the editor's text, as it is now, is being run. */
export const runBegan = StateEffect.define();

const runText = StateField.define<RunText | undefined>({
  create: () => undefined,
  update(run, { effects, changes, newDoc }) {
    // An undo can bring the very same text back.
    if (effects.some((effect) => effect.is(runBegan)) || run?.doc.eq(newDoc))
      return { doc: newDoc, edits: ChangeSet.empty(newDoc.length) };
    return run && { doc: run.doc, edits: run.edits.composeDesc(changes) };
  },
});

export const isEditedSinceRun = (state: EditorState): boolean => state.field(runText)?.edits.empty === false;

/** Where a line of the text that was run is now. It is undefined if the line has been changed or removed. */
function lineNow(state: EditorState, number: number): Line | undefined {
  const run = state.field(runText);
  if (!run || !(number >= 1 && number <= run.doc.lines)) return undefined;
  const then = run.doc.line(number);
  const [from, to] = [run.edits.mapPos(then.from, 1), run.edits.mapPos(then.to, -1)];
  const now = state.doc.lineAt(from);
  // Both ends must map onto it. Otherwise the line is gone, and this is another that reads the same.
  return now.text === then.text && now.from === from && now.to === to ? now : undefined;
}

export function rangeNow(
  state: EditorState,
  { line, column, length = 1 }: RunPosition,
): { from: number; to: number } | undefined {
  const row = lineNow(state, line);
  if (!row) return undefined;
  if (column === undefined) return { from: row.to - row.text.trimStart().length, to: row.to };
  const from = Math.min(row.from + Math.max(column - 1, 0), row.to);
  return { from, to: Math.min(from + Math.max(length, 1), row.to) };
}

function percent(share: number): string {
  if (!(share > 0)) return '';
  return share < 0.005 ? '<1%' : `${Math.round(share * 100)}%`;
}

class ShareMarker extends GutterMarker {
  constructor(readonly mark: ShareMark) {
    super();
  }

  override eq({ mark }: ShareMarker): boolean {
    return mark === this.mark;
  }

  override toDOM(): Node {
    const cell = (className: string, words: string, share: number) => {
      const element = h(
        'span',
        { className, title: `${percent(share) || 'None'} of the kernel’s ${words}` },
        percent(share),
      );
      element.style.setProperty('--share', `${share * 100}%`);
      return element;
    };
    const { trafficShare, arithmeticShare } = this.mark;
    return h(
      'div',
      { className: 'shares' },
      cell('traffic', 'memory traffic', trafficShare),
      cell('arithmetic', 'arithmetic', arithmeticShare),
    );
  }
}

const setShares = StateEffect.define<RangeSet<GutterMarker>>();

const shareMarkers = StateField.define<RangeSet<GutterMarker>>({
  create: () => RangeSet.empty,
  update: (markers, { effects, changes }) =>
    effects.find((effect) => effect.is(setShares))?.value ?? markers.map(changes),
});

/** The transaction that draws `marks` where their lines are now, in place of any others. */
export function drawMarks(state: EditorState, { faults, shares }: RunMarks): TransactionSpec[] {
  const diagnostics = faults.flatMap(({ severity, message, ...position }) => {
    const range = rangeNow(state, position);
    return range ? { ...range, severity, message } : [];
  });
  const markers = shares.flatMap((mark) => {
    const row = lineNow(state, mark.line);
    return row ? new ShareMarker(mark).range(row.from) : [];
  });
  return [setDiagnostics(state, diagnostics), { effects: setShares.of(RangeSet.of(markers, true)) }];
}

/** CodeMirror's own marks are data: images, which the page's policy forbids. */
const faultStyles = (severity: FaultMark['severity'], borderRadius: string) => ({
  [`.cm-lintRange.cm-lintRange-${severity}`]: {
    background: `var(--${severity}-tint)`,
    textDecoration: `underline wavy var(--${severity})`,
  },
  [`.cm-lint-marker.cm-lint-marker-${severity}`]: {
    content: 'normal',
    margin: '0.1em 0',
    borderRadius,
    background: `var(--${severity})`,
  },
});

const bar = (color: string) => ({
  background: `linear-gradient(to left, color-mix(in srgb, var(${color}) 30%, transparent) var(--share), transparent 0)`,
});

const THEME = EditorView.theme({
  ...faultStyles('error', '50%'),
  ...faultStyles('warning', '2px'),
  '.shares': {
    display: 'grid',
    gridTemplateColumns: '5ch 5ch',
    gap: '3px',
    padding: '0 3px',
    color: 'var(--ink)',
    textAlign: 'right',
  },
  '.shares span': { paddingRight: '2px' },
  '.shares .traffic': bar('--series-blue'),
  '.shares .arithmetic': bar('--series-orange'),
});

export const marks = [
  runText,
  shareMarkers,
  lintGutter(),
  gutter({ markers: (view) => view.state.field(shareMarkers) }),
  THEME,
];
