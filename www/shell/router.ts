import { h, part } from '../dom.js';
import type { Screen } from './screen.js';

/** Shows the screen that the address names after its `#`, which needs nothing of the server. */
export class Router {
  current: Screen;
  readonly #links: Map<Screen, HTMLAnchorElement>;

  constructor(readonly screens: readonly [Screen, ...Screen[]]) {
    this.current = screens[0];
    this.#links = new Map(screens.map((each) => [each, h('a', { href: hashOf(each) }, each.view.title)]));
    part('nav').append(...this.#links.values());
    part('main').append(...screens.map((screen) => screen.element));
    this.#follow();
    addEventListener('hashchange', () => this.#arrive());
  }

  go(screen: Screen): void {
    if (screen === this.current) return;
    // Setting the hash would raise its event later, and that would undo the scroll to a report.
    history.pushState(null, '', hashOf(screen));
    this.#arrive();
  }

  #arrive(): void {
    this.#follow();
    scrollTo(0, 0);
    this.current.heading.focus({ preventScroll: true });
  }

  #follow(): void {
    // What follows a `?` is the view's own.
    const [place] = location.hash.split('?');
    this.current = this.screens.find((screen) => hashOf(screen) === place) ?? this.screens[0];
    for (const [screen, link] of this.#links) {
      screen.element.hidden = screen !== this.current;
      link.ariaCurrent = screen === this.current ? 'page' : null;
    }
    document.title = `${this.current.view.title} · Ridgepoint`;
    this.current.mounted.entered?.(location.hash);
    void this.current.draw();
  }
}

function hashOf(screen: Screen): string {
  return `#/${screen.view.id}`;
}
