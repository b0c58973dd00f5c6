// The rows of a benchmark's table.

export const percent = (share) => `${(share * 100).toFixed(1)}%`;
export const times = (factor) => `${factor.toFixed(2)}×`;
export const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;

/** A row that is met when `value` is at most `limit`. A value that could not be taken is neither met nor missed. */
export function atMost(figure, value, limit, show, detail) {
  return bounded(figure, value, `at most ${show(limit)}`, value <= limit, show, detail);
}

export function atLeast(figure, value, limit, show, detail) {
  return bounded(figure, value, `at least ${show(limit)}`, value >= limit, show, detail);
}

function bounded(figure, value, target, met, show, detail) {
  if (!Number.isFinite(value)) return { figure, value: 'not measured', target };
  return { figure, value: show(value) + (detail ? ` (${detail})` : ''), target, met };
}

/** The analysis of a case. Only one whose output was right has any. */
export const caseOf = (report, id) => report.analysis.cases.find((each) => each.id === id);
