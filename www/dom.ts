// Builds elements. A string child becomes a text node, so nothing from a report is ever read as markup.

export type Child = Node | string | false | null | undefined;

type Properties<E> = Partial<Omit<E, 'innerHTML' | 'outerHTML' | 'style'>>;

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Properties<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child): child is Node | string => Boolean(child)));
  return element;
}

/** The element of index.html that `selector` names. */
export function part(selector: string): HTMLElement {
  const element = document.querySelector<HTMLElement>(selector);
  if (!element) throw new Error(`The page has no ${selector}.`);
  return element;
}
