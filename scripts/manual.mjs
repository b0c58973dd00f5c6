// Turns the README and docs/ into pages beside the page itself, so that the manual needs no network.
import { cpSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { Marked } from 'marked';
import { gfmHeadingId } from 'marked-gfm-heading-id';
import { root } from './shell.mjs';

/** The name in the manual of a file of the repository, or undefined for one that is not in it. */
function nameInManual(path) {
  if (path === 'README.md') return 'index.html';
  return path.startsWith('docs/') ? path.slice('docs/'.length).replace(/\.md$/, '.html') : undefined;
}

function markdownIn(file) {
  const walkTokens = (token) => {
    if (!['link', 'image'].includes(token.type) || /^(\w+:|#)/.test(token.href)) return;
    const [path, fragment] = token.href.split(/(?=#)/);
    const name = nameInManual(posix.join(posix.dirname(file), path));
    // A link to the source would lead nowhere from here, so only its words are kept.
    if (name === undefined) token.type = 'text';
    else token.href = name + (fragment ?? '');
  };
  return new Marked(gfmHeadingId(), { walkTokens });
}

function pageOf(file) {
  const body = markdownIn(file)
    .parse(readFileSync(join(root, file), 'utf8'))
    // These scroll sideways on a phone, so the keyboard must be able to reach them.
    .replaceAll('<pre>', '<pre tabindex="0">')
    .replaceAll('<table>', '<div class="scroller" tabindex="0"><table>')
    .replaceAll('</table>', '</table></div>');
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'self'; img-src 'self'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${/<h1.*?>(.*)<\/h1>/.exec(body)[1]} · Ridgepoint manual</title>
<link rel="icon" href="../icon.svg">
<link rel="stylesheet" href="../page.css">
<header class="masthead"><div class="masthead-row">
<span class="brand"><img src="../icon.svg" alt="" width="24" height="24">Ridgepoint</span>
<nav aria-label="Manual"><a href="index.html#manual">Contents</a><a href="../index.html">Open the profiler</a></nav>
</div></header>
<main class="manual">
${body}</main>
</html>
`;
}

export function buildManual(outdir) {
  mkdirSync(outdir, { recursive: true });
  const pages = readdirSync(join(root, 'docs')).filter((name) => name.endsWith('.md'));
  for (const file of ['README.md', ...pages.map((name) => `docs/${name}`)])
    writeFileSync(join(outdir, nameInManual(file)), pageOf(file));
  cpSync(join(root, 'docs/images'), join(outdir, 'images'), { recursive: true });
}
