const statistics = ['min', 'avg', 'max', 'p50', 'p90', 'p99'];

/** The panel beside every view: the selected path's sums, then its label's spans. In the address: sel. */
class LabelPanel {
  /**
   * @param {Trace} trace
   * @param {(span: Occurrence, name: string) => void} visit shows a span on the timeline
   * @param {DiffView} [diff]
   */
  constructor(trace, visit, diff) {
    this.trace = trace;
    this.visit = visit;
    this.diff = diff;
    this.element = byId('label');
    this.unit = trace.metrics.find(({name}) => name === trace.overview.metric)?.unit ?? 'nanoseconds';
    this.loading = false;
    this.details = el('div');
    /** The name that details describes. */
    this.detailed = -1;
    this.drawSums = memo((/** @type {number} */ node, /** @type {Change | undefined} */ change) => {
      const {scrollTop} = this.element;
      this.element.replaceChildren(...this.sums(node, change), this.details);
      this.element.scrollTop = scrollTop;
    });
  }

  draw() {
    const {trace} = this;
    const node = trace.nodeAt('sel');
    this.element.hidden = node < 0;
    if (node < 0) {
      return;
    }
    this.drawSums(node, this.diff?.changes[this.diff.selected]);
    const name = trace.nameOf[node];
    this.details.hidden = name !== this.detailed;
    for (const span of this.details.querySelectorAll('button')) {
      span.ariaCurrent = span.value === stateText('span') ? 'true' : null;
    }
    if (name !== this.detailed && !this.loading) {
      load(this.fetch());
    }
  }

  /** Fills in the details of the selected label, if there is one. */
  async fetch() {
    const {trace} = this;
    const name = trace.nameOf[trace.nodeAt('sel')];
    if (name === undefined) {
      return;
    }
    this.loading = true;
    this.detailed = -1;
    this.details.replaceChildren();
    try {
      const label = await trace.backend.label(name);
      const missing = el('p', 'hint', 'This file left out the histogram and slowest spans of this label.');
      this.details.replaceChildren(...label ? this.describe(label, trace.names[name]) : [missing]);
    } finally {
      this.loading = false;
      this.detailed = name;
    }
  }

  /** @param {number} node @param {Change} [change] */
  sums(node, change) {
    const {trace} = this;
    const {inverted, runs, diff} = trace.overview;
    const close = button('×', 'Close (Esc)', () => update({sel: null, change: null, span: null}));
    close.className = 'close';
    const swatch = el('i', 'swatch');
    swatch.style.background = `var(--${labelColour(trace.name(node))})`;
    const above = trace.lineage(node).slice(0, -1).map((ancestor) => trace.name(ancestor));
    const place = inverted ? `as a caller of ${shortPath(above.toReversed())}` : `in ${shortPath(above)}`;
    /** @type {Pairs} */
    const metrics = [];
    for (const {name, unit, total, self} of trace.metrics.filter((metric) => metric.total.values[node] > 0)) {
      const title = name.replaceAll('_', ' ');
      metrics.push([title, columnText(unit, total, node)]);
      if (self) {
        metrics.push([`self ${title}`, columnText(unit, self, node)]);
      }
    }
    const scope = runs > 1 ? `Sums over ${runs}${diff ? ' new' : ''} runs` : diff && 'The new run';
    return [
      close,
      el('h2', '', swatch, trace.name(node)),
      el('p', 'lineage', above.length > 0 ? place : 'a root'),
      ...change && diff ? medians(diff, change) : [],
      scope ? heading(scope, '') : '',
      el('div', 'figures sums', ...trace.summary(node).map((pair) => pairList([pair]))),
      pairList(metrics, 'metrics sums'),
    ];
  }

  /** @param {Label} label @param {string} name */
  describe(label, name) {
    const {metric} = this.trace.overview;
    const what = {wall: 'Wall time', cpu: 'CPU time'}[metric] ?? metricTitle({name: metric});
    const scope = label.paths > 1 ? `, at ${plural(label.paths, 'path')}` : '';
    const spread = statistics.map((title, i) => pairList([[title, amount(this.unit, label.spread[i])]]));
    const slowest = el('ol', 'slowest', ...label.slowest.map((span) => el('li', '', this.occurrence(span, name))));
    const summed = `The trace holds ${plural(label.onlySummed, 'span')} only as sums, which may hide slower ones.`;
    const missing = label.onlySummed > 0 ? summed : label.slowest.length === 0 && 'No single span has this value.';
    return [
      ...explanation(label.why),
      heading(`${what} of ${label.batched ? 'an iteration' : 'a span'}`, plural(label.count, 'span') + scope),
      this.histogram(label),
      el('div', 'figures spread', ...spread),
      heading(metric === 'wall' ? 'Slowest' : `Most ${what.replace(/^.(?=[a-z])/, (c) => c.toLowerCase())}`,
        'wall, cpu, start'),
      el('div', '', slowest, missing ? el('p', 'hint', missing) : ''),
    ];
  }

  /** @param {Label} label */
  histogram({bins, spread: [least, , greatest]}) {
    if (bins.length < 2) {
      return '';
    }
    const [low, high] = [Math.log1p(least), Math.log1p(greatest)];
    const edge = (/** @type {number} */ i) =>
      amount(this.unit, Math.round(Math.expm1(low + (high - low) * i / bins.length)));
    const most = Math.max(...bins);
    const columns = bins.map((spans, i) => {
      const bar = el('i', 'wall');
      bar.style.height = spans > 0 ? `max(${100 * spans / most}%, 2px)` : '0';
      const column = el('span', '', bar);
      column.title = `${plural(spans, 'span')} from ${edge(i)} to ${edge(i + 1)}`;
      return column;
    });
    const axis = [edge(0), 'log scale', edge(bins.length)].map((text) => el('span', '', text));
    return el('figure', '', el('div', 'histogram', ...columns), el('figcaption', '', ...axis));
  }

  /** @param {Occurrence} span @param {string} name */
  occurrence(span, name) {
    const element = button('', `Show on the timeline, on track ${span.track}`, () => this.visit(span, name));
    element.disabled = span.row < 0;
    element.value = spanKey(span.start, name);
    const remarks = [span.cut && cutText, symbols(span.remarks), span.run && `in ${span.run}`].filter(Boolean);
    const attrs = span.attrs.map(([key, value]) => `${key}=${value}`);
    element.append(
      el('b', '', symbols(span.wall)),
      el('span', '', symbols(span.cpu)),
      el('span', '', span.at),
      remarks.length > 0 ? el('small', '', remarks.join(', ')) : '',
      attrs.length > 0 ? el('code', '', attrs.join(' ')) : '');
    return element;
  }
}

/** @param {string} text @param {string} aside */
function heading(text, aside) {
  return el('h3', '', text, el('span', '', aside));
}

/** @param {Diff} diff @param {Change} change */
function medians(diff, change) {
  /** @type {Pairs} */
  const pairs = change.medians.map(([name, old, recent]) => [name, `${symbols(old)} → ${symbols(recent)}`]);
  return [
    heading(Math.max(...diff.runs) > 1 ? 'Medians of the runs' : 'The change', 'old → new'),
    pairList([...pairs, ['cause', change.cells[diff.columns.indexOf('cause')]]], 'metrics'),
  ];
}

/** Shows what "timingview why" prints. @param {Why} [why] */
function explanation(why) {
  if (!why) {
    return [];
  }
  const tables = why.tables.map(({title, columns, rows}) => {
    const lines = rows.map((cells) => {
      const text = cells[cells.length - 1];
      const line = el('li', '', el('span', 'what', text.trimStart()),
        el('span', 'numbers', ...columns.flatMap((_, i) => cells[i] ? [el('span', '', cells[i])] : [])));
      line.dataset.level = String((text.length - text.trimStart().length) / 4);
      return line;
    });
    return el('div', 'why', heading(title, columns.join(', ')), el('ul', 'why', ...lines));
  });
  return [
    heading('Why', 'as timingview why prints it'), el('p', 'why', symbols(why.heading)),
    ...tables, ...why.notes.map((note) => el('p', 'hint why', note)),
  ];
}

/** Joins names, less the middle of a long path. @param {string[]} names */
function shortPath(names) {
  const middle = `(${count(names.length - 6)} more)`;
  return (names.length > 7 ? [...names.slice(0, 2), middle, ...names.slice(-4)] : names).join(' › ');
}
