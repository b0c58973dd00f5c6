import type { Diagnostic, ErrorCode as EngineCode, Report, SourcePosition } from './generated/types.js';

/**
 * The engine's codes, and the package's own: `disposed` for a call on a profiler after `dispose()`,
 * `load-failed` when the WebAssembly file cannot be fetched, `store-failed` when saved profiles cannot be
 * reached, and `internal` for a fault in Ridgepoint.
 */
export type ErrorCode = EngineCode | 'disposed' | 'load-failed' | 'store-failed' | 'internal';

/** What every call rejects with. */
export interface RidgepointError extends Error {
  code: ErrorCode;
  /** The path of the field at fault in a spec, a contract, a report or the options, such as `bindings.x.length`. */
  field?: string;
  /** The place at fault in a text. That text is the shader that `field` names, or else the JSON that was read. */
  position?: SourcePosition;
  /** What had been measured when a run was cancelled or lost its device. */
  report?: Report;
  /** The compiler's errors, with the code `compile-error`. */
  diagnostics?: Diagnostic[];
}

export function failure(code: ErrorCode, message: string, cause?: unknown): RidgepointError {
  return Object.assign(new Error(message, cause === undefined ? {} : { cause }), { code });
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

/** Gives whatever was thrown a code. The engine's errors have one already. */
export function normalized(thrown: unknown): RidgepointError {
  if (!(thrown instanceof Error && 'code' in thrown && typeof thrown.code === 'string')) {
    return failure('internal', `Ridgepoint failed: ${messageOf(thrown)}`, thrown);
  }
  return thrown as RidgepointError;
}

/** Types do not guard callers in plain JavaScript, and the wasm bindings would misread the wrong kind of value. */
export function expect(holds: boolean, message: string): asserts holds {
  if (!holds) throw failure('bad-input', message);
}
