// Figures as text, worded as the command words them.

/** @param {number} ns @returns {[number, string]} */
function unitOf(ns) {
  if (ns > 1e9) {
    return [1e9, 's'];
  }
  return ns > 1e6 ? [1e6, 'ms'] : [1e3, 'us'];
}

/** Formats a length of time as the dump does. @param {number} ns */
function duration(ns) {
  if (ns < 0) {
    return '–';
  }
  const [size, unit] = unitOf(ns);
  return (Math.floor(ns / (size / 1000)) / 1000).toFixed(3) + unit;
}

/** Formats a metric's value as the dump does. @param {string} unit @param {number} value */
function amount(unit, value) {
  if (unit === 'nanoseconds') {
    return duration(value);
  }
  if (unit !== 'bytes' || value < 0) {
    return count(value);
  }
  if (value < 1000) {
    return `${value}B`;
  }
  let [size, prefix] = [value / 1000, 0];
  for (; size >= 999.95 && prefix < 3; prefix++) {
    size /= 1000;
  }
  // Go rounds a tie to the even digit, and toFixed rounds it up.
  return `${(size % 1 === .25 ? size - .05 : size).toFixed(1)}${'kMGT'[prefix]}B`;
}

/** Puts the page's symbols in figures that the Go side has formatted. @param {string} text */
function symbols(text) {
  return text === '-' ? '–' : text.replaceAll('>=', '≥').replaceAll('->', '→');
}

/** The mark of a known value that is only a lower bound. @param {unknown} atLeast @param {number} value */
function bound(atLeast, value) {
  return atLeast && value >= 0 ? '≥' : '';
}

/** Formats a time of one span. @param {number} flags @param {number} ns */
function spanTime(flags, ns) {
  return bound(flags & SpanFlag.open, ns) + duration(ns);
}

/** Formats an instant, with the digits that tell it from one a step away.
 * @param {number} ns @param {number} step @param {number} scale picks the unit */
function instant(ns, step, scale = Math.abs(ns)) {
  const [size, unit] = unitOf(scale);
  const digits = Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9);
  return (ns / size).toFixed(Math.max(digits, 0)) + unit;
}

/** @param {number} n */
function count(n) {
  return n < 0 ? '–' : n.toLocaleString('en-US');
}

/** @param {number} n @param {string} noun */
function plural(n, noun) {
  return `${count(n)} ${noun}${n === 1 ? '' : 's'}`;
}

const cutText = 'cut by the time window';

/** @param {number} flags of a span @returns {Pairs} */
function spanState(flags) {
  const words = [
    flags & SpanFlag.open && 'still open', flags & SpanFlag.forced && 'ended by force', flags & SpanFlag.cut && cutText,
  ].filter(Boolean);
  return words.length > 0 ? [['state', words.join(', ')]] : [];
}

/** @param {{name: string}} metric */
function metricTitle({name}) {
  return name.replaceAll('_', ' ').replace(/\b(gc|cpu)\b|^./g, (start) => start.toUpperCase());
}
