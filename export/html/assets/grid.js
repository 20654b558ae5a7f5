/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {string} hint
 * @property {number} width in pixels; the first column grows beyond it
 * @property {(item: number) => Node | string} cell
 * @property {(item: number) => number | string} value what it sorts by; NaN is last
 */

/** A sortable table that holds only the rows in view. In the address: width, of the first column. */
class Grid {
  static rowHeight = 26;
  static headHeight = 30;

  /**
   * @param {string} label
   * @param {Column[]} columns
   * @param {object} owner
   * @param {() => string} owner.order a column's key, after "-" if it falls; or "none"
   * @param {(order: string) => void} owner.sort
   * @param {(item: number) => void} owner.select
   * @param {(item: number, row: HTMLElement) => void} [owner.decorate]
   */
  constructor(label, columns, owner) {
    this.columns = columns;
    this.owner = owner;
    /** @type {number[]} */
    this.items = [];
    this.selected = -1;
    this.position = -1;
    this.scroller = new Scroller(label);
    this.element = this.scroller.element;
    this.element.role = 'grid';
    this.heads = columns.map((column) => this.head(column));
    const head = el('div', 'row head', ...this.heads);
    head.role = 'row';
    this.body = el('div', 'rows');
    this.scroller.stage.append(head, this.body);
    this.heads[0].append(this.grip());
    /** The names in view. @type {string[]} */
    this.neighbours = [];
    const page = () => Math.floor(this.scroller.height / Grid.rowHeight) - 2;
    onKeys(this.element, {
      ArrowDown: () => this.move(1),
      ArrowUp: () => this.move(-1),
      PageDown: () => this.move(page()),
      PageUp: () => this.move(-page()),
      End: () => this.move(Infinity),
      Home: () => this.move(-Infinity),
    });
  }

  /** @param {Column} column */
  head(column) {
    const {key} = column;
    const orders = column === this.columns[0] ? [key, `-${key}`, 'none'] : [`-${key}`, key, 'none'];
    const next = () => this.owner.sort(orders[(orders.indexOf(this.owner.order()) + 1) % orders.length]);
    const head = el('div', '', button(column.title, column.hint, next));
    head.role = 'columnheader';
    head.dataset.key = key;
    return head;
  }

  /** A handle that widens the first column. */
  grip() {
    const grip = el('span', 'grip');
    grip.title = 'Drag to widen; double-click to reset';
    grip.addEventListener('pointerdown', (event) => grip.setPointerCapture(event.pointerId));
    grip.addEventListener('pointermove', (event) => {
      if (grip.hasPointerCapture(event.pointerId)) {
        update({width: Math.round(event.clientX - this.element.getBoundingClientRect().x)});
      }
    });
    grip.addEventListener('dblclick', () => update({width: null}));
    return grip;
  }

  fitColumns() {
    // The first column stays in view, so it must leave room for the others.
    const [first, ...rest] = this.columns.map((column) => `${column.width}px`);
    const chosen = stateNumber('width', 0);
    const least = chosen > 0 ? `${clamp(chosen, 80, this.element.clientWidth - 40)}px` : `min(${first}, 34vw)`;
    this.element.style.setProperty('--columns', `${chosen > 0 ? least : `minmax(${least}, 1fr)`} ${rest.join(' ')}`);
    this.scroller.extent.style.minWidth = `calc(${[least, ...rest].join(' + ')})`;
  }

  /** Sorts items in place. @param {number[]} items @param {string} order */
  sorted(items, order) {
    const sign = order.startsWith('-') ? -1 : 1;
    const column = this.columns.find(({key}) => key === order.replace(/^-/, ''));
    if (!column || items.length < 2) {
      return items;
    }
    return items.sort((a, b) => {
      const [x, y] = [column.value(a), column.value(b)];
      return Number(Number.isNaN(x)) - Number(Number.isNaN(y)) || sign * (Number(x > y) - Number(x < y));
    });
  }

  /** @param {number} rows */
  move(rows) {
    if (this.items.length > 0) {
      this.position = clamp(this.position + rows, 0, this.items.length - 1);
      this.owner.select(this.items[this.position]);
    }
  }

  /**
   * Takes the items, scrolls to a new selection, and returns the items in view.
   * @param {number[]} items @param {number} selected @param {boolean} reveal it even if it is not new
   */
  place(items, selected, reveal = false) {
    this.fitColumns();
    this.scroller.fit(Grid.headHeight + items.length * Grid.rowHeight);
    if (items !== this.items || selected !== this.selected) {
      this.position = items.indexOf(selected);
    }
    if ((reveal || selected !== this.selected) && this.position >= 0) {
      const top = this.position * Grid.rowHeight;
      this.scroller.reveal(top, top + Grid.headHeight + Grid.rowHeight);
    }
    this.items = items;
    this.selected = selected;
    return items.slice(this.first, this.first + Math.ceil(this.scroller.height / Grid.rowHeight));
  }

  get first() {
    return Math.floor(this.scroller.top / Grid.rowHeight);
  }

  /** @param {number[]} inView what place returned @param {string} ifEmpty */
  draw(inView, ifEmpty) {
    const order = this.owner.order();
    this.columns.forEach(({key}, i) => {
      this.heads[i].ariaSort = {[key]: 'ascending', [`-${key}`]: 'descending'}[order] ?? null;
    });
    this.element.ariaRowCount = String(this.items.length + 1);
    this.element.removeAttribute('aria-activedescendant');
    this.body.style.translate = `0 ${-Math.round(this.scroller.top % Grid.rowHeight)}px`;
    this.neighbours = inView.map((item) => String(this.columns[0].value(item)));
    const rows = inView.map((item, i) => this.row(item, this.first + i));
    this.body.replaceChildren(...rows.length > 0 ? rows : [el('p', 'empty', ifEmpty)]);
  }

  /** @param {number} item @param {number} position */
  row(item, position) {
    const row = el('div', 'row', ...this.columns.map((column) => {
      const cell = el('div', '', column.cell(item));
      cell.role = 'gridcell';
      return cell;
    }));
    row.role = 'row';
    row.ariaRowIndex = String(position + 2);
    row.ariaSelected = String(item === this.selected);
    if (item === this.selected) {
      row.id = `selected-${this.element.role}`;
      this.element.setAttribute('aria-activedescendant', row.id);
    }
    // A click would be lost if the row were drawn anew while the button is down.
    row.addEventListener('mousedown', () => this.owner.select(item));
    this.owner.decorate?.(item, row);
    return row;
  }

  /**
   * A name, with the text searched for marked. If it is too long, what goes first is
   * the start that it shares with another in view.
   * @param {string} name
   */
  nameCell(name) {
    const wanted = stateText('q').toLowerCase();
    const at = wanted ? name.toLowerCase().indexOf(wanted) : -1;
    const shared = Math.max(0, ...this.neighbours.map((other) => other === name ? 0 : sharedStart(name, other)));
    const split = at >= 0 ? Math.min(shared, at) : shared;
    const [cut, end] = [split < 8 ? 0 : split, at + wanted.length];
    const rest = at < 0 ? el('span', '', name.slice(cut)) :
      el('span', '', name.slice(cut, at), el('mark', '', name.slice(at, end)), name.slice(end));
    const element = el('span', 'name', cut > 0 ? el('span', 'shared', name.slice(0, cut)) : '', rest);
    element.title = name;
    return element;
  }
}

/** The length of what two names begin with, less the start of the word in which they differ.
 * @param {string} name @param {string} other */
function sharedStart(name, other) {
  let length = 0;
  while (length < name.length && name[length] === other[length]) {
    length++;
  }
  const word = /[\w\ud800-\udfff]*$/.exec(name.slice(Math.max(length - 12, 0), length));
  return length - (word?.[0].length ?? 0);
}
