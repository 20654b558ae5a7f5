/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {Scroller} scroller takes the keys
 * @property {() => void} draw
 * @property {(search: string) => number} [matches] counts them, if the view's rows are not the tree's
 */

/** What is on the screen. @type {Views | undefined} */
let views;

/** Puts the views of a trace in the place of all that was shown of the last. @param {Views} next */
function show(next) {
  const earlier = views?.current.view.scroller;
  const left = earlier?.element.scrollLeft ?? 0;
  views = next;
  views.mount();
  restoring = true;
  views.draw();
  if (earlier) {
    const {scroller} = views.current.view;
    scroller.scrollTo(earlier.top);
    scroller.element.scrollLeft = left;
    views.draw();
  }
  if (document.activeElement === document.body) {
    views.focus();
  }
}

/** The views of one trace, and the panel beside them. In the address: view. */
class Views {
  /** @param {Backend} backend */
  constructor(backend) {
    const trace = new Trace(backend);
    const {overview} = trace;
    const timeline = new TimelineView(trace);
    const diff = overview.diff && new DiffView(trace, overview.diff);
    this.trace = trace;
    this.timeline = timeline;
    /** @type {{key: string, title: string, view: View}[]} */
    this.tabs = [
      ...diff ? [{key: 'diff', title: 'Diff', view: diff}] : [],
      {key: 'tree', title: 'Tree', view: new TreeView(trace)},
      {key: 'flame', title: 'Flame graph', view: new FlameView(trace)},
      {key: 'timeline', title: 'Timeline', view: timeline},
    ];
    this.buttons = this.tabs.map(({title}, i) => button(title, `${title} (${i + 1})`, () => this.open(i)));
    this.panel = new LabelPanel(trace, (span, name) => timeline.visit(span, name), diff);
    /** @type {View | undefined} */
    this.active = undefined;
    this.matches = memo((/** @type {View} */ view, /** @type {string} */ text) => {
      const matching = trace.matching(text);
      if (!matching) {
        return '';
      }
      return plural(view.matches?.(text) ?? trace.nameOf.filter((name) => matching[name]).length, 'path');
    });
  }

  /** Fetches what is in view, so that these take the place of others without a flash. @param {Views} earlier */
  async prepare({timeline: {strips: {asked}}}) {
    const {timeline} = this;
    const hasRow = asked && asked.row <= timeline.firstRows[timeline.bands.length];
    await Promise.allSettled([
      this.panel.fetch(), hasRow && this.current.view === timeline && timeline.strips.fetch(asked),
    ]);
  }

  mount() {
    const {trace} = this;
    const {overview} = trace;
    document.title = `${overview.title} · timingview`;
    byId('title').textContent = byId('title').title = overview.title;
    byId('tabs').replaceChildren(...this.buttons);
    byId('views').replaceChildren(...this.tabs.map(({view}) => view.element));
    showAbout(trace);
  }

  get current() {
    return this.tabs.find(({key}) => key === stateText('view')) ?? this.tabs[0];
  }

  /** @param {number} index */
  open(index) {
    const tab = this.tabs[index];
    if (tab && tab !== this.current) {
      update({view: tab.key}, true);
    }
  }

  focus() {
    this.current.view.scroller.element.focus({preventScroll: true});
  }

  draw() {
    const {view} = this.current;
    if (view !== this.active) {
      this.tabs.forEach((tab, i) => {
        tab.view.element.hidden = tab.view !== view;
        this.buttons[i].ariaCurrent = tab.view === view ? 'page' : null;
      });
      hideTip();
      if (this.active) {
        this.focus();
      }
      this.active = view;
    }
    this.panel.draw();
    view.draw();
  }
}

/** Shows the trace's facts, its notes, and what the page lacks. @param {Trace} trace */
function showAbout({overview, nodes, size, parent}) {
  // In an inverted tree, each span counts again at each of its callers.
  const spans = nodes.count.reduce((sum, n, node) => overview.inverted && parent[node] >= 0 ? sum : sum + n, 0);
  const tracks = overview.bands.reduce((sum, band) => sum + band.tracks, 0);
  byId('facts').replaceChildren(pairList([
    ['holds', `${plural(spans, 'span')}, ${plural(size, 'path')}, ${plural(tracks, 'track')}`],
    ...overview.facts ?? [],
  ]));
  const notes = [...overview.leftOut ?? [], ...overview.notes ?? []];
  const [summary, list] = byId('notes').children;
  byId('notes').hidden = notes.length === 0;
  summary.replaceChildren(el('b', '', plural(notes.length, 'note')), el('span', '', notes.join('  ·  ')));
  list.replaceChildren(...notes.map((note) => el('li', '', note)));
}
