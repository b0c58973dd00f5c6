// What a run's report or error says about the lines of each shader. It reads fields, and never the words of a message.

import type { Report, Verdict } from 'ridgepoint';
import type { Failure } from '../../gpu/call.js';
import type { FaultMark, ShareMark } from './marks.js';

/** A mark, with the field of the spec that holds its shader. */
export type InShader<Mark> = Mark & { field: string };

/** These make a kernel's results wrong. The other advice is about its speed. */
const ERROR_CODES = ['race', 'out-of-bounds'];

/** The verdict on the kernel in the editors. A report that compares two kernels has the other's too. */
const ownVerdict = (report: Report | undefined): Verdict | undefined =>
  report?.analysis.verdicts.find(({ id }) => !id.startsWith('base/'));

export function adviceMark({
  code,
  message,
  line,
  source,
}: Verdict['advice'][number]): InShader<FaultMark> | undefined {
  if (!line) return undefined;
  return {
    field: source ?? 'source',
    line,
    message,
    severity: ERROR_CODES.includes(code) ? 'error' : 'warning',
  };
}

export function sharesOf(report: Report | undefined): InShader<ShareMark>[] {
  return (ownVerdict(report)?.lines ?? []).map(({ source, ...shares }) => ({ ...shares, field: source }));
}

export function adviceMarksOf(report: Report | undefined): InShader<FaultMark>[] {
  return ownVerdict(report)?.advice.flatMap((advice) => adviceMark(advice) ?? []) ?? [];
}

/** The compiler's errors, or else the one place that the error names. A line of 0 means that no place is known. */
export function errorMarksOf(failure: Failure | undefined): InShader<FaultMark>[] {
  const { diagnostics = [], field, position, message = '' } = failure ?? {};
  const errors =
    diagnostics.length > 0 ? diagnostics : field && position ? [{ field, message, ...position }] : [];
  return errors.map((error) => ({ ...error, severity: 'error' }));
}
