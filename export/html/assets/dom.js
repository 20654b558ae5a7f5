// Small parts that the views share. Strings only ever become text nodes, and
// the page's policy refuses to parse any as markup.

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function el(tag, className = '', ...children) {
  const element = document.createElement(tag);
  if (className) {
    element.className = className;
  }
  element.append(...children);
  return element;
}

/** @param {string} text @param {string} title @param {() => void} action */
function button(text, title, action) {
  const element = el('button', '', text);
  element.title = title;
  element.addEventListener('click', action);
  return element;
}

/** @param {Pairs} pairs */
function pairList(pairs, className = '') {
  return el('dl', className, ...pairs.flatMap(([key, value]) => [el('dt', '', key), el('dd', '', value)]));
}

/** A piece of a bar. @param {string} className @param {number} share of its container's width */
function fill(className, share) {
  const element = el('i', className);
  element.style.width = `${100 * clamp(share || 0, 0, 1)}%`;
  return element;
}

/** @param {...[string, string]} entries a class that gives a colour, and its meaning */
function legend(...entries) {
  return el('span', 'legend', ...entries.map(([colour, text]) => el('span', '', el('i', colour), text)));
}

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

/** @param {MouseEvent} event @param {string} title @param {Pairs} pairs */
function showTip(event, title, pairs) {
  const tip = byId('tip');
  tip.replaceChildren(el('b', '', title), pairList(pairs));
  tip.hidden = false;
  const beside = (/** @type {number} */ at, /** @type {number} */ size, /** @type {number} */ room) =>
    `${Math.max(at + 14 + size < room ? at + 14 : at - 10 - size, 0)}px`;
  tip.style.left = beside(event.clientX, tip.offsetWidth, innerWidth);
  tip.style.top = beside(event.clientY, tip.offsetHeight, innerHeight);
}

function hideTip() {
  byId('tip').hidden = true;
}

/**
 * Runs the action for each key that has one.
 * @param {HTMLElement} element
 * @param {Record<string, () => void>} actions by key; letters in lower case
 */
function onKeys(element, actions) {
  element.addEventListener('keydown', (event) => {
    const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    const typing = event.target instanceof HTMLInputElement && event.key.length === 1;
    const pressing = event.target instanceof HTMLButtonElement && event.key === 'Enter';
    if (action && !typing && !pressing && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      action();
    }
  });
}
