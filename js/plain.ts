// Values on their way to the engine, which reads only plain data.

import { failure, messageOf } from './errors.js';
import type { Report } from './generated/types.js';

/** This is far deeper than any spec or report, and shallow enough for the engine's stack. It also ends a cycle. */
const MOST_DEPTH = 100;
/** A value may be about as large as the 64 MiB of JSON that a file may be. */
const MOST_SIZE = 64 * 2 ** 20;

/**
 * A copy of a value as JSON would hold it. A number that JSON would turn into null is refused, because null reads
 * as "not given". `what` names the value in an error, and `replaceArray` stands in for each typed array.
 */
export function plain(
  value: unknown,
  what: string,
  replaceArray?: (array: ArrayBufferView) => unknown,
): unknown {
  const path: (string | number)[] = [];
  let size = 0;

  function copy(given: unknown): unknown {
    if (replaceArray && ArrayBuffer.isView(given)) return replaceArray(given);
    const toJSON = (given as { toJSON?: unknown } | null | undefined)?.toJSON;
    const each: unknown = typeof toJSON === 'function' ? toJSON.call(given) : given;
    size += typeof each === 'string' ? each.length : 2;
    if (size > MOST_SIZE) throw new Error('it is larger than the limit of 64 MiB');
    if (typeof each === 'bigint') throw new Error(`${path.at(-1) ?? 'it'} is a BigInt`);
    if (typeof each === 'number' && !Number.isFinite(each))
      throw new Error(`${path.at(-1) ?? 'it'} is ${each}`);
    if (typeof each === 'function' || typeof each === 'symbol') return undefined;
    if (typeof each !== 'object' || each === null) return each;
    if (path.length >= MOST_DEPTH)
      throw new Error(`it holds itself, or is nested more than ${MOST_DEPTH} deep`);
    if (Array.isArray(each)) return Array.from(each, (item, index) => copyAt(index, item) ?? null);
    const fields = Object.entries(each).map(([key, item]) => [key, copyAt(key, item)] as const);
    return Object.fromEntries(fields.filter(([, item]) => item !== undefined));
  }

  function copyAt(key: string | number, given: unknown): unknown {
    path.push(key);
    const copied = copy(given);
    path.pop();
    return copied;
  }

  try {
    return copy(value) ?? null;
  } catch (cause) {
    const error = failure('bad-input', `${what} cannot be used: ${messageOf(cause)}.`, cause);
    const steps = path.map((key, depth) => (typeof key === 'number' ? `[${key}]` : depth ? `.${key}` : key));
    throw path.length > 0 ? Object.assign(error, { field: steps.join('') }) : error;
  }
}

/** A report without its analysis, which the engine always works out again. */
export function plainReport(report: Report, what = 'The report'): unknown {
  const isObject = typeof report === 'object' && report !== null && !Array.isArray(report);
  return plain(isObject ? { ...report, analysis: undefined } : report, what);
}

/** The options of a call, which must be an object. */
export function plainOptions(options: object): unknown {
  if (typeof options !== 'object' || options === null)
    throw failure('bad-input', 'The options must be an object.');
  return plain({ ...options }, 'The options');
}
