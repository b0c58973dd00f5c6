// Repeatable chance, and damage to inputs that is drawn from it.

/** Numbers in [0, 1) from a seed: a linear congruential generator, of which only the high bits matter. */
export function seeded(seed) {
  let state = seed;
  const next = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  const below = (count) => Math.floor(next() * count);
  return { below, pick: (list) => list[below(list.length)] };
}

const ODD_NUMBERS = [0, -1, 1, 3, 0.5, 1e-320, 65536, 2 ** 31, 2 ** 32 - 1, 2 ** 32, 2 ** 53, 2 ** 64, 1e308];
const ODD_VALUES = [null, true, '', '*', '1 / 0', '<b>\u202e\0é', '\ud800', [], [[]], {}, ...ODD_NUMBERS];

function* slotsOf(value) {
  if (!(value instanceof Object)) return;
  // A long list of samples would otherwise draw nearly every change.
  const keys = typeof value[0] === 'number' ? Object.keys(value).slice(0, 2) : Object.keys(value);
  for (const key of keys) yield* [[value, key], ...slotsOf(value[key])];
}

/** A copy of JSON data with up to three changes. Most keep a value's type, and so get past the parser. */
export function mutatedValue(original, { below, pick }) {
  const copy = structuredClone(original);
  for (let left = 1 + below(3); left > 0; left--) {
    const slots = [...slotsOf(copy)];
    if (slots.length === 0) break;
    const [owner, key] = pick(slots);
    const kin = slots.map(([each, name]) => each[name]).filter((each) => typeof each === typeof owner[key]);
    const replace = (choices) => (owner[key] = structuredClone(pick(choices)));
    pick([
      () => (Array.isArray(owner) ? owner.splice(key, 1) : delete owner[key]),
      () => replace(ODD_VALUES),
      () => replace(kin),
      () => replace(typeof owner[key] === 'number' ? ODD_NUMBERS : kin),
    ])();
  }
  return copy;
}

/** A copy of a file with up to three changes in its first `span` bytes. */
export function mutatedBytes(original, { below, pick }, span = original.length) {
  let copy = Buffer.from(original);
  for (let left = 1 + below(3); left > 0 && copy.length > 0; left--) {
    const at = below(Math.min(span, copy.length));
    pick([
      () => (copy[at] ^= 1 << below(8)),
      () => (copy[at] = below(256)),
      () => copy.fill(pick([0, 255]), at, Math.min(at + pick([4, 8]), copy.length)),
      () => (copy = Buffer.concat([copy.subarray(0, at), copy.subarray(at + pick([1, 8, Infinity]))])),
    ])();
  }
  return copy;
}
