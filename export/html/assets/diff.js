/**
 * Figures come in pairs, old and new.
 * @typedef {{name: string, under: string, node: number, status: string, cause: string, delta: number,
 *   running: boolean, atLeast: boolean[], count: number[], wall: number[], self: number[],
 *   cpu: number[], selfCpu: number[]}} Change
 * @typedef {{base: string, runs: number[], tellsNoise: boolean, total: Change, changes: Change[]}} Diff
 */

/** Paths ranked by their change in self time. In the address: rank (the order) and change (the row). */
class DiffView {
  /** @param {Trace} trace @param {Diff} diff */
  constructor(trace, diff) {
    const {changes, total, runs} = diff;
    this.changes = changes;
    this.largest = changes.reduce((most, {delta}) => Math.max(most, Math.abs(delta)), 1);
    this.grid = new Grid('Diff', this.columns(), {
      order: () => stateText('rank', 'none'),
      sort: (rank) => update({rank}),
      select: (change) => update({change, sel: changes[change].node < 0 ? null : changes[change].node}),
      decorate: (i, row) => row.classList.toggle('quiet', !isChanged(changes[i])),
    });
    this.focusable = this.grid.element;
    this.rows = memo((/** @type {string} */ order, /** @type {string} */ search) => {
      const matches = (/** @type {number} */ i) => changes[i].name.toLowerCase().includes(search.toLowerCase());
      return this.grid.sorted([...changes.keys()].filter(matches), order);
    });
    const overall = (/** @type {string} */ title, /** @type {number[]} */ pair, mark = '') => el('span', 'overall',
      el('b', '', title), pair.map((ns, side) => bound(total.atLeast[side], ns) + mark + duration(ns)).join(' → '),
      growth(pair));
    const basis = diff.tellsNoise ?
      `Medians of ${runs[0]} and ${runs[1]} runs` : 'Too few runs to tell a change from noise';
    this.element = el('section', '', el('div', 'tools',
      el('span', 'name', `${diff.base} → ${trace.overview.title}`),
      overall('Wall', total.wall),
      Math.max(...total.cpu) < 0 ? '' : overall('CPU', total.cpu, total.running ? '~' : ''),
      el('span', 'status'), el('span', 'hint', basis),
    ), this.grid.element);
  }

  draw() {
    const rows = this.rows(this.grid.owner.order(), stateText('q'));
    this.grid.draw(this.grid.place(rows, stateNumber('change', -1)), 'No label matches.');
  }

  /** @param {Change} change */
  nameCell({name, under}) {
    const place = el('span', 'under', el('bdi', '', under && `in ${under}`));
    place.title = under;
    return el('span', 'path', highlighted(name), place);
  }

  /** @param {Change} change */
  deltaCell(change) {
    const {delta} = change;
    const tone = isChanged(change) && change.status !== 'open' ? toneOf(delta) : '';
    const share = Math.abs(delta) / this.largest;
    const half = (/** @type {boolean} */ shown) => el('span', '', shown ? fill(tone, share) : '');
    return el('span', 'measured',
      el('span', tone, signOf(delta) + duration(Math.abs(delta))),
      el('span', 'bar diverging', half(delta < 0), half(delta > 0)));
  }

  /** @returns {Column[]} */
  columns() {
    const {changes} = this;
    /**
     * @param {'count' | 'wall' | 'self' | 'selfCpu'} key @param {string} title
     * @param {(value: number) => string} format
     * @returns {Column}
     */
    const pairs = (key, title, format, width = 220) => ({
      key, title, width, hint: 'Old and new; sorts by their difference',
      value: (i) => Math.min(...changes[i][key]) < 0 ? NaN : changes[i][key][1] - changes[i][key][0],
      cell: (i) => {
        const {[key]: pair, status, running, atLeast} = changes[i];
        const mark = key === 'selfCpu' && running ? '~' : '';
        const [old, recent] = pair.map((value, side) =>
          bound(key !== 'count' && atLeast[side], value) + mark + format(value));
        const before = status === 'new' ? '' : old;
        const after = status === 'vanished' ? '' : recent;
        return el('span', 'pair',
          el('span', 'hint', before), el('span', 'hint', before && after && '→'),
          el('span', '', after), growth(pair));
      },
    });
    return [
      {
        key: 'name', title: 'Label', hint: 'A third click gives the ranking',
        width: clamp(Math.max(...changes.map(({name, under}) => 40 + 8 * name.length + 6 * under.length)), 200, 300),
        value: (i) => changes[i].name,
        cell: (i) => this.nameCell(changes[i]),
      },
      {
        key: 'delta', title: 'Change', hint: 'In self wall or self CPU time, whichever is larger', width: 176,
        value: (i) => changes[i].delta,
        cell: (i) => this.deltaCell(changes[i]),
      },
      {
        key: 'cause', title: 'Why', hint: 'What explains most of the change',
        width: changes.some(({cause}) => cause.includes('(')) ? 200 : 110,
        value: (i) => changes[i].cause || changes[i].status,
        cell: (i) => changes[i].cause || changes[i].status,
      },
      pairs('self', 'Self wall', duration),
      ...changes.some(({selfCpu}) => Math.min(...selfCpu) >= 0 && Math.max(...selfCpu) > 0) ?
        [pairs('selfCpu', 'Self CPU', duration)] : [],
      pairs('count', 'Count', count, changes.some((change) => Math.max(...change.count) >= 1e5) ? 220 : 170),
      pairs('wall', 'Wall', duration),
    ];
  }
}

/** @param {Change} change */
function isChanged({status}) {
  return status !== 'noise' && status !== 'same';
}

/** @param {number} delta */
function toneOf(delta) {
  return ['better', '', 'worse'][Math.sign(delta) + 1];
}

/** @param {number} delta */
function signOf(delta) {
  return ['−', '', '+'][Math.sign(delta) + 1];
}

/** The step from old to new, if both are known and it shows. @param {number[]} pair */
function growth([before, after]) {
  const percent = before > 0 && after > 0 ? Math.round(100 * (after - before) / before) : 0;
  const text = percent >= 1000 ? `×${Math.round(after / before)}` : `${signOf(percent)}${Math.abs(percent)}%`;
  return el('span', toneOf(percent), percent === 0 ? '' : text);
}
