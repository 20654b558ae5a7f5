const remarkHints = /** @type {Record<string, string>} */ ({
  open: 'Some spans had not ended; their times are lower bounds',
  forced: 'Some spans were ended by an outer End, a Close or a repair',
  concurrent: 'Runs beside its parent: its time is no part of the parent\'s',
  overhead: 'Recording these spans cost over 10% of their wall or CPU time',
  cut: 'The time window cut some spans; only their part inside it counts',
});

const schedulerStates = ['running', 'runnable', 'blocked', 'syscall'];

/**
 * The tree as a table. In the address: sort, levels (how many are open), and fold and
 * unfold (the exceptions).
 */
class TreeView {
  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.indent = {base: 0, step: 16};
    this.height = trace.depth.reduce((a, b) => Math.max(a, b), 0);
    this.longest = trace.nodes.wall.reduce((a, b) => Math.max(a, b), 1);
    this.split = trace.metrics.filter((metric) => schedulerStates.includes(metric.name));
    this.defaultLevels = this.levelsThatFit(500);
    this.shownSelection = -1;
    this.shownSearch = '';
    const hashes = (/** @type {string} */ keys) =>
      new Set(keys.split('.').filter(Boolean).map((key) => parseInt(key, 36)));
    this.exceptions = memo((/** @type {string} */ fold, /** @type {string} */ unfold) =>
      ({folded: hashes(fold), unfolded: hashes(unfold)}));
    this.rows = memo(this.listRows.bind(this));
    this.grid = new Grid('Tree', this.columns(), {
      order: () => stateText('sort', `-${trace.overview.metric}`),
      sort: (sort) => update({sort}),
      select: (node) => trace.select(node),
      decorate: (node, row) => {
        row.ariaLevel = String(trace.depth[node] + 1);
        row.ariaExpanded = this.isLeaf(node) ? null : String(this.isOpen(node));
        // 900.000us looks larger than 9.000ms, so the small unit steps back.
        for (const cell of [...row.children].slice(1)) {
          cell.classList.toggle('hint', this.longest > 1e7 && Boolean(cell.textContent?.endsWith('us')));
        }
      },
    });
    this.scroller = this.grid.scroller;
    this.grid.element.role = 'treegrid';
    const setLevels = (/** @type {number} */ levels) =>
      update({levels: clamp(levels, 0, this.height), fold: null, unfold: null});
    const colours = /** @type {[string, string][]} */ ([['wall', 'self'], ['wall light', 'in children']]);
    const states = this.split.map(({name}) => /** @type {[string, string]} */ ([name, name]));
    this.element = el('section', '', el('div', 'tools',
      el('span', 'group',
        button('Unfold all', 'Show every path', () => setLevels(this.height)),
        button('Fold all', 'Show only the roots', () => setLevels(0))),
      el('span', 'status', plural(trace.size, 'path')),
      legend(...colours, ...states),
    ), this.grid.element);
    onKeys(this.element, {
      '+': () => setLevels(this.levels + 1),
      '=': () => setLevels(this.levels + 1),
      '-': () => setLevels(this.levels - 1),
      Enter: () => this.toggle(trace.nodeAt('sel')),
      ArrowRight: () => this.step(true),
      ArrowLeft: () => this.step(false),
    });
  }

  /** @param {number} rows */
  levelsThatFit(rows) {
    const atDepth = new Int32Array(this.height + 1);
    this.trace.depth.forEach((depth) => atDepth[depth]++);
    const tooDeep = atDepth.findIndex((nodes, depth) => (rows -= nodes) < 0 && depth > 1);
    return tooDeep < 0 ? this.height : tooDeep - 1;
  }

  get levels() {
    return stateNumber('levels', stateText('q') ? this.height : this.defaultLevels);
  }

  /** @param {number} node */
  isLeaf(node) {
    return this.trace.after[node] === node + 1;
  }

  /** Whether the user has unfolded a node or folded it; undefined if neither. @param {number} node */
  choice(node, {folded, unfolded} = this.exceptions(stateText('fold'), stateText('unfold'))) {
    const key = folded.size + unfolded.size > 0 ? this.trace.hashes()[node] : NaN;
    return unfolded.has(key) || folded.has(key) ? unfolded.has(key) : undefined;
  }

  /** A search opens just the nodes that have a match below them. @param {number} node */
  opensItself(node, levels = this.levels, kept = this.trace.leadsToMatch(stateText('q'))) {
    return this.trace.depth[node] < levels && (!kept || this.trace.children(node).some((child) => kept[child]));
  }

  /** @param {number} node */
  isOpen(node) {
    return this.choice(node) ?? this.opensItself(node);
  }

  /** @param {...number} nodes */
  toggle(...nodes) {
    const exceptions = this.exceptions(stateText('fold'), stateText('unfold'));
    const [folded, unfolded] = [new Set(exceptions.folded), new Set(exceptions.unfolded)];
    for (const node of nodes.filter((node) => node >= 0 && !this.isLeaf(node))) {
      const key = this.trace.hashes()[node];
      const open = !this.isOpen(node);
      folded.delete(key);
      unfolded.delete(key);
      // In a search, a row that the user unfolds shows all its children.
      if (open !== this.opensItself(node) || (open && stateText('q'))) {
        (open ? unfolded : folded).add(key);
      }
    }
    const keys = (/** @type {Set<number>} */ hashes) => [...hashes].map((key) => key.toString(36)).join('.');
    update({fold: keys(folded), unfold: keys(unfolded)});
  }

  /** @param {boolean} inwards */
  step(inwards) {
    const node = this.trace.nodeAt('sel');
    if (node >= 0 && !this.isLeaf(node) && this.isOpen(node) !== inwards) {
      this.toggle(node);
    } else if (node < 0 || (inwards && !this.isLeaf(node))) {
      this.grid.move(1);
    } else if (!inwards && this.trace.parent[node] >= 0) {
      this.trace.select(this.trace.parent[node]);
    }
  }

  /** @param {string} order @param {string} search @param {number} levels @param {string} fold @param {string} unfold */
  listRows(order, search, levels, fold, unfold) {
    const {trace} = this;
    const kept = trace.leadsToMatch(search);
    const exceptions = this.exceptions(fold, unfold);
    const rows = [];
    const todo = [-1];
    for (let node; (node = todo.pop()) !== undefined;) {
      rows.push(node);
      const choice = this.choice(node, exceptions);
      if (node < 0 || (!this.isLeaf(node) && (choice ?? this.opensItself(node, levels, kept)))) {
        const children = trace.children(node).filter((child) => !kept || kept[child] || choice);
        this.grid.sorted(children, order).reverse().forEach((child) => todo.push(child));
      }
    }
    return rows.slice(1);
  }

  draw() {
    const {trace} = this;
    const selected = trace.nodeAt('sel');
    const search = stateText('q');
    const searchEnded = this.shownSearch !== '' && search === '';
    if ((selected !== this.shownSelection || searchEnded) && !restoring) {
      const closed = trace.lineage(selected).slice(0, -1).filter((node) => !this.isOpen(node));
      if (closed.length > 0) {
        this.toggle(...closed);
      }
    }
    this.shownSelection = selected;
    this.shownSearch = search;
    const rows = this.rows(this.grid.owner.order(), search, this.levels, stateText('fold'), stateText('unfold'));
    const inView = this.grid.place(rows, selected, searchEnded);

    // Deep rows are indented from the shallowest one in view, and more tightly.
    const depths = inView.map((node) => trace.depth[node]);
    const deepest = Math.max(...depths);
    const base = deepest > 12 ? Math.min(...depths) : 0;
    const room = Math.max(this.grid.heads[0].offsetWidth - 200, 80);
    this.indent = {base, step: Math.min(16, room / (deepest - base))};
    this.grid.draw(inView, trace.size > 0 ? 'No label matches.' : 'This trace has no spans.');
  }

  /** @param {number} node */
  nameCell(node) {
    const {trace, indent} = this;
    const twisty = el('span', 'twisty');
    twisty.addEventListener('mousedown', () => this.toggle(node));
    const tags = trace.remarks(node).map((word) => {
      const tag = el('span', `tag ${word}`, word);
      tag.title = remarkHints[word];
      return tag;
    });
    if (indent.base > 0) {
      tags.push(el('span', 'tag', `depth ${count(trace.depth[node])}`));
    }
    const cell = el('span', 'path', twisty, this.grid.nameCell(trace.name(node)), ...tags);
    cell.style.paddingLeft = `${(trace.depth[node] - indent.base) * indent.step}px`;
    return cell;
  }

  /** @param {string} colour @param {string} text @param {number} total @param {number} self */
  barCell(colour, text, total, self) {
    self = clamp(self, 0, total);
    const parts = [fill(colour, self / this.longest), fill(`${colour} light`, (total - self) / this.longest)];
    return el('span', 'measured', el('span', '', text), el('span', total < 0 ? '' : 'bar', ...parts));
  }

  /** @param {number} node */
  splitCell(node) {
    if (this.split[0].total.values[node] < 0) {
      return '–';
    }
    const wall = this.trace.nodes.wall[node];
    const cell = el('span', 'bar', ...this.split.map(({name, total}) => fill(name, total.values[node] / wall)));
    cell.title = this.split.map((metric) => `${metric.name} ${columnText(metric.unit, metric.total, node)}`)
      .join('\n');
    return cell;
  }

  /** @returns {Column[]} */
  columns() {
    const {trace} = this;
    const {wall, self, cpu, selfCpu, avg, max, count: spans} = trace.nodes;
    /**
     * @param {string} key @param {string} title @param {string} hint
     * @param {(node: number) => number} value @param {Column['cell']} cell
     * @returns {Column}
     */
    const column = (key, title, hint, value, cell = (n) => duration(value(n)), width = 88) =>
      ({key, title, hint, width, cell, value: (n) => value(n) < 0 ? NaN : value(n)});
    const stated = 'After a ~, it rests on the Go scheduler\'s running time.';
    const split = column('split', 'Scheduler', 'The Go scheduler\'s split of the wall time',
      (n) => this.split[0].total.values[n] < 0 ? -1 : 1 - this.split[0].total.values[n] / (wall[n] || 1),
      (n) => this.splitCell(n), 110);
    const metrics = trace.metrics.filter(({reason}) => !reason).flatMap((metric) => {
      const of = (/** @type {string} */ name, /** @type {string} */ hint, /** @type {MetricColumn} */ sums) =>
        column(name, metricTitle({name}), `${hint}; after a ≥, a lower bound`, (n) => sums.values[n],
          (n) => columnText(metric.unit, sums, n), Math.max(metric.unit === 'count' ? 104 : 88, name.length * 7.5 + 8));
      return [
        of(metric.name, 'The sum over all spans', metric.total),
        ...metric.self ? [of(`self_${metric.name}`, 'The part outside its children', metric.self)] : [],
      ];
    });
    const figures = [
      column('wall', 'Wall', 'Elapsed time', (n) => wall[n],
        (n) => this.barCell('wall', trace.timeText(n, 'wall'), wall[n], self[n]), 170),
      column('cpu', 'CPU', `Time on a processor. ${stated}`, (n) => cpu[n],
        (n) => this.barCell('cpu', trace.timeText(n, 'cpu'), cpu[n], selfCpu[n]), 170),
      ...this.split.length > 0 ? [split] : [],
      column('waiting', 'Waiting', `Wall less CPU. ${stated}`, (n) => trace.waiting(n),
        (n) => trace.timeText(n, 'waiting')),
      column('self', 'Self wall', 'Wall time outside its children', (n) => self[n],
        (n) => trace.timeText(n, 'self')),
      column('selfcpu', 'Self CPU', 'CPU time outside its children', (n) => selfCpu[n],
        (n) => trace.timeText(n, 'selfCpu')),
      column('count', 'Count', 'How many spans', (n) => spans[n], (n) => count(spans[n]), 84),
      column('avg', 'Avg', 'Mean wall time of an iteration', (n) => avg[n]),
      column('max', 'Max', 'Longest wall time of an iteration', (n) => max[n]),
      ...metrics,
    ];
    const room = (/** @type {number} */ n) =>
      40 + 16 * trace.depth[n] + 8 * trace.name(n).length + (trace.nodes.flags[n] & anyTag ? 70 : 0);
    const name = {
      key: 'name', title: 'Label', hint: 'A third click gives the order of recording',
      width: Math.min(wall.reduce((most, _, n) => Math.max(most, room(n)), 160), 480),
      cell: (/** @type {number} */ n) => this.nameCell(n), value: (/** @type {number} */ n) => trace.name(n),
    };
    return [name, ...figures.filter(({value}) => wall.some((_, n) => !Number.isNaN(value(n))))];
  }
}
