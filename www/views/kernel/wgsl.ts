// WGSL for the editor: enough to colour it, indent it and comment it out. The browser's compiler is its judge.

import { HighlightStyle, StreamLanguage, syntaxHighlighting, type StringStream } from '@codemirror/language';
import { tags } from '@lezer/highlight';

const KEYWORD =
  /^(alias|break|case|const|const_assert|continue|continuing|default|diagnostic|discard|else|enable|fn|for|if|let|loop|override|requires|return|struct|switch|var|while|function|private|workgroup|uniform|storage|read|write|read_write)$/;
const TYPE =
  /^(bool|[fiu]32|f16|vec[2-4][fhiu]?|mat[2-4]x[2-4][fh]?|array|atomic|ptr|sampler\w*|texture_\w+)$/;
const NUMBER = /^(0x[\da-f]*\.?[\da-f]*(p[+-]?\d+)?|(\d+\.?\d*|\.\d+)(e[+-]?\d+)?)[iufh]?/i;
const NAME = /^[\p{XID_Start}_]\p{XID_Continue}*/u;

interface State {
  /** Block comments nest. */
  comments: number;
  brackets: number;
}

function token(stream: StringStream, state: State): string | null {
  if (stream.match('/*')) state.comments++;
  if (state.comments > 0) {
    while (state.comments > 0 && !stream.eol()) {
      if (stream.match('/*')) state.comments++;
      else if (stream.match('*/')) state.comments--;
      else stream.next();
    }
    return 'comment';
  }
  if (stream.eatSpace()) return null;
  if (stream.match(/^\/\/.*/)) return 'comment';
  if (stream.match(/^@\w*/)) return 'meta';
  if (stream.match(NUMBER) || stream.match(/^(true|false)\b/)) return 'number';
  if (stream.match(NAME)) {
    const word = stream.current();
    return KEYWORD.test(word) ? 'keyword' : TYPE.test(word) ? 'typeName' : null;
  }
  const mark = stream.next();
  if (mark === '{' || mark === '(') state.brackets++;
  if (mark === '}' || mark === ')') state.brackets = Math.max(0, state.brackets - 1);
  return null;
}

export const wgsl = [
  StreamLanguage.define<State>({
    name: 'wgsl',
    startState: () => ({ comments: 0, brackets: 0 }),
    token,
    indent: ({ brackets }, after, { unit }) => Math.max(0, brackets - Number(/^[})]/.test(after))) * unit,
    languageData: { commentTokens: { line: '//' }, indentOnInput: /^\s*[})]$/ },
  }),
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: tags.comment, color: 'var(--muted)', fontStyle: 'italic' },
      { tag: tags.keyword, color: 'var(--series-blue)', fontWeight: '600' },
      { tag: tags.typeName, color: 'var(--series-green)' },
      { tag: [tags.number, tags.meta], color: 'var(--series-orange)' },
    ]),
  ),
];
