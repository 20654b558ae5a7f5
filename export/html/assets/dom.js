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
