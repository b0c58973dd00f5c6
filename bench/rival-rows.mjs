// The rows that compare Ridgepoint with other software. Each is a miss if the other side did not give its figure.
import { atLeast, crashed, positive, ratio, times, unlessLeftOut } from './rows.mjs';

/** Whether PyTorch ran. `peer` is its figures, or holds its `problem` or the flag that it was `leftOutBy`. */
export function torchRow({ card, problem, leftOutBy }) {
  const figure = 'PyTorch with CUDA';
  return unlessLeftOut(
    leftOutBy,
    problem ? crashed(figure, `${problem} (--no-torch leaves it out)`) : { figure, value: card },
  );
}

/** One timing of a browser library. It has `ns`, a `problem`, or the flag that it was `leftOutBy`. */
export function rivalRow({ library, work, ns, problem, leftOutBy }, show) {
  const figure = `${library}: ${work}`;
  return unlessLeftOut(leftOutBy, problem ? crashed(figure, problem) : { figure, value: show(positive(ns)) });
}

/** Our speed over the best of `timings`. If one of them is absent the best is not known, since it might be that one. */
export function overBestRival(figure, ourNs, timings, limit) {
  const wanted = timings.filter(({ leftOutBy }) => !leftOutBy);
  const bestNs = Math.min(...wanted.map(({ ns }) => positive(ns)));
  const row = atLeast(
    figure,
    ratio(bestNs, ourNs),
    limit,
    times,
    wanted.length < timings.length && 'some left out',
  );
  return unlessLeftOut(wanted.length === 0 && timings[0]?.leftOutBy, row);
}
