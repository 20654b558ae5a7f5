/** @typedef {{element: HTMLElement, focusable: HTMLElement, draw(): void}} View */

function main() {
  drawTheme();
  load(connect().then((backend) => start(new Trace(backend))));
}

/** @param {Trace} trace */
function start(trace) {
  const {overview} = trace;
  const timeline = new TimelineView(trace);
  /** @type {{key: string, title: string, view: View}[]} */
  const tabs = [
    {key: 'tree', title: 'Tree', view: new TreeView(trace)},
    {key: 'flame', title: 'Flame graph', view: new FlameView(trace)},
    {key: 'timeline', title: 'Timeline', view: timeline},
  ];
  if (overview.diff) {
    tabs.unshift({key: 'diff', title: 'Diff', view: new DiffView(trace, overview.diff)});
  }
  const current = () => tabs.find(({key}) => key === stateText('view')) ?? tabs[0];
  const focus = () => current().view.focusable.focus();
  const opens = tabs.map(({key}) => () => update({view: key}, key !== current().key));
  const buttons = tabs.map(({title}, i) => button(title, `${title} (${i + 1})`, opens[i]));
  const panel = new LabelPanel(trace, (span) => timeline.visit(span));
  const search = new Search(trace, focus);

  document.title = `${overview.title} · timingview`;
  byId('title').textContent = byId('title').title = overview.title;
  byId('tabs').append(...buttons);
  byId('views').replaceChildren(...tabs.map(({view}) => view.element));
  showAbout(trace);

  const about = /** @type {HTMLDialogElement} */ (byId('about'));
  const switchTheme = () => update({theme: document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark'});
  byId('help').addEventListener('click', () => about.showModal());
  byId('theme').addEventListener('click', switchTheme);
  about.addEventListener('keydown', (event) => event.stopPropagation());
  onKeys(document.body, {
    ...Object.fromEntries(opens.map((open, i) => [i + 1, open])),
    '/': () => search.input.select(),
    '?': () => about.showModal(),
    t: switchTheme,
    Escape: () => {
      focus();
      if (stateText('q')) {
        search.set('');
      } else {
        update({sel: null});
      }
    },
  });
  addEventListener('popstate', followAddress);
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', redraw);

  const activate = memo((/** @type {View} */ active) => {
    tabs.forEach(({view}, i) => {
      view.element.hidden = view !== active;
      buttons[i].ariaCurrent = view === active ? 'page' : null;
    });
    hideTip();
    focus();
  });
  render = () => {
    drawTheme();
    activate(current().view);
    search.draw();
    panel.draw();
    current().view.draw();
  };
}

function drawTheme() {
  const preferred = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  document.documentElement.dataset.theme = stateText('theme', preferred);
}

/** Shows the trace's facts, its notes, and what the page lacks. @param {Trace} trace */
function showAbout({overview, nodes, size}) {
  const spans = nodes.count.reduce((sum, n) => sum + n, 0);
  const tracks = overview.bands.reduce((sum, band) => sum + band.tracks, 0);
  byId('facts').append(pairList([
    ['holds', `${plural(spans, 'span')}, ${plural(size, 'path')}, ${plural(tracks, 'track')}`],
    ...overview.facts ?? [],
  ]));
  const notes = [...overview.leftOut ?? [], ...overview.notes ?? []];
  const [summary, list] = byId('notes').children;
  byId('notes').hidden = notes.length === 0;
  summary.append(el('b', '', plural(notes.length, 'note')), el('span', '', notes.join('  ·  ')));
  list.append(...notes.map((note) => el('li', '', note)));
}

/** The search box. In the address: q. */
class Search {
  /** @param {Trace} trace @param {() => void} leave gives the keys back to the view */
  constructor(trace, leave) {
    this.input = /** @type {HTMLInputElement} */ (byId('search'));
    this.input.addEventListener('input', () => this.set(this.input.value));
    onKeys(this.input, {Enter: leave, ArrowDown: leave});
    this.found = memo((/** @type {string} */ text) => {
      const matching = trace.matching(text);
      return matching ? plural(trace.nameOf.filter((name) => matching[name]).length, 'path') : '';
    });
  }

  /** Folds are forgotten, since they could hide a match. @param {string} q */
  set(q) {
    update({q, levels: null, fold: null});
  }

  draw() {
    if (this.input.value !== stateText('q')) {
      this.input.value = stateText('q');
    }
    byId('matches').textContent = this.found(stateText('q'));
  }
}
