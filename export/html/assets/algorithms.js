// What the language lacks. Nothing here knows of traces or of the page.

/** @param {number} value @param {number} low @param {number} high */
function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}

/** The first index below size that passes a test which all later ones pass too.
 * @param {number} size @param {(index: number) => boolean} passes */
function firstIndex(size, passes) {
  let low = 0;
  while (low < size) {
    const middle = (low + size) >>> 1;
    if (passes(middle)) {
      size = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

/** A hash of 52 bits, of a text and an earlier hash. @param {string} text @param {number} seed */
function hash(text, seed) {
  let low = (seed % 2 ** 32) ^ 0x811c9dc5;
  let high = seed / 2 ** 32;
  for (let i = 0; i <= text.length; i++) {
    low = Math.imul(low ^ text.charCodeAt(i), 0x9e3779b1);
    high = Math.imul(high ^ low, 0x85ebca6b);
    low ^= high >>> 15;
    high ^= low >>> 13;
  }
  return (high >>> 12) * 2 ** 32 + (low >>> 0);
}

/**
 * Remembers the last result of a function.
 * @template {unknown[]} A
 * @template R
 * @param {(...args: A) => R} compute
 * @returns {(...args: A) => R}
 */
function memo(compute) {
  /** @type {{args: A, result: R} | undefined} */
  let last;
  return (...args) => {
    if (!last || last.args.some((arg, i) => arg !== args[i])) {
      last = {args, result: compute(...args)};
    }
    return last.result;
  };
}
