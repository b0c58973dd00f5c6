// Turns what a caller gave into the files to read. A repository stands for all its variants.

import { failure, messageOf } from '../errors.js';
import { Refusal, inNode, type Fetching } from './fetching.js';
import { repositoryAt, repositoryNamed, variantsIn, type Repository } from './hub.js';
import { onServer, placeOf, type Place } from './sources.js';

/** This starts as a host's name does, with a dot in it, and has a path after that. */
const NO_SCHEME = /^\s*(([a-z\d-]+\.)+[a-z]{2,}|localhost|\d+(\.\d+){3})(:\d+)?\/./i;

export interface Input {
  place: Place;
  /** The index of what it came from, among all that the caller gave. */
  index: number;
  /** Whether it was found by listing a repository. */
  listed?: boolean;
  /** What to add to the message if it cannot be read. */
  advice?: string;
}

export async function inputsOf(sources: unknown[], fetching: Fetching): Promise<Input[]> {
  const places: Place[] = [];
  sources.forEach((source, index) => places.push(placeOf(source, index, fetching, places)));
  const inputs: Input[] = [];
  for (const [index, place] of places.entries()) {
    const source = sources[index];
    const text = typeof source === 'string' ? source.trim() : '';
    const linked = place.url && repositoryAt(place.url);
    const named = NO_SCHEME.test(text) ? undefined : repositoryNamed(text);
    if (linked) {
      inputs.push(...(await listed(linked, index, fetching, '')));
    } else if (named && (await isAbsent(place))) {
      // In a page, the caller's headers may have been meant for the page's own server.
      const own = inNode() ? fetching : { ...fetching, headers: new Headers() };
      inputs.push(
        ...(await listed(
          named,
          index,
          own,
          'There is no such file, so it was taken as a Hugging Face repository. ',
        )),
      );
    } else {
      const advice = NO_SCHEME.test(text)
        ? ` If it is a link, it lacks its scheme: start it with https://.`
        : '';
      inputs.push({ place, index, advice });
    }
  }
  return inputs;
}

/** A name such as `models/small` is a path or a relative link if anything is there. */
async function isAbsent(place: Place): Promise<boolean> {
  if (!place.url) return !process.getBuiltinModule('node:fs').existsSync(place.address ?? '');
  // Some servers answer with their front page for a file that they lack.
  const isPage = (start: Uint8Array) => /^\s*</.test(new TextDecoder().decode(start));
  const isMissing = (thrown: unknown) => thrown instanceof Refusal && thrown.status === 404;
  return place.lend((file) => file.read(0, 16)).then(isPage, isMissing);
}

async function listed(
  repository: Repository,
  index: number,
  fetching: Fetching,
  why: string,
): Promise<Input[]> {
  try {
    const links = await variantsIn(repository, fetching);
    return links.map((url) => ({ place: onServer(url, fetching), index, listed: true }));
  } catch (cause) {
    if (fetching.signal?.aborted) throw failure('cancelled', 'The reading was cancelled.');
    throw failure('bad-file', `${repository.name}: ${why}${messageOf(cause)}`, cause);
  }
}
