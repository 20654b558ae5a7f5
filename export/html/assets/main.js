function main() {
  drawTheme();
  const embedded = byId('data').textContent;
  const server = embedded ? undefined : new Server();
  load(server ? server.refresh() : unpack(embedded ?? '').then((backend) => show(new Views(backend))));

  const about = /** @type {HTMLDialogElement} */ (byId('about'));
  const focus = () => views?.focus();
  const search = new Search(focus);
  const switchTheme = () => update({theme: document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark'});
  byId('help').addEventListener('click', () => about.showModal());
  byId('theme').addEventListener('click', switchTheme);
  about.addEventListener('keydown', (event) => event.stopPropagation());
  about.addEventListener('close', focus);
  // After a click with a pointer, the keys go on working the view.
  document.addEventListener('click', (event) => {
    if (event.detail > 0 && !about.open && event.target !== search.input) {
      focus();
    }
  });
  onKeys(document.body, {
    ...Object.fromEntries([1, 2, 3, 4].map((key) => [key, () => views?.open(key - 1)])),
    '/': () => search.input.select(),
    '?': () => about.showModal(),
    r: () => server?.refreshNow(),
    t: switchTheme,
    Escape: () => {
      focus();
      if (stateText('q')) {
        search.set('');
      } else {
        update({sel: null, change: null, span: null});
      }
    },
  });
  addEventListener('popstate', followAddress);
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', redraw);
  render = () => {
    drawTheme();
    server?.draw();
    if (views) {
      search.draw(views);
      views.draw();
    }
  };
}

function drawTheme() {
  const preferred = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  document.documentElement.dataset.theme = stateText('theme', preferred);
}

/** The search box. In the address: q. */
class Search {
  /** @param {() => void} leave gives the keys back to the view */
  constructor(leave) {
    this.input = /** @type {HTMLInputElement} */ (byId('search'));
    this.input.addEventListener('input', () => this.set(this.input.value));
    onKeys(this.input, {Enter: leave, ArrowDown: leave});
  }

  /** A search forgets the folds, since they could hide a match. @param {string} q */
  set(q) {
    update(q ? {q, levels: null, fold: null, unfold: null} : {q});
  }

  /** @param {Views} shown */
  draw(shown) {
    if (this.input.value !== stateText('q')) {
      this.input.value = stateText('q');
    }
    byId('matches').textContent = shown.matches(shown.current.view, stateText('q'));
  }
}
