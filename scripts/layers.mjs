// The layers of the JavaScript, and an ESLint rule that holds them. ESLint's own `no-restricted-imports` reads only the
// text of a path and skips `import()`, so it cannot tell which file an import reaches.
import { posix, relative, sep } from 'node:path';
import { root } from './shell.mjs';

const TYPES = /^js\/generated\/types\.js$/;
const NPM_PACKAGE = /^(?!node:|ridgepoint(\/|$)|#|(js|www|dist|build)\/|\.)/;
/** The API: all of js/ but the folders and files that have a layer of their own. */
const API = /^js\/(?!(capture|charts|cli|display|pictures|styles)[/.])/;
/** The files of js/capture that run in the profiler's own page. The rest run inside other people's apps. */
const CAPTURE_API = /^js\/capture\/(index|replay|reports)\./;

/** A file belongs to the first layer that matches its path, and may import only what that layer lists. */
const LAYERS = [
  {
    name: 'The page',
    files: /^www\//,
    imports: [
      /^www\//,
      /^ridgepoint(\/capture)?$/,
      /^#(charts|display|engines|pictures)$/,
      /^(@codemirror|@lezer)\//,
      /^idb$/,
    ],
  },
  {
    name: 'The command line',
    files: /^js\/cli\//,
    imports: [/^js\/(cli|capture)\//, API, /^node:/, NPM_PACKAGE],
  },
  { name: 'The capture API', files: CAPTURE_API, imports: [/^js\/capture\//, API] },
  {
    name: 'The recorder',
    files: /^js\/capture\//,
    imports: [/^js\/capture\/(?!(index|replay|reports)\.)/, /^js\/errors\.js$/, TYPES],
  },
  {
    name: 'A picture export',
    files: /^js\/pictures[/.]/,
    imports: [/^js\/(pictures|charts|display|styles)\//, TYPES, /^linkedom\//],
  },
  {
    name: 'A chart',
    files: /^js\/charts\//,
    imports: [/^js\/(charts|display)\//, TYPES, /^@observablehq\/plot$/],
  },
  { name: 'Display code', files: /^js\/display\//, imports: [/^js\/display\//, TYPES] },
  // The pictures are too large for a first load, so the API may only import them on demand.
  { name: 'The API', files: /^js\//, imports: [API, /^idb$/], onDemand: [/^js\/pictures\.js$/] },
];

export const layersRule = {
  meta: {
    type: 'problem',
    messages: { crossed: '{{layer}} may not import {{target}}. scripts/layers.mjs lists what it may.' },
  },
  create(context) {
    const file = relative(root, context.filename).replaceAll(sep, '/');
    const { name, imports, onDemand = [] } = LAYERS.find(({ files }) => files.test(file));
    const checker = (allowed) => (node) => {
      const path = node.source?.value ?? node.source?.quasis?.[0].value.cooked;
      // An export may have no source, and a path that is computed at run time cannot be known.
      if (typeof path !== 'string') return;
      const target = path.startsWith('.') ? posix.join(posix.dirname(file), path) : path;
      if (!allowed.some((pattern) => pattern.test(target)))
        context.report({ node, messageId: 'crossed', data: { layer: name, target } });
    };
    return {
      'ImportDeclaration, ExportNamedDeclaration, ExportAllDeclaration, TSImportType': checker(imports),
      ImportExpression: checker([...imports, ...onDemand]),
    };
  },
};
