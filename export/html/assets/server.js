/**
 * Says which reading of the trace the page shows.
 * @typedef {{reading: string, recording: string, since: string, sinceAt: number, age: number,
 *   follows: boolean, growing: boolean, problem: string}} Edition
 */

/**
 * Follows the trace of a server. All that is shown comes from one reading of it: each
 * request names that, and the next reading replaces every view. In the address: auto and since.
 */
class Server {
  /** The least time between two readings, or two questions whether there is a newer. */
  static pause = 2000;

  constructor() {
    /** @type {Edition | undefined} */
    this.edition = undefined;
    this.readAt = 0;
    this.nextAt = 0;
    this.outdated = false;
    this.unreachable = false;
    this.pressed = false;
    /** Readings wait their turn here, so that an older never replaces a newer. */
    this.queue = Promise.resolve();
    this.pending = 0;

    this.age = el('span');
    this.autoButton = button('Auto', 'Read the trace again whenever it has changed', () => {
      this.nextAt = 0;
      update({auto: stateText('auto') ? null : 1});
    });
    this.sinceButton = button('Since now', 'Show only what happens from now on', () => load(this.refresh('now')));
    this.wholeButton = button('Whole run', 'Show all that the trace holds', () => load(this.refresh('')));
    byId('live').append(this.age,
      el('span', 'group', button('Refresh', 'Read the trace again (R)', () => this.refreshNow()), this.autoButton),
      this.sinceButton, this.wholeButton);
    // A refresh would take the view away from under a drag.
    for (const type of /** @type {const} */ (['pointerdown', 'pointermove', 'pointerup', 'pointercancel'])) {
      addEventListener(type, (event) => {
        this.pressed = event.buttons === 1;
      });
    }
    setInterval(() => this.tick(), 250);
  }

  refreshNow() {
    if (this.pending === 0) {
      load(this.refresh());
    }
  }

  /** @param {string} [since] the id of a moment, "now", or "" for none; the default is the address's */
  refresh(since) {
    this.pending++;
    const done = this.queue.then(() => this.read(since ?? stateText('since'))).finally(() => this.pending--);
    this.queue = done.catch(() => {});
    return done;
  }

  /** @param {string} since */
  async read(since) {
    const began = performance.now();
    const last = this.edition;
    /** @type {Overview & {edition: Edition}} */
    const answer = await this.ask('overview', {since, reading: last?.reading ?? ''});
    const {edition} = answer;
    const readAt = Date.now() - edition.age;
    const next = edition.reading === last?.reading ? undefined : new Views({
      overview: answer,
      label: (name) => this.askPart(edition, 'label', {name}),
      fetchStrips: (stretch) => this.askPart(edition, 'timeline', stretch),
    });
    if (views) {
      await next?.prepare(views);
    }
    // A trace that takes long to read is read less often, to spare its program.
    this.nextAt = performance.now() + Math.max(Server.pause, 4 * (performance.now() - began));
    this.edition = edition;
    this.readAt = readAt;
    this.outdated = edition.growing;
    showError(edition.problem && `The trace cannot be read now, so this is an older state of it: ${edition.problem}`);
    const otherTimes = last && (last.recording !== edition.recording || last.since !== edition.since);
    update({since: edition.since, ...otherTimes ? {from: null, to: null, y: null, span: null} : {}});
    if (next) {
      show(next);
    }
  }

  /**
   * Asks for a part of one reading. If the server no longer has that, the page starts again.
   * @param {Edition} edition @param {string} path @param {Record<string, number>} query
   */
  async askPart({reading}, path, query) {
    const numbers = Object.entries(query).map(([key, value]) => [key, String(BigInt(Math.round(value)))]);
    const part = await this.ask(path, {reading, ...Object.fromEntries(numbers)});
    if (part === undefined && reading === this.edition?.reading) {
      this.refreshNow();
    }
    return part ?? Promise.reject(new Superseded());
  }

  /** Returns undefined for a reading that is gone. @param {string} path @param {Record<string, string>} query */
  async ask(path, query) {
    const lost = () => {
      this.unreachable = true;
      throw new Error('The server does not answer. Is timingview web still running?');
    };
    const response = await fetch(`${path}?${new URLSearchParams(query)}`).catch(lost);
    const gone = 410;
    if (!response.ok && response.status !== gone) {
      throw new Error(await response.text());
    }
    return response.ok ? JSON.parse(await response.text().catch(lost)) : undefined;
  }

  tick() {
    this.drawAge();
    if (document.hidden || this.pressed || this.pending > 0 || performance.now() < this.nextAt) {
      return;
    }
    this.nextAt = performance.now() + Server.pause;
    if (this.outdated && stateText('auto') && !this.unreachable) {
      this.refreshNow();
    } else {
      this.check().catch((error) => showError(error.message));
    }
  }

  /** Asks whether there is news, which costs the server no reading. */
  async check() {
    const reading = this.edition?.reading ?? '';
    const outdated = await this.ask('outdated', {reading});
    if (this.unreachable) {
      // What failed meanwhile is asked for again, since every view is made anew.
      this.unreachable = false;
      this.edition &&= {...this.edition, reading: ''};
      this.refreshNow();
    } else if (reading === this.edition?.reading) {
      this.outdated = outdated;
    }
  }

  draw() {
    const {edition} = this;
    byId('live').hidden = !edition?.follows;
    this.autoButton.ariaPressed = String(Boolean(stateText('auto')));
    // A diff is of whole runs.
    this.sinceButton.hidden = !edition?.growing || Boolean(views?.trace.overview.diff);
    this.wholeButton.hidden = !edition?.since;
    this.drawAge();
  }

  drawAge() {
    const {edition} = this;
    const seconds = Math.max(Math.floor((Date.now() - this.readAt) / 1000), 0);
    const [size, unit] = seconds >= 7200 ? [3600, 'h'] : seconds >= 120 ? [60, 'min'] : [1, 's'];
    const since = edition?.since ? `From ${duration(edition.sinceAt)} on, read` : 'Read';
    const changed = this.outdated && !edition?.growing;
    this.age.textContent = `${since} ${Math.floor(seconds / size)} ${unit} ago${changed ? '; changed since' : ''}`;
    this.age.title = new Date(this.readAt).toLocaleString();
    this.age.className = changed ? 'changed' : 'hint';
  }
}
