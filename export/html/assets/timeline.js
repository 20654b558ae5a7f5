/** Tracks against time. In the address: from and to (see TimeAxis), y, and span (the one that is marked). */
class TimelineView {
  /** The space above and below a band's rows. */
  static padding = 5;

  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.bands = trace.overview.bands;
    /** The first row of each band, and then the number of rows. */
    this.firstRows = [0];
    this.bands.forEach(({rows}, i) => this.firstRows.push(this.firstRows[i] + rows));
    this.scroller = new Scroller('Timeline');
    this.canvas = new Canvas(this.scroller);
    this.axis = new TimeAxis(this.canvas, trace.overview);
    this.strips = new Strips(trace.backend);
    this.savedTop = 0;

    const {axis, scroller} = this;
    const zoomIn = () => axis.zoom(1 / 2);
    const zoomOut = () => axis.zoom(2);
    const reset = () => axis.show(axis.whole.from, axis.whole.to, true);
    const left = () => axis.pan(-axis.width / 5);
    const right = () => axis.pan(axis.width / 5);
    this.status = el('span', 'status');
    const tools = el('div', 'tools',
      el('span', 'group', button('+', 'Zoom in (W)', zoomIn), button('−', 'Zoom out (S)', zoomOut)),
      button('Reset zoom', 'Show the whole trace (0)', reset), this.status,
      el('span', 'hint', 'Drag to pan · Ctrl+wheel, Shift+drag or double-click to zoom'));
    this.element = el('section', '', tools, scroller.element);
    onKeys(this.element, {
      w: zoomIn, '+': zoomIn, '=': zoomIn, s: zoomOut, '-': zoomOut, 0: reset,
      a: left, ArrowLeft: left, d: right, ArrowRight: right,
    });
    this.canvas.element.addEventListener('pointermove', (event) => this.hover(event));
    this.canvas.onClicks(trace, (event) => {
      const {bar, isMark} = this.barAt(event) ?? {};
      return bar && {node: isMark ? -1 : bar.what, zoom: () => axis.frame(bar.start, bar.end)};
    }, () => axis.dragged);
  }

  /** Where a band starts, below the ruler. @param {number} band */
  topOf(band) {
    return this.firstRows[band] * Canvas.rowHeight + band * 2 * TimelineView.padding;
  }

  /** The band that reaches past a height. @param {number} y */
  bandAt(y) {
    return firstIndex(this.bands.length, (band) => this.topOf(band + 1) > y);
  }

  /** Zooms to a span, scrolls to its row, and marks it. @param {Occurrence} span @param {string} name */
  visit({row, start, end}, name) {
    const band = firstIndex(this.bands.length, (i) => this.firstRows[i + 1] > row);
    const top = this.topOf(band) + (row - this.firstRows[band]) * Canvas.rowHeight;
    // Its parents are above it, and its children below.
    const y = Math.max(top - 4 * Canvas.rowHeight, 0);
    this.axis.frame(start, end);
    update({view: 'timeline', y: y || null, span: spanKey(start, name)});
  }

  /** @param {MouseEvent} event */
  barAt({offsetX, offsetY}) {
    const y = offsetY - TimeAxis.height + this.scroller.top;
    const index = this.bandAt(y);
    const band = this.bands[index];
    const row = Math.floor((y - this.topOf(index) - TimelineView.padding) / Canvas.rowHeight);
    const strip = this.strips.get(this.firstRows[index] + row);
    if (!band || !strip || row < 0 || row >= band.rows || offsetX < TimeAxis.gutter || offsetY < TimeAxis.height) {
      return undefined;
    }
    const isMark = row < band.markRows;
    for (const slack of [0, isMark ? 6 : 2]) {
      const i = strip.reaching(this.axis.time(offsetX - slack));
      if (i < strip.size && strip.bar(i).start <= this.axis.time(offsetX + slack)) {
        return {bar: strip.bar(i), isMark};
      }
    }
    return undefined;
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const found = this.axis.drag ? undefined : this.barAt(event);
    const band = this.bands[this.bandAt(event.offsetY - TimeAxis.height + this.scroller.top)];
    this.canvas.element.style.cursor = found ? 'pointer' : '';
    if (found) {
      const {bar, isMark} = found;
      const name = isMark ? this.trace.names[bar.what] : this.trace.name(bar.what);
      showTip(event, name, [...this.describe(bar, isMark), ...runOf(band)]);
    } else if (band && event.offsetX < TimeAxis.gutter && event.offsetY > TimeAxis.height) {
      showTip(event, band.name, [
        band.thread ? ['thread', String(band.thread)] : ['tracks', count(band.tracks)], ...runOf(band),
      ]);
    } else {
      hideTip();
    }
  }

  /** @param {ReturnType<Strip['bar']>} bar @param {boolean} isMark @returns {Pairs} */
  describe(bar, isMark) {
    const at = instant(bar.start, Math.min(this.axis.perPixel, 1000));
    const length = duration(bar.end - bar.start);
    if (isMark) {
      return bar.count > 1 ? [['first of', plural(bar.count, 'mark')], ['at', at]] : [['mark at', at]];
    }
    if (bar.count > 1) {
      return [['longest of', plural(bar.count, 'span')], ['their wall', duration(bar.used)], ['within', length]];
    }
    return [
      ['wall', spanTime(bar.flags, bar.end - bar.start)], ['cpu', spanTime(bar.flags, bar.used)], ['start', at],
      ...spanState(bar.flags), ...bar.attrs,
    ];
  }

  /** Keeps the scroll position and the address in step, whichever changed. */
  followScroll() {
    const {scroller} = this;
    scroller.fit(TimeAxis.height + this.topOf(this.bands.length));
    if (stateNumber('y', 0) !== this.savedTop) {
      this.savedTop = stateNumber('y', 0);
      scroller.scrollTo(this.savedTop);
    }
    if (Math.round(scroller.top) !== this.savedTop) {
      this.savedTop = Math.round(scroller.top);
      update({y: this.savedTop || null});
    }
  }

  draw() {
    const {canvas, axis, bands} = this;
    const {gutter} = TimeAxis;
    this.followScroll();
    axis.follow();
    canvas.clear();
    if (bands.length === 0) {
      canvas.message('This trace holds no spans one by one.');
      return;
    }
    this.status.textContent = `${duration(axis.to - axis.from)} in view`;
    axis.drawGrid();
    canvas.rect('panel', 0, 0, gutter, canvas.height);
    canvas.rect('line', gutter - 1, 0, 1, canvas.height);
    const colour = labelColours(this.trace);
    const rows = [];
    for (let index = this.bandAt(this.savedTop); index < bands.length; index++) {
      const band = bands[index];
      const top = TimeAxis.height + this.topOf(index) - this.savedTop + TimelineView.padding;
      if (top > canvas.height) {
        break;
      }
      const bottom = top + band.rows * Canvas.rowHeight;
      canvas.rect('line', 0, bottom + TimelineView.padding - 1, canvas.width, 1);
      const nameTop = Math.min(Math.max(top, TimeAxis.height), bottom - Canvas.rowHeight);
      canvas.caption(band.name, band.tracks > 1 ? `×${count(band.tracks)}` : '', 7, nameTop, gutter - 10);
      if (band.run && nameTop + Canvas.rowHeight < bottom) {
        canvas.text('muted', band.run, 12, nameTop + Canvas.rowHeight, gutter - 19);
      }
      const first = Math.max(Math.floor(-top / Canvas.rowHeight), 0);
      for (let row = first, y; row < band.rows && (y = top + row * Canvas.rowHeight) < canvas.height; row++) {
        rows.push(this.firstRows[index] + row);
        const strip = this.strips.get(this.firstRows[index] + row);
        if (strip && row < band.markRows) {
          this.drawMarks(strip, y);
        } else if (strip) {
          this.drawSpans(strip, y, colour);
        }
      }
    }
    axis.drawRuler();

    // A little more than is in view, so that a pan or a scroll shows no gap.
    const spare = (axis.to - axis.from) / 8;
    this.strips.want({
      from: Math.floor(axis.from - spare), to: Math.ceil(axis.to + spare),
      columns: Math.min(Math.ceil(axis.width * 1.25 / 2), 4096),
      row: Math.max((rows[0] ?? 0) - 4, 0), rows: Math.min(rows.length + 8, 512),
    });
  }

  /** @param {Strip} strip @param {number} y @param {(name: number) => string} colour */
  drawSpans(strip, y, colour) {
    const {canvas, axis, trace} = this;
    const selected = trace.nodeAt('sel');
    const markedStart = parseInt(stateText('span'), 10);
    for (let i = strip.reaching(axis.from); i < strip.size; i++) {
      const bar = strip.bar(i);
      if (bar.start > axis.to) {
        break;
      }
      const x = Math.max(axis.x(bar.start), TimeAxis.gutter);
      const width = Math.min(axis.x(bar.end), canvas.width + 2) - x;
      // A cluster is the paler the less of it is taken up.
      canvas.pen.globalAlpha = bar.count > 1 && width > 1 ? .5 + .5 * bar.used / (bar.end - bar.start) : 1;
      canvas.box(colour(trace.nameOf[bar.what]), x, y, width, bar.count === 1 || width > 26);
      canvas.pen.globalAlpha = 1;
      if (width > 26) {
        const name = trace.name(bar.what);
        const length = [spanTime(bar.flags, bar.end - bar.start), ...spanState(bar.flags).map(([, words]) => words)];
        canvas.caption(bar.count > 1 ? `${plural(bar.count, 'span')}, merged` : name, length.join(', '), x, y, width);
      }
      if (bar.what === selected) {
        canvas.rect('text', x, y + Canvas.rowHeight - 3, Math.max(width - 1, 1), 2);
      }
      if (bar.start === markedStart && stateText('span') === spanKey(bar.start, trace.name(bar.what))) {
        canvas.outline(x, y, Math.max(width, 4), 'mark', 3);
      }
      if (width < 1) {
        // A file holds every bar at every zoom: skip those on the same pixel.
        i = Math.max(i, strip.reaching(axis.time(x + 1)) - 1);
      }
    }
  }

  /** @param {Strip} strip @param {number} y */
  drawMarks(strip, y) {
    const {canvas, axis, trace} = this;
    const matching = trace.matching(stateText('q'));
    for (let i = strip.reaching(axis.from); i < strip.size && strip.bar(i).start <= axis.to;) {
      const {start, what} = strip.bar(i);
      const x = Math.max(axis.x(start), TimeAxis.gutter);
      i = Math.max(i + 1, strip.reaching(axis.time(x + 2)));
      canvas.pen.fillStyle = canvas.colour(matching && !matching[what] ? 'passed' : 'mark');
      canvas.pen.fill(new Path2D(`M${x - 4} ${y + 7}h8l-4 9z`));
      const next = i < strip.size ? axis.x(strip.bar(i).start) : canvas.width;
      canvas.text('muted', trace.names[what], x + 7, y + 1, next - x - 14);
    }
  }
}

/** @param {Band} band @returns {Pairs} */
function runOf({run}) {
  return run ? [['run', run]] : [];
}
