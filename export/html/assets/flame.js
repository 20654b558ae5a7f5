/** @typedef {{node: number, x: number, width: number, crowd?: {x: number, width: number, nodes: number[]}}} Frame */

const flameMeasures = {wall: 'Wall', cpu: 'CPU', waiting: 'Waiting'};

/**
 * The flame graph, roots on top. A frame is as wide as its self time plus its
 * children, so concurrent children widen their parent. In the address: by and root.
 */
class FlameView {
  static margin = 10;

  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.scroller = new Scroller('Flame graph');
    this.canvas = new Canvas(this.scroller);
    this.focusable = this.scroller.element;
    this.weights = memo(this.weigh.bind(this));
    this.layout = memo(this.arrange.bind(this));
    /** @type {Frame[][]} by depth, with the whole trace first */
    this.rows = [];
    this.shownSelection = -1;
    this.choices = Object.entries(flameMeasures).map(([by, title]) =>
      button(title, `Size the frames by ${by} time`, () => update({by})));
    this.reset = button('Reset zoom', 'Show the whole tree (0)', () => this.zoom(-1));
    this.status = el('span', 'status');
    const tools = el('div', 'tools', el('span', 'group', ...this.choices), this.reset, this.status,
      el('span', 'hint', 'Double-click a frame to zoom'));
    this.element = el('section', '', tools, this.scroller.element);

    this.canvas.element.addEventListener('pointermove', (event) => this.hover(event));
    this.canvas.onClicks((event) => {
      const frame = this.frameAt(event);
      return frame && {node: frame.node, zoom: () => this.zoom(frame.node)};
    });
    onKeys(this.element, {
      0: () => this.zoom(-1),
      Enter: () => this.zoom(trace.nodeAt('sel')),
      ArrowUp: () => this.step(-1, 0),
      ArrowDown: () => this.step(1, 0),
      ArrowLeft: () => this.step(0, -1),
      ArrowRight: () => this.step(0, 1),
    });
  }

  get by() {
    return Object.hasOwn(flameMeasures, stateText('by')) ? stateText('by') : 'wall';
  }

  /** @param {number} node */
  zoom(node) {
    update({root: node < 0 ? null : node}, true);
  }

  /** @param {string} by */
  weigh(by) {
    const {size, parent, nodes} = this.trace;
    const weight = new Float64Array(size);
    let total = 0;
    let unknown = 0;
    for (let node = size - 1; node >= 0; node--) {
      let own = by === 'cpu' ? nodes.selfCpu[node] : nodes.self[node];
      if (by === 'waiting') {
        own = offCpu(own, nodes.selfCpu[node]);
      }
      unknown += Number(own < 0 && nodes.count[node] > 0);
      weight[node] += Math.max(own, 0);
      if (parent[node] < 0) {
        total += weight[node];
      } else {
        weight[parent[node]] += weight[node];
      }
    }
    return {of: (/** @type {number} */ node) => node < 0 ? total : weight[node], unknown};
  }

  /** @param {string} by @param {number} root @param {number} width */
  arrange(by, root, width) {
    const weight = this.weights(by).of;
    if (!(weight(root) > 0)) {
      return [];
    }
    const scale = width / weight(root);
    const widthOf = (/** @type {number} */ node) => weight(node) * scale;
    /** @type {Frame[][]} */
    const rows = [-1, ...this.trace.lineage(root)].map((node) => [{node, x: FlameView.margin, width}]);
    while (rows[rows.length - 1].length > 0) {
      rows.push(rows[rows.length - 1].flatMap((frame) => this.divide(frame, widthOf)));
    }
    return rows;
  }

  /**
   * Returns a frame's children, widest first. Those too narrow to see become its
   * crowd, so that their room is not taken for self time.
   * @param {Frame} frame @param {(node: number) => number} widthOf
   */
  divide(frame, widthOf) {
    const children = this.trace.children(frame.node).map((node) => ({node, x: 0, width: widthOf(node)}));
    const wide = children.filter(({width}) => width >= 1).sort((a, b) => b.width - a.width);
    const narrow = children.filter(({width}) => width > 0 && width < 1);
    let {x} = frame;
    for (const child of wide) {
      child.x = x;
      x += child.width;
    }
    frame.crowd = {x, width: narrow.reduce((sum, {width}) => sum + width, 0), nodes: narrow.map(({node}) => node)};
    return wide;
  }

  /** @param {number} node */
  rowOf(node) {
    return node < 0 ? 0 : this.trace.depth[node] + 1;
  }

  /** @param {number} down @param {number} right */
  step(down, right) {
    const selected = this.trace.nodeAt('sel');
    const row = this.rows[this.rowOf(selected)] ?? [];
    const at = row.findIndex(({node}) => node === selected);
    let next = row[at + right];
    if (at < 0) {
      next = this.rows[1]?.[0];
    } else if (down !== 0) {
      const {parent} = this.trace;
      const related = (/** @type {Frame} */ {node}) => down > 0 ? parent[node] === selected : node === parent[selected];
      next = this.rows[this.rowOf(selected) + down]?.find(related) ?? next;
    }
    if (next?.node >= 0) {
      update({sel: next.node});
    }
  }

  /** @param {MouseEvent} event */
  frameAt({offsetX, offsetY}) {
    const row = this.rows[Math.floor((offsetY + this.scroller.top - FlameView.margin) / Canvas.rowHeight)];
    return row?.find(({x, width}) => offsetX >= x && offsetX < x + width);
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const node = this.frameAt(event)?.node ?? -1;
    this.canvas.element.style.cursor = node < 0 ? '' : 'pointer';
    if (node < 0) {
      hideTip();
      return;
    }
    const weight = this.weights(this.by).of;
    const share = `${(100 * weight(node) / weight(-1)).toFixed(1)}%`;
    showTip(event, this.trace.name(node), [['share', share], ...this.trace.summary(node)]);
  }

  draw() {
    const {trace, canvas, scroller, by} = this;
    const {margin} = FlameView;
    const root = trace.nodeAt('root');
    const selected = trace.nodeAt('sel');
    const {of: weight, unknown} = this.weights(by);
    this.rows = this.layout(by, root, scroller.element.clientWidth - 2 * margin);
    scroller.fit(this.rows.length * Canvas.rowHeight + 2 * margin);
    if (selected !== this.shownSelection) {
      this.shownSelection = selected;
      const top = this.rowOf(selected) * Canvas.rowHeight;
      scroller.reveal(top, top + Canvas.rowHeight + 2 * margin);
    }
    Object.keys(flameMeasures).forEach((key, i) => {
      this.choices[i].ariaPressed = String(key === by);
    });
    this.reset.disabled = root < 0;
    this.status.textContent = unknown > 0 ? `Left out: ${plural(unknown, 'path')} whose CPU time is unknown` : '';

    canvas.clear();
    if (this.rows.length === 0) {
      canvas.message(unknown > 0 ? 'CPU time was not measured here.' : `There is no ${by} time here.`);
    }
    const colour = labelColours(trace);
    const leads = trace.leadsToMatch(stateText('q'));
    const first = Math.max(Math.floor((scroller.top - margin) / Canvas.rowHeight) - 1, 0);
    this.rows.slice(first, first + canvas.height / Canvas.rowHeight + 3).forEach((row, i) => {
      const y = margin + (first + i) * Canvas.rowHeight - Math.round(scroller.top);
      for (const {node, x, width, crowd} of row) {
        const holdsMatch = leads && crowd?.nodes.some((narrow) => leads[narrow]);
        if (crowd && (crowd.width >= 1 || holdsMatch)) {
          const below = y + Canvas.rowHeight;
          canvas.box(holdsMatch ? 'mark' : 'passed', crowd.x, below, crowd.width);
          canvas.caption(plural(crowd.nodes.length, 'narrow frame'), '', crowd.x, below, crowd.width);
        }
        canvas.box(node < 0 ? 'passed' : colour(trace.nameOf[node]), x, y, width);
        canvas.caption(node < 0 ? 'all' : trace.name(node), this.caption(node, weight(node)), x, y, width);
        if (node === selected && node >= 0) {
          canvas.outline(x, y, width);
        }
      }
    });
  }

  /** Says so when a frame stands for more than its own spans' time. @param {number} node @param {number} weight */
  caption(node, weight) {
    const {wall, cpu} = this.trace.nodes;
    const own = {wall: wall[node], cpu: cpu[node], waiting: this.trace.waiting(node)}[this.by] ?? -1;
    return bound(this.trace.nodes.flags[node] & NodeFlag.atLeast, weight) + duration(weight) +
      (own >= 0 && weight > own * 1.01 ? ' with concurrent spans' : '');
  }
}
