// Markup as text. Whatever is put into a template is escaped, unless it is markup itself.

export class Markup {
  constructor(readonly text: string) {}
}

type MarkupPart = Markup | string | number | false | null | undefined | MarkupPart[];

/** XML has no way at all to hold control characters or half a surrogate pair. */
export const writable = (text: string): string => text.replace(/[^\P{Cc}\n]|[\p{Cs}\ufffe\uffff]/gu, ' ');

function textOf(part: MarkupPart): string {
  if (part instanceof Markup) return part.text;
  if (Array.isArray(part)) return part.map(textOf).join('');
  if (part === false) return '';
  return writable(String(part ?? '')).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
}

export function markup(literals: TemplateStringsArray, ...parts: MarkupPart[]): Markup {
  return new Markup(String.raw({ raw: literals }, ...parts.map(textOf)));
}
