// Hugging Face: its links, and the variants of a model that a repository holds.

import { Refusal, hubAddress, isHub, request, type Fetching } from './fetching.js';
import { SILENCE_MS } from './remote.js';

/** A page of the listing holds 1,000 files. */
const MOST_PAGES = 10;
/** The engine takes as many models in one call. */
const MOST_VARIANTS = 64;
const ALIASES = /^(www\.huggingface\.co|(www\.)?hf\.co)$/;
/** `owner/name`, and after a colon some text that the files' paths must hold. */
const NAME = /^(\w[\w.-]*\/\w[\w.-]*)(?::([\w./-]+))?$/;
const FILE_ENDING = /\.(gguf|onnx|safetensors|json|bin)$/i;
/** One file of each variant leads to the rest: a GGUF model's first shard, and a safetensors model's index. */
const VARIANT = /\.(gguf|onnx|safetensors|safetensors\.index\.json)$/i;
const FOLLOWER = /-(?!00001-)\d{5}-of-\d{5}\.gguf$|-\d{5}-of-\d{5}\.safetensors$/i;

export interface Repository {
  /** The address of the hub that holds it. */
  hub: string;
  name: string;
  /** The revision and the folder are as they are written in a link. */
  revision: string;
  folder: string;
  filter: string;
}

/** Hugging Face shows a page at `blob/`, and serves the file at `resolve/`. */
export function downloadUrl(url: URL): URL {
  const direct = new URL(url);
  if (ALIASES.test(url.hostname)) direct.hostname = 'huggingface.co';
  if (direct.hostname === 'huggingface.co' || isHub(direct))
    direct.pathname = url.pathname.replace(/^((?:\/[^/]+){2,3}?)\/blob\//, '$1/resolve/');
  return direct;
}

/** Reads a name such as `owner/name` or `owner/name:Q4_K_M`. */
export function repositoryNamed(text: string): Repository | undefined {
  const [, name, filter = ''] = NAME.exec(text.trim()) ?? [];
  if (name === undefined || FILE_ENDING.test(name)) return undefined;
  return { hub: hubAddress(), name, revision: 'main', folder: '', filter };
}

/** Reads a link to a repository's page, or to one of its folders. */
export function repositoryAt(url: URL): Repository | undefined {
  const [, path = '', revision = 'main', folder = ''] =
    /^\/([^/]+\/[^/]+)(?:\/tree\/([^/]+)(\/.+?)?)?\/?$/.exec(url.pathname) ?? [];
  const named = isHub(url) ? repositoryNamed(path) : undefined;
  return named && { ...named, hub: url.origin, revision, folder };
}

async function pathsIn({ hub, name, revision, folder }: Repository, fetching: Fetching): Promise<string[]> {
  const first = new URL(`${hub}/api/models/${name}/tree/${revision}${folder}?recursive=true`);
  const paths: string[] = [];
  let next: string | undefined = first.href;
  for (let page = 0; next !== undefined; page++) {
    if (page === MOST_PAGES)
      throw new Error('It has too many files to list. Give a link to one of its folders.');
    const signal = AbortSignal.any([
      AbortSignal.timeout(SILENCE_MS),
      ...(fetching.signal ? [fetching.signal] : []),
    ]);
    const [response] = await request(first, new URL(next, first), { ...fetching, signal });
    if (response.status === 404)
      throw new Error(`${first.host} has no such repository (404). Check its name.`);
    if (!response.ok) throw new Refusal(response.status);
    const entries: unknown = await response.json().catch(() => undefined);
    if (!Array.isArray(entries)) throw new Error(`${first.host} did not answer with a list of files.`);
    for (const entry of entries as ({ type?: unknown; path?: unknown } | null)[])
      if (entry?.type === 'file' && typeof entry.path === 'string') paths.push(entry.path);
    next = /<([^>]+)>;\s*rel="next"/.exec(response.headers.get('Link') ?? '')?.[1];
  }
  return paths;
}

/** Resolves to the link of the first file of each variant. */
export async function variantsIn(repository: Repository, fetching: Fetching): Promise<URL[]> {
  const { hub, name, revision, filter } = repository;
  const all = (await pathsIn(repository, fetching)).filter(
    (path) => VARIANT.test(path) && !FOLLOWER.test(path),
  );
  const paths = all.filter((path) => path.toLowerCase().includes(filter.toLowerCase()));
  if (all.length === 0) throw new Error('It holds no GGUF, ONNX or safetensors file.');
  if (paths.length === 0)
    throw new Error(`None of its files has ${filter} in its path. One of them is ${all[0]}.`);
  if (paths.length > MOST_VARIANTS)
    throw new Error(
      `It holds ${paths.length} variants, and the limit is ${MOST_VARIANTS}. Name some of them, as in ${name}:Q4, or give a link to a folder.`,
    );
  return paths.map((path) => new URL(`${hub}/${name}/resolve/${revision}/${encodedPath(path)}`));
}

export const encodedPath = (path: string) => path.split('/').map(encodeURIComponent).join('/');
