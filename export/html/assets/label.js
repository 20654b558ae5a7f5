/** The panel beside every view: the selected path's sums, then its label's spans. In the address: sel. */
class LabelPanel {
  /** @param {Trace} trace @param {(span: Occurrence) => void} visit shows a span on the timeline */
  constructor(trace, visit) {
    this.trace = trace;
    this.visit = visit;
    this.element = byId('label');
    this.shown = -1;
    this.loading = false;
    this.details = el('div');
    /** The name that details describes. */
    this.detailed = -1;
  }

  draw() {
    const {trace} = this;
    const node = trace.nodeAt('sel');
    this.element.hidden = node < 0;
    if (node >= 0 && node !== this.shown) {
      this.shown = node;
      this.element.replaceChildren(...this.sums(node), this.details);
    }
    const name = trace.nameOf[node];
    this.details.hidden = name !== this.detailed;
    if (node >= 0 && name !== this.detailed && !this.loading) {
      this.loading = true;
      this.details.replaceChildren();
      load(trace.backend.label(name).then((label) => {
        const missing = el('p', 'hint', 'This file left out the histogram and slowest spans of this label.');
        this.details.replaceChildren(...label ? this.describe(label) : [missing]);
      }).finally(() => {
        this.loading = false;
        this.detailed = name;
      }));
    }
  }

  /** @param {number} node */
  sums(node) {
    const {trace} = this;
    const close = button('×', 'Close (Esc)', () => update({sel: null}));
    close.className = 'close';
    const swatch = el('i', 'swatch');
    swatch.style.background = `var(--${labelColour(trace.name(node))})`;
    const above = trace.lineage(node).slice(0, -1).map((ancestor) => trace.name(ancestor));
    const metrics = trace.metrics.filter(({total}) => total[node] > 0).map((metric) =>
      /** @type {[string, string]} */ ([metricTitle(metric).toLowerCase(), trace.metricText(metric, node)]));
    return [
      close,
      el('h2', '', swatch, trace.name(node)),
      el('p', 'lineage', above.length > 0 ? `in ${shortPath(above)}` : 'a root'),
      el('div', 'figures', ...trace.summary(node).map((pair) => pairList([pair]))),
      pairList(metrics, 'metrics'),
    ];
  }

  /** @param {Label} label */
  describe(label) {
    const scope = label.paths > 1 ? `, at ${plural(label.paths, 'path')}` : '';
    const heading = (/** @type {string} */ text, /** @type {string} */ aside) =>
      el('h3', '', text, el('span', '', aside));
    const spread = ['min', 'p50', 'avg', 'p90', 'p99', 'max'].map((name, i) =>
      pairList([[name, duration(label.spread[i] ?? -1)]]));
    const slowest = el('ol', 'slowest', ...label.slowest.map((span) => el('li', '', this.occurrence(span))));
    return [
      heading(label.batched ? 'Wall time of an iteration' : 'Wall time of a span', plural(label.count, 'span') + scope),
      this.histogram(label),
      el('div', 'figures', ...spread),
      heading('Slowest', 'wall, cpu, start'),
      label.slowest.length > 0 ? slowest : el('p', 'hint', 'The trace holds only the sums of these spans.'),
    ];
  }

  /** @param {Label} label */
  histogram({bins, spread}) {
    if (bins.length < 2) {
      return '';
    }
    const [low, high] = [Math.log1p(spread[0] ?? 0), Math.log1p(spread[5] ?? 0)];
    const edge = (/** @type {number} */ i) => duration(Math.round(Math.expm1(low + (high - low) * i / bins.length)));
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

  /** @param {Occurrence} span */
  occurrence(span) {
    const element = button('', `Show on the timeline, on track ${span.track}`, () => this.visit(span));
    element.disabled = span.band < 0;
    const attrs = [...spanState(span.flags), ...span.attrs].map(([key, value]) => `${key}=${value}`);
    element.append(
      el('b', '', spanTime(span.flags, span.wall)),
      el('span', '', spanTime(span.flags, span.cpu)),
      el('span', '', instant(span.start, Math.abs(span.start) / 1e4)),
      attrs.length > 0 ? el('code', '', attrs.join(' ')) : '');
    return element;
  }
}

/** Joins names, less the middle of a long path. @param {string[]} names */
function shortPath(names) {
  const middle = `(${count(names.length - 6)} more)`;
  return (names.length > 7 ? [...names.slice(0, 2), middle, ...names.slice(-4)] : names).join(' › ');
}
