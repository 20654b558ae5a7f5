/**
 * The cells are the text that "timingview diff" prints. A column without a title goes with the last.
 * @typedef {{name: string, under: string, node: number, status: string, changed: boolean,
 *   cells: string[], medians: [string, string, string][]}} Change
 * @typedef {{base: string, totals: string, runs: number[], tellsNoise: boolean, columns: string[],
 *   changes: Change[]}} Diff
 */

/** Paths ranked by their change. In the address: rank (the order), and change where sel cannot tell the row. */
class DiffView {
  /** @param {Trace} trace @param {Diff} diff */
  constructor(trace, diff) {
    const {changes} = diff;
    this.trace = trace;
    this.changes = changes;
    this.grid = new Grid('Diff', [this.nameColumn(), ...this.figureColumns(diff.columns)], {
      order: () => stateText('rank', 'none'),
      sort: (rank) => update({rank}),
      select: (change) => update({change, sel: trace.key(changes[change].node)}),
      decorate: (i, row) => row.classList.toggle('quiet', !changes[i].changed),
    });
    this.scroller = this.grid.scroller;
    this.rows = memo((/** @type {string} */ order, /** @type {string} */ search) =>
      this.grid.sorted(this.matching(search), order));
    const totals = el('span', 'overall', symbols(diff.totals));
    totals.title = totals.textContent ?? '';
    this.element = el('section', '', el('div', 'tools',
      el('span', 'name', `${diff.base} → ${trace.overview.title}`), totals, el('span', 'status'),
      diff.tellsNoise ? '' : el('span', 'hint', 'Too few runs to tell a change from noise'),
    ), this.grid.element);
  }

  /** The row of the selected path, or -1. A path may have a row for each program, or have vanished. */
  get selected() {
    const node = this.trace.nodeAt('sel');
    const row = stateNumber('change', -1);
    if (this.changes[row]?.node === node) {
      return row;
    }
    return node < 0 ? -1 : this.changes.findIndex((change) => change.node === node);
  }

  /** @param {string} search */
  matching(search) {
    return [...this.changes.keys()].filter((i) => this.changes[i].name.toLowerCase().includes(search.toLowerCase()));
  }

  /** @param {string} search */
  matches(search) {
    return this.matching(search).length;
  }

  draw() {
    const rows = this.rows(this.grid.owner.order(), stateText('q'));
    this.grid.draw(this.grid.place(rows, this.selected), 'No label matches.');
  }

  /** @returns {Column} */
  nameColumn() {
    const {changes} = this;
    const cell = (/** @type {number} */ i) => {
      const {name, under} = changes[i];
      const place = el('span', 'under', el('bdi', '', under && `in ${under}`));
      place.title = under;
      return el('span', 'path', this.grid.nameCell(name), place);
    };
    const value = (/** @type {number} */ i) => changes[i].name;
    return {key: 'name', title: 'Label', hint: 'A third click gives the ranking', width: 200, cell, value};
  }

  /** @param {string[]} titles @returns {Column[]} */
  figureColumns(titles) {
    const {changes} = this;
    const pen = /** @type {CanvasRenderingContext2D} */ (el('canvas').getContext('2d'));
    pen.font = `13px ${getComputedStyle(document.body).fontFamily}`;
    const room = (/** @type {number} */ at) => {
      // The page's digits are all as wide as a zero.
      const shapes = new Set(changes.map(({cells}) => symbols(cells[at]).replace(/\d/g, '0')));
      return Math.ceil(Math.max(0, ...[...shapes].map((text) => pen.measureText(text).width)));
    };
    return titles.flatMap((title, at) => {
      const isChange = titles[at + 1] === '';
      const text = (/** @type {number} */ i) => symbols(changes[i].cells[at]);
      const shareRoom = isChange ? room(at + 1) + 2 : 0;
      const changeCell = (/** @type {number} */ i) => {
        const {changed, status, cells} = changes[i];
        const tone = changed && status !== 'open' ? toneOf(sortValue(text(i))) : '';
        const cell = el('span', 'pair', el('span', tone, text(i)), el('span', tone, cells[at + 1]));
        cell.style.gridTemplateColumns = `1fr ${shareRoom}px`;
        return cell;
      };
      return title === '' ? [] : [{
        key: title.replaceAll(' ', '-'), title: metricTitle({name: title}), hint: 'As timingview diff prints it',
        width: Math.max(room(at) + shareRoom, 7 * title.length + 14) + 20,
        cell: isChange ? changeCell : text,
        value: title === 'cause' ? text : (/** @type {number} */ i) => sortValue(text(i)),
      }];
    });
  }
}

/** @type {Record<string, number>} */
const unitSizes = {us: 1e3, ms: 1e6, s: 1e9, kB: 1e3, MB: 1e6, GB: 1e9, TB: 1e12};

/** What a cell sorts by: its figure, or the step between its two. @param {string} text */
function sortValue(text) {
  const [first, second] = [...text.matchAll(/(-?[\d.]+)([a-zA-Z]*)/g)].map(([, number, unit]) =>
    Number(number) * (unitSizes[unit] ?? 1));
  return second === undefined ? first ?? NaN : second - first;
}

/** @param {number} delta */
function toneOf(delta) {
  return ['better', '', 'worse'][Math.sign(delta) + 1] ?? '';
}
