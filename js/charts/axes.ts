// Ranges, ticks and the wording of numbers on charts. Figures that a table holds are taken from it instead.

export type Range = [number, number];

const threeDigits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3, useGrouping: 'min2' });

export const plain = (value: number): string => threeDigits.format(value);

/** A param's value: exact, and in powers of two where it is a large multiple of one. */
export function compact(value: number): string {
  const [unit, suffix] = value % 2 ** 20 === 0 ? [2 ** 20, 'Mi'] : [2 ** 10, 'Ki'];
  return value >= 10_000 && value % unit === 0
    ? `${value / unit} ${suffix}`
    : String(Number(value.toPrecision(7)));
}

function scaled(value: number, units: string[], base = 1000): string {
  const power = Math.min(
    Math.max(Math.floor(Math.log2(value) / Math.log2(base) + 1e-9), 0),
    units.length - 1,
  );
  return `${plain(value / base ** power)} ${units[power]}`;
}

export const bandwidth = (gbps: number): string => scaled(gbps, ['GB/s', 'TB/s']);
export const rate = (giga: number, unit = 'FLOP/s'): string => scaled(giga, [`G${unit}`, `T${unit}`]);
export const size = (bytes: number): string => scaled(bytes, ['B', 'KiB', 'MiB', 'GiB'], 1024);
export const time = (microseconds: number): string => scaled(microseconds, ['µs', 'ms', 's']);
export const percent = (share: number): string => `${plain(share * 100)}%`;

/** The range of a log axis that holds `values`, widened by a factor at each end. */
export function around(values: number[], below: number, above = below): Range {
  return [Math.min(...values) / below, Math.max(...values) * above];
}

/** Every nth of `ticks`, so that at most `most` are left. */
export function thinned(ticks: number[], most: number): number[] {
  const step = Math.ceil(ticks.length / Math.max(Math.floor(most), 1));
  return ticks.filter((_, index) => index % step === 0);
}

/** Those of the rising `values` that lie far enough apart on a log axis with room for `most`. */
export function spaced(values: number[], [low, high]: Range, most: number): number[] {
  const factor = (high / low) ** (1 / most);
  const kept: number[] = [];
  for (const value of values) if (value >= (kept.at(-1) ?? 0) * factor) kept.push(value);
  return kept;
}

/** At most `most` round numbers on a log axis, as fine as will fit. */
export function logTicks([low, high]: Range, most: number): number[] {
  const first = Math.floor(Math.log10(low));
  const decades = Array.from(
    { length: Math.ceil(Math.log10(high)) - first + 1 },
    (_, index) => first + index,
  );
  const at = (digits: number[]) =>
    decades
      .flatMap((power) => digits.map((digit) => digit * 10 ** power))
      .filter((tick) => tick >= low && tick <= high);
  const finer = [
    [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8],
    [1, 1.5, 2, 3, 5, 7],
    [1, 2, 5],
  ].map(at);
  return finer.find((ticks) => ticks.length <= most) ?? thinned(at([1]), most);
}
