// Parsers of the sizes and times that flags take.

import { InvalidArgumentError } from 'commander';

const MOST_SECONDS = 3000;

export function seconds(text: string): number {
  const value = Number(text);
  if (!(value > 0 && value <= MOST_SECONDS))
    throw new InvalidArgumentError(`Give a number above 0, up to ${MOST_SECONDS}.`);
  return value;
}

/**
 * Parses a size such as `6GiB` or `800 MB`. A bare number is refused, as it could mean bytes or gigabytes.
 */
export function size(text: string): number {
  const [, digits, prefix, binary] = /^\s*(\d*\.?\d+)\s*(?:([kmgt])(i?)b?|b)\s*$/i.exec(text) ?? [];
  if (digits === undefined)
    throw new InvalidArgumentError('Give a size with its unit, such as 6GiB or 800MB.');
  const power = prefix ? 'kmgt'.indexOf(prefix.toLowerCase()) + 1 : 0;
  return Math.round(Number(digits) * (binary ? 1024 : 1000) ** power);
}
