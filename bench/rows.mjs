// The rows of a benchmark's table. A row has a `figure` and a `value`. One with a `target` also says whether it is `met`.

export const percent = (share) => `${(share * 100).toFixed(1)}%`;
export const times = (factor) => `${factor.toFixed(2)}×`;
export const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;
export const microseconds = (ns) => `${(positive(ns) / 1000).toFixed(1)} µs`;

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** A time, size or rate, or NaN if it is absent. Arithmetic reads null as zero, which would meet any upper limit. */
export const positive = (value) => (Number.isFinite(value) && value > 0 ? value : NaN);

/** The ratio of two times, sizes or rates, or NaN if either is absent. */
export const ratio = (a, b) => positive(a) / positive(b);

/** A row that is met when `value` is at most `limit`. A value that could not be taken is a miss. */
export function atMost(figure, value, limit, show, detail) {
  return bounded(figure, value, `at most ${show(limit)}`, value <= limit, show, detail);
}

export function atLeast(figure, value, limit, show, detail) {
  return bounded(figure, value, `at least ${show(limit)}`, value >= limit, show, detail);
}

function bounded(figure, value, target, met, show, detail) {
  if (!Number.isFinite(value)) return { figure, value: 'not measured', target, met: false };
  return { figure, value: show(value) + (detail ? ` (${detail})` : ''), target, met };
}

/** A row that is met when there are no `faults`, which are sentences. */
export function noneOf(figure, faults) {
  return { figure, value: faults.join(' ') || 'none', target: 'none', met: faults.length === 0 };
}

/** The row for something that should have run to its end, and threw. */
export function crashed(figure, problem) {
  return { figure, value: `failed: ${problem}`, target: 'runs', met: false };
}

/** `row` itself, unless `flag` left out the part that it needs. Such a row is neither met nor missed. */
export function unlessLeftOut(flag, row) {
  return flag ? { figure: row.figure, target: row.target, leftOutBy: flag } : row;
}

/** The analysis of a case. Only one whose output was right has any. */
export const caseOf = (report, id) => report.analysis.cases.find((each) => each.id === id);

/** Why the time that `reports` took proves nothing: a run that stops early or computes wrongly can be quick. */
export function faultsOf(...reports) {
  return reports.flatMap(({ complete, warnings }) => [
    ...(complete ? [] : ['A run did not finish.']),
    ...warnings.filter(({ code }) => code === 'wrong-output').map(({ message }) => message),
  ]);
}
