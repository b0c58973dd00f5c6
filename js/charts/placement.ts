// Finds places for labels so that none covers another, or a dot. Everything here is in pixels.

import { box, contains, overlaps, shape, type Point, type ConvexShape } from './geometry.js';

/** A label beside a dot, or along a line. */
export type Anchor = { at: Point } | { along: readonly [Point, Point]; prefer: number };
export type LabelRequest = Anchor & { width: number };

export interface LabelPlace {
  centre: Point;
  angle: number;
  /** The line back to the dot, for a label that is not right beside it. */
  leader?: readonly [Point, Point];
}

export interface Scene {
  frame: ConvexShape;
  dots: Point[];
  lines: ConvexShape[];
}

/** A line of 12 px text with its ascenders and descenders. */
const HEIGHT = 16;
const DOT_RADIUS = 5;
/** Distances from a dot to its label. The first needs no leader, and past the last a leader is hard to follow. */
const REACHES = [9, 18, 28, 40, 54, 70, 90, 115];
/** As a share of the chart's width. On a phone a longer one would put a name among the wrong dots. */
const LONGEST_LEADER = 0.25;
const DIRECTIONS = 24;
/** Distances from a line to its label. The second clears the dots that lie on the line. */
const LINE_GAPS = [3, 9];
/** Places tried along a line, on each side of it. */
const STOPS = 20;
/** What each flaw costs, in pixels of extra distance that are worth going to avoid it. */
const COST = {
  onLine: 45,
  leaderOverDot: 14,
  leadersCross: 40,
  nearerToAnother: 30,
  slanted: 3,
  offPreferred: 40,
  below: 12,
};
/** Each round puts the labels that found no place first. More rounds than this seldom help. */
const ROUNDS = 4;

interface Candidate extends LabelPlace {
  body: ConvexShape;
  leaderShape?: ConvexShape;
  cost: number;
}

function besideDot([x, y]: Point, width: number, { dots, frame }: Scene): Candidate[] {
  const others = dots
    .filter(([dx, dy]) => dx !== x || dy !== y)
    .map((dot) => box(dot, 2 * DOT_RADIUS, 2 * DOT_RADIUS));
  const reaches = REACHES.filter((reach) => reach <= (frame.right - frame.left) * LONGEST_LEADER);
  return reaches.flatMap((reach, ring) =>
    Array.from({ length: DIRECTIONS }, (_, index): Candidate => {
      const turn = (2 * Math.PI * index) / DIRECTIONS;
      const [cos, sin] = [Math.cos(turn), Math.sin(turn)];
      const out = (distance: number): Point => [x + distance * cos, y + distance * sin];
      // The label meets the end of the ray with the edge or corner that faces the dot.
      const side = (part: number) => Math.max(-1, Math.min(1, part * 2));
      const [endX, endY] = out(reach);
      const centre: Point = [endX + (side(cos) * width) / 2, endY + (side(sin) * HEIGHT) / 2];
      const place = { centre, angle: 0, body: box(centre, width, HEIGHT) };
      const cost = reach + COST.slanted * Math.abs(Math.sin(2 * turn)) + (cos < 0 ? 1 : 0);
      if (ring === 0) {
        const surroundings = box(centre, width + reach, HEIGHT + reach / 2);
        return { ...place, cost: cost + COST.nearerToAnother * count(others, surroundings) };
      }
      const leader = [out(DOT_RADIUS), out(reach - 1)] as const;
      const leaderShape = shape(...leader);
      return { ...place, leader, leaderShape, cost: cost + COST.leaderOverDot * count(others, leaderShape) };
    }),
  );
}

function alongLine(
  [[x1, y1], [x2, y2]]: readonly [Point, Point],
  prefer: number,
  width: number,
): Candidate[] {
  const angle = Math.atan2(y2 - y1, x2 - x1);
  const length = Math.hypot(x2 - x1, y2 - y1);
  return [...LINE_GAPS.map((gap) => -gap), ...LINE_GAPS].flatMap((gap) =>
    Array.from({ length: STOPS + 1 }, (_, stop): Candidate => {
      const run = width / 2 + 4 + ((length - width - 8) * stop) / STOPS;
      const rise = (Math.sign(gap) * HEIGHT) / 2 + gap;
      const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
      const centre: Point = [x1 + run * cos - rise * sin, y1 + run * sin + rise * cos];
      const cost =
        COST.offPreferred * Math.abs(stop / STOPS - prefer) + (gap > 0 ? COST.below : 0) + 3 * Math.abs(gap);
      return { centre, angle, body: box(centre, width, HEIGHT, angle), cost };
    }),
  );
}

function count(shapes: ConvexShape[], against: ConvexShape): number {
  return shapes.filter((each) => overlaps(each, against)).length;
}

/** A label's places that are clear of the dots and inside the frame, cheapest first. */
function candidates(label: LabelRequest, scene: Scene): Candidate[] {
  const { frame, dots, lines } = scene;
  const marks = dots.map((dot) => box(dot, 2 * DOT_RADIUS, 2 * DOT_RADIUS));
  const all =
    'at' in label
      ? besideDot(label.at, label.width, scene)
      : alongLine(label.along, label.prefer, label.width);
  return all
    .filter(({ body }) => contains(frame, body) && !marks.some((mark) => overlaps(mark, body)))
    .map((each) => ({ ...each, cost: each.cost + COST.onLine * count(lines, each.body) }))
    .sort((a, b) => a.cost - b.cost);
}

function cheapest(options: Candidate[], taken: Candidate[]): Candidate | undefined {
  const bodies = taken.map(({ body }) => body);
  const leaderShapes = taken.flatMap(({ leaderShape }) => leaderShape ?? []);
  let best: Candidate | undefined;
  for (const option of options) {
    if (best && option.cost >= best.cost) break;
    const { body, leaderShape } = option;
    if (
      count(bodies, body) + count(leaderShapes, body) > 0 ||
      (leaderShape && count(bodies, leaderShape) > 0)
    )
      continue;
    const cost = option.cost + (leaderShape ? COST.leadersCross * count(leaderShapes, leaderShape) : 0);
    if (!best || cost < best.cost) best = { ...option, cost };
  }
  return best;
}

/** A place for each label, the earlier ones first. A label that fits nowhere gets none, and is not drawn. */
export function placeLabels(labels: LabelRequest[], scene: Scene): (LabelPlace | undefined)[] {
  const options = labels.map((label) => candidates(label, scene));
  let order = options;
  let best = new Map<Candidate[], Candidate>();
  for (let round = 0; round < ROUNDS && best.size < labels.length; round++) {
    const placed = new Map<Candidate[], Candidate>();
    for (const own of order) {
      const place = cheapest(own, [...placed.values()]);
      if (place) placed.set(own, place);
    }
    if (placed.size > best.size) best = placed;
    order = [...order.filter((own) => !placed.has(own)), ...order.filter((own) => placed.has(own))];
  }
  return options.map((own) => best.get(own));
}
