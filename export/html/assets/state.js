// The view is a set of keys in the address, after the #. Controls change the
// keys, and views draw what the keys say.

let state = new URLSearchParams(location.hash.slice(1));
let render = () => {};
let framePending = false;
let addressTimer = 0;
let loads = 0;
/** Whether the keys that are being drawn were saved, and so are to be shown as they are. */
let restoring = false;

/** These say how the user likes the page and what the server has read, so Back leaves them alone. */
const lastingKeys = ['theme', 'width', 'auto', 'since'];

/** @param {string} key */
function stateText(key, otherwise = '') {
  return state.get(key) ?? otherwise;
}

/** @param {string} key @param {number} otherwise */
function stateNumber(key, otherwise) {
  const value = parseFloat(stateText(key));
  return Number.isFinite(value) ? value : otherwise;
}

/**
 * @param {Record<string, string | number | null>} changes null removes a key
 * @param {boolean} step whether the Back button should undo the change
 */
function update(changes, step = false) {
  clearTimeout(addressTimer);
  const save = () => history.replaceState(null, '', `#${state}`);
  const before = String(state);
  if (step) {
    save();
  }
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === '') {
      state.delete(key);
    } else {
      state.set(key, String(value));
    }
  }
  if (step && String(state) !== before) {
    history.pushState(null, '', `#${state}`);
  } else {
    // Browsers refuse to change the address as often as a drag would.
    addressTimer = setTimeout(save, 100);
  }
  redraw();
}

function redraw() {
  if (framePending) {
    return;
  }
  framePending = true;
  showBusy();
  requestAnimationFrame(() => {
    framePending = false;
    render();
    restoring = false;
    showBusy();
  });
}

function followAddress() {
  const lasting = Object.fromEntries(lastingKeys.map((key) => [key, state.get(key)]));
  state = new URLSearchParams(location.hash.slice(1));
  restoring = true;
  update(lasting);
}

/** The failure of work for a reading of the trace that is no longer shown. */
class Superseded extends Error {}

/** @param {string} message or nothing, to take the last away */
function showError(message) {
  byId('error').textContent = message;
  byId('error').hidden = !message;
}

/** Marks the page as busy until the work is done, and shows its error. @param {Promise<void>} work */
function load(work) {
  loads++;
  showBusy();
  work.catch((error) => {
    if (!(error instanceof Superseded)) {
      showError(error.message);
    }
  }).finally(() => {
    loads--;
    redraw();
  });
}

function showBusy() {
  byId('main').ariaBusy = String(framePending || loads > 0);
}
