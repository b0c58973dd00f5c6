// Convex shapes in pixels.

export type Point = readonly [x: number, y: number];

/** A line segment or a convex polygon, with its bounding box. */
export interface ConvexShape {
  corners: Point[];
  left: number;
  right: number;
  top: number;
  bottom: number;
}

export function shape(...corners: Point[]): ConvexShape {
  const [xs, ys] = [corners.map(([x]) => x), corners.map(([, y]) => y)];
  return {
    corners,
    left: Math.min(...xs),
    right: Math.max(...xs),
    top: Math.min(...ys),
    bottom: Math.max(...ys),
  };
}

/** A rectangle about its centre, turned by `angle` radians. */
export function box([x, y]: Point, width: number, height: number, angle = 0): ConvexShape {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const corner = (dx: number, dy: number): Point => [x + dx * cos - dy * sin, y + dx * sin + dy * cos];
  const [w, h] = [width / 2, height / 2];
  return shape(corner(-w, -h), corner(w, -h), corner(w, h), corner(-w, h));
}

export function contains(outer: ConvexShape, inner: ConvexShape): boolean {
  return (
    inner.left >= outer.left &&
    inner.right <= outer.right &&
    inner.top >= outer.top &&
    inner.bottom <= outer.bottom
  );
}

/** Two convex shapes are apart exactly when some edge of one has a normal along which they do not meet. */
export function overlaps(a: ConvexShape, b: ConvexShape): boolean {
  if (a.right < b.left || b.right < a.left || a.bottom < b.top || b.bottom < a.top) return false;
  const separates = ([x, y]: Point, index: number, corners: Point[]) => {
    const [px, py] = corners.at(index - 1) ?? [x, y];
    const along = (each: ConvexShape) => each.corners.map(([cx, cy]) => cx * (y - py) - cy * (x - px));
    const [first, second] = [along(a), along(b)];
    return Math.max(...first) < Math.min(...second) || Math.max(...second) < Math.min(...first);
  };
  return !a.corners.some(separates) && !b.corners.some(separates);
}
