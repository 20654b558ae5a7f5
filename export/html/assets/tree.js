const remarkHints = /** @type {Record<string, string>} */ ({
  open: 'Some spans had not ended; their times are lower bounds',
  forced: 'Some spans were ended by an outer End, a Close or a repair',
  concurrent: 'Runs beside its parent: its time is no part of the parent\'s',
  overhead: 'Recording these spans cost over 10% of their wall or CPU time',
});

const schedulerStates = ['running', 'runnable', 'blocked', 'syscall'];

/** The tree as a table. In the address: sort, levels (how many are open) and fold (the exceptions). */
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
    this.exceptions = memo((/** @type {string} */ fold) => new Set(fold.split('.').filter(Boolean).map(Number)));
    this.rows = memo(this.listRows.bind(this));
    this.grid = new Grid('Tree', this.columns(), {
      order: () => stateText('sort', '-wall'),
      sort: (sort) => update({sort}),
      select: (sel) => update({sel}),
      decorate: (node, row) => {
        row.ariaLevel = String(trace.depth[node] + 1);
        row.ariaExpanded = this.isLeaf(node) ? null : String(this.isOpen(node));
        // 900.000us looks larger than 9.000ms, so the small unit steps back.
        for (const cell of [...row.children].slice(1)) {
          cell.classList.toggle('hint', this.longest > 1e7 && Boolean(cell.textContent?.endsWith('us')));
        }
      },
    });
    this.focusable = this.grid.element;
    this.focusable.role = 'treegrid';
    const setLevels = (/** @type {number} */ levels) =>
      update({levels: clamp(levels, 0, this.height), fold: null});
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

  /** @param {number} node */
  isOpen(node, levels = this.levels, exceptions = this.exceptions(stateText('fold'))) {
    return (this.trace.depth[node] < levels) !== exceptions.has(node);
  }

  /** @param {...number} nodes */
  toggle(...nodes) {
    const exceptions = new Set(this.exceptions(stateText('fold')));
    for (const node of nodes) {
      if (!exceptions.delete(node) && node >= 0 && !this.isLeaf(node)) {
        exceptions.add(node);
      }
    }
    update({fold: [...exceptions].join('.')});
  }

  /** @param {boolean} inwards */
  step(inwards) {
    const node = this.trace.nodeAt('sel');
    if (node >= 0 && !this.isLeaf(node) && this.isOpen(node) !== inwards) {
      this.toggle(node);
    } else if (node < 0 || (inwards && !this.isLeaf(node))) {
      this.grid.move(1);
    } else if (!inwards && this.trace.parent[node] >= 0) {
      update({sel: this.trace.parent[node]});
    }
  }

  /** @param {string} order @param {string} search @param {number} levels @param {string} fold */
  listRows(order, search, levels, fold) {
    const {trace} = this;
    const kept = trace.leadsToMatch(search);
    const exceptions = this.exceptions(fold);
    const rows = [];
    const todo = [-1];
    for (let node; (node = todo.pop()) !== undefined;) {
      rows.push(node);
      if (node < 0 || (!this.isLeaf(node) && this.isOpen(node, levels, exceptions))) {
        const children = trace.children(node).filter((child) => !kept || kept[child]);
        this.grid.sorted(children, order).reverse().forEach((child) => todo.push(child));
      }
    }
    return rows.slice(1);
  }

  draw() {
    const {trace} = this;
    const selected = trace.nodeAt('sel');
    if (selected !== this.shownSelection) {
      this.shownSelection = selected;
      const closed = trace.lineage(selected).slice(0, -1).filter((node) => !this.isOpen(node));
      if (closed.length > 0) {
        this.toggle(...closed);
      }
    }
    const rows = this.rows(this.grid.owner.order(), stateText('q'), this.levels, stateText('fold'));
    const inView = this.grid.place(rows, selected);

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
    const cell = el('span', 'path', twisty, highlighted(trace.name(node)), ...tags);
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
    if (this.split[0].total[node] < 0) {
      return '–';
    }
    const wall = this.trace.nodes.wall[node];
    const cell = el('span', 'bar', ...this.split.map(({name, total}) => fill(name, total[node] / wall)));
    cell.title = this.split.map((metric) => `${metric.name} ${this.trace.metricText(metric, node)}`).join('\n');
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
      (n) => this.split[0].total[n] < 0 ? -1 : 1 - this.split[0].total[n] / (wall[n] || 1),
      (n) => this.splitCell(n), 110);
    const metrics = trace.metrics.filter(({reason}) => !reason).map((metric) => {
      const title = metricTitle(metric);
      return column(metric.name, title, 'The sum over all spans; after a ≥, a lower bound',
        (n) => metric.total[n], (n) => trace.metricText(metric, n),
        Math.max(metric.unit === 'nanoseconds' ? 88 : 124, title.length * 8));
    });
    const figures = [
      column('wall', 'Wall', 'Elapsed time', (n) => wall[n],
        (n) => this.barCell('wall', trace.timeText(n, wall[n]), wall[n], self[n]), 170),
      column('cpu', 'CPU', `Time on a processor. ${stated}`, (n) => cpu[n],
        (n) => this.barCell('cpu', trace.cpuText(n, cpu[n]), cpu[n], selfCpu[n]), 170),
      ...this.split.length > 0 ? [split] : [],
      column('waiting', 'Waiting', `Wall less CPU. ${stated}`, (n) => trace.waiting(n),
        (n) => trace.cpuText(n, trace.waiting(n))),
      column('self', 'Self wall', 'Wall time outside its children', (n) => self[n],
        (n) => trace.timeText(n, self[n])),
      column('selfcpu', 'Self CPU', 'CPU time outside its children', (n) => selfCpu[n],
        (n) => trace.cpuText(n, selfCpu[n])),
      column('count', 'Count', 'How many spans', (n) => spans[n], (n) => count(spans[n]), 84),
      column('avg', 'Avg', 'Mean wall time of an iteration', (n) => avg[n]),
      column('max', 'Max', 'Longest wall time of an iteration', (n) => max[n]),
      ...metrics,
    ];
    const room = (/** @type {number} */ n) =>
      40 + 16 * trace.depth[n] + 8 * trace.name(n).length + 70 * Math.sign(trace.nodes.flags[n] & ~figureFlags);
    const name = {
      key: 'name', title: 'Label', hint: 'A third click gives the order of recording',
      width: Math.min(wall.reduce((most, _, n) => Math.max(most, room(n)), 160), 480),
      cell: (/** @type {number} */ n) => this.nameCell(n), value: (/** @type {number} */ n) => trace.name(n),
    };
    return [name, ...figures.filter(({value}) => wall.some((_, n) => !Number.isNaN(value(n))))];
  }
}

/** @param {Metric} metric */
function metricTitle(metric) {
  return metric.name.replaceAll('_', ' ').replace(/\bgc\b|^./g, (start) => start.toUpperCase());
}
