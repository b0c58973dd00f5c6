// A run of a user's kernel, cut down to the figures that put it on a chart.

import type { CaseAnalysis, Report } from '../generated/types.js';

export interface Run {
  name: string;
  createdAt: number;
  medianNs: number;
  gbps: number;
  gflops: number;
  /** FLOP per byte, or 0 for a kernel that declares no arithmetic. */
  intensity: number;
}

/** The cases of the user's kernel that have a speed: a sweep's winner, or else cold before warm. */
export function ownCases({ analysis: { cases, tuning }, measurements }: Report): CaseAnalysis[] {
  if (tuning) return cases.filter(({ id }) => id === tuning.winner);
  const own = measurements.filter(({ subject }) => subject.kind === 'user');
  const ordered = [
    ...own.filter(({ cache }) => cache === 'cold'),
    ...own.filter(({ cache }) => cache !== 'cold'),
  ];
  return ordered.flatMap(({ id }) => cases.find((each) => each.id === id) ?? []);
}

export function asRun(
  { createdAt, measurements }: Report,
  { id, time, gbps, gflops, roofline }: CaseAnalysis,
): Run {
  const subject = measurements.find((each) => each.id === id)?.subject;
  const name = subject?.kind === 'user' ? subject.name : id;
  return {
    name,
    createdAt,
    medianNs: time.medianNs,
    gbps,
    gflops,
    intensity: roofline?.arithmeticIntensity ?? 0,
  };
}

/** The figures that stand for a whole run. */
export function runOf(report: Report): Run | undefined {
  const first = ownCases(report).find(({ id }) => !id.startsWith('base/'));
  return first && asRun(report, first);
}
