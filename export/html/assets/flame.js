/** @typedef {{node: number, x: number, width: number, crowd?: {x: number, width: number, nodes: number[]}}} Frame */

/**
 * What frames can be sized by. Values are of a node, and negative if unknown.
 * @typedef {{key: string, title: string, unit: string, total: (node: number) => number,
 *   self: (node: number) => number, text: (node: number) => string}} Measure
 */

/** @param {Trace} trace @returns {Measure[]} */
function flameMeasures(trace) {
  const {wall, self, cpu, selfCpu} = trace.nodes;
  /**
   * @param {'wall' | 'cpu' | 'waiting'} key @param {Measure['total']} total @param {Measure['self']} own
   * @returns {Measure}
   */
  const time = (key, total, own) => ({
    key, title: metricTitle({name: key}), unit: 'nanoseconds', total, self: own, text: (n) => trace.timeText(n, key),
  });
  return [
    time('wall', (n) => wall[n], (n) => self[n]),
    time('cpu', (n) => cpu[n], (n) => selfCpu[n]),
    time('waiting', (n) => trace.waiting(n), (n) => offCpu(self[n], selfCpu[n])),
    ...trace.metrics.flatMap(({name, unit, total, self: own}) => own ? [/** @type {Measure} */ ({
      key: name, title: metricTitle({name}), unit,
      total: (n) => total.values[n], self: (n) => own.values[n], text: (n) => columnText(unit, total, n),
    })] : []),
  ];
}

/**
 * The flame graph, roots on top. A frame is as wide as its figure in the tree, or as its
 * self part and its children where those are more. In the address: by and root.
 */
class FlameView {
  static margin = 10;

  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.scroller = new Scroller('Flame graph');
    this.canvas = new Canvas(this.scroller);
    this.measures = flameMeasures(trace);
    this.weights = memo(this.weigh.bind(this));
    this.layout = memo(this.arrange.bind(this));
    /** @type {Frame[][]} by depth, with the whole trace first */
    this.rows = [];
    this.shownSelection = -1;
    this.choices = this.measures.map(({key, title}) =>
      button(title, 'Size the frames by this', () => update({by: key})));
    this.reset = button('Reset zoom', 'Show the whole tree (0)', () => this.zoom(-1));
    this.status = el('span', 'status');
    const tools = el('div', 'tools', el('span', 'group', ...this.choices), this.reset, this.status,
      el('span', 'hint', 'Double-click a frame to zoom'));
    this.element = el('section', '', tools, this.scroller.element);

    this.canvas.element.addEventListener('pointermove', (event) => this.hover(event));
    this.canvas.onClicks(trace, (event) => {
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
    return this.measures.find(({key}) => key === stateText('by', this.trace.overview.metric)) ?? this.measures[0];
  }

  /** @param {number} node */
  zoom(node) {
    update({root: this.trace.key(node)}, true);
  }

  /** @param {Measure} by */
  weigh(by) {
    const {size, parent, nodes: {wall, self, count: spans}} = this.trace;
    // Until its turn comes, a node has the sum of its children in both.
    const weight = new Float64Array(size);
    const wallWeight = new Float64Array(size);
    let all = 0;
    let unknown = 0;
    let atLeast = false;
    for (let node = size - 1; node >= 0; node--) {
      const total = by.total(node);
      wallWeight[node] = Math.max(wall[node], wallWeight[node] + Math.max(self[node], 0));
      weight[node] = Math.max(total, weight[node] + Math.max(by.self(node), 0));
      // Waiting is never negative, so where a coarse clock gives some spans more CPU than wall
      // time, the parts add up to more than the whole. Only spans that overlap do so rightly.
      if (by.key === 'waiting' && total >= 0 && wallWeight[node] === wall[node]) {
        weight[node] = total;
      }
      unknown += Number(total < 0 && by.self(node) < 0 && spans[node] > 0);
      if (parent[node] < 0) {
        all += weight[node];
        atLeast ||= by.text(node).startsWith('≥');
      } else {
        weight[parent[node]] += weight[node];
        wallWeight[parent[node]] += wallWeight[node];
      }
    }
    const of = (/** @type {number} */ node) => node < 0 ? all : weight[node];
    return {of, unknown, atLeast: atLeast || unknown > 0};
  }

  /** @param {Measure} by @param {number} root @param {number} width */
  arrange(by, root, width) {
    const weight = this.weights(by).of;
    if (!(weight(root) > 0)) {
      return [];
    }
    /** @type {Frame[][]} */
    const rows = [-1, ...this.trace.lineage(root)].map((node) => [{node, x: FlameView.margin, width}]);
    while (rows[rows.length - 1].length > 0) {
      rows.push(rows[rows.length - 1].flatMap((frame) => this.divide(frame, weight)));
    }
    return rows;
  }

  /**
   * Returns a frame's children, widest first and squeezed if they must be. Those too narrow
   * to see become its crowd, so that their room is not taken for self time.
   * @param {Frame} frame @param {(node: number) => number} weight
   */
  divide(frame, weight) {
    const nodes = this.trace.children(frame.node);
    const scale = frame.width / Math.max(weight(frame.node), nodes.reduce((sum, node) => sum + weight(node), 0));
    const children = nodes.map((node) => ({node, x: 0, width: scale * weight(node)}));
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
      this.trace.select(next.node);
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
    /** @type {Pairs} */
    const other = this.measures.filter(({key}) => this.trace.metrics.some(({name}) => name === key))
      .map(({title, text}) => [title.toLowerCase(), text(node)]);
    showTip(event, this.trace.name(node), [['share', share], ...this.trace.summary(node), ...other]);
  }

  draw() {
    const {trace, canvas, scroller, by} = this;
    const {margin} = FlameView;
    const root = trace.nodeAt('root');
    const selected = trace.nodeAt('sel');
    const {unknown} = this.weights(by);
    this.rows = this.layout(by, root, scroller.element.clientWidth - 2 * margin);
    scroller.fit(this.rows.length * Canvas.rowHeight + 2 * margin);
    if (selected !== this.shownSelection) {
      this.shownSelection = selected;
      const top = this.rowOf(selected) * Canvas.rowHeight;
      scroller.reveal(top, top + Canvas.rowHeight + 2 * margin);
    }
    this.measures.forEach((measure, i) => {
      this.choices[i].ariaPressed = String(measure === by);
    });
    this.reset.disabled = root < 0;
    this.status.textContent = unknown > 0 ? `Left out: ${plural(unknown, 'path')} for which this is unknown` : '';

    canvas.clear();
    if (this.rows.length === 0) {
      canvas.message(unknown > 0 ? 'This was not measured here.' : 'There is none of this here.');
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
        canvas.caption(node < 0 ? 'all' : trace.name(node), this.caption(node), x, y, width);
        if (node === selected && node >= 0) {
          canvas.outline(x, y, width);
        }
      }
    });
  }

  /** The tree's figure, and what the frame stands for if that is more. @param {number} node */
  caption(node) {
    const {by} = this;
    const weight = this.weights(by).of(node);
    if (node < 0) {
      return bound(this.weights(by).atLeast, weight) + amount(by.unit, weight);
    }
    const widened = weight > Math.max(by.total(node), 0) * 1.01;
    return by.text(node) + (widened ? `, widened to ${amount(by.unit, weight)} by its children` : '');
  }
}
