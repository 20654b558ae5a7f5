/** The stretch of time in view, and the gestures that change it. In the address: from and to. */
class TimeAxis {
  /** The room for track names, left of the time. */
  static gutter = 150;
  static height = 26;
  static shortest = 20;

  /** @param {Canvas} canvas @param {Overview} overview */
  constructor(canvas, {start, end}) {
    this.canvas = canvas;
    const margin = Math.ceil(Math.max((end - start) / 200, TimeAxis.shortest));
    this.whole = {from: start - margin, to: end + margin};
    this.from = 0;
    this.to = 0;
    /** @type {{x: number, y: number, origin: number, selecting: boolean} | undefined} */
    this.drag = undefined;
    /** Whether the last press moved, and so was no click. */
    this.dragged = false;
    this.follow();
    const {element} = canvas;
    element.addEventListener('wheel', (event) => this.wheel(event), {passive: false});
    element.addEventListener('pointerdown', (event) => {
      element.setPointerCapture(event.pointerId);
      const selecting = event.shiftKey || event.offsetY < TimeAxis.height;
      this.drag = {x: event.offsetX, y: event.offsetY, origin: event.offsetX, selecting};
      this.dragged = false;
    });
    element.addEventListener('pointermove', (event) => this.move(event));
    element.addEventListener('lostpointercapture', () => this.release());
  }

  get width() {
    return Math.max(this.canvas.width - TimeAxis.gutter, 1);
  }

  get perPixel() {
    return (this.to - this.from) / this.width;
  }

  /** @param {number} time */
  x(time) {
    return TimeAxis.gutter + (time - this.from) / this.perPixel;
  }

  /** @param {number} x */
  time(x) {
    return this.from + (x - TimeAxis.gutter) * this.perPixel;
  }

  follow() {
    this.confine(stateNumber('from', this.whole.from), stateNumber('to', this.whole.to));
  }

  /** @param {number} from @param {number} to */
  confine(from, to) {
    const length = clamp(Math.round(to - from), TimeAxis.shortest, this.whole.to - this.whole.from);
    this.from = clamp(Math.round((from + to - length) / 2), this.whole.from, this.whole.to - length);
    this.to = this.from + length;
  }

  /** @param {number} from @param {number} to @param {boolean} step see update */
  show(from, to, step = false) {
    this.confine(from, to);
    const whole = this.from === this.whole.from && this.to === this.whole.to;
    hideTip();
    update(whole ? {from: null, to: null} : {from: this.from, to: this.to}, step);
  }

  /** Shows a stretch with some of what is around it. @param {number} start @param {number} end */
  frame(start, end) {
    const margin = (end - start) / 8;
    this.show(start - margin, end + margin, true);
  }

  /** @param {number} factor */
  zoom(factor, about = (this.from + this.to) / 2) {
    this.show(about - (about - this.from) * factor, about + (this.to - about) * factor);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.show(this.from + pixels * this.perPixel, this.to + pixels * this.perPixel);
  }

  /** @param {WheelEvent} event */
  wheel(event) {
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const canScroll = this.canvas.scroller.range > 0 && event.offsetY >= TimeAxis.height;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.pan(pixels * (event.deltaX || event.deltaY));
    } else if (event.ctrlKey || event.metaKey || !canScroll) {
      this.zoom(Math.exp(clamp(pixels * event.deltaY, -50, 50) / 150), this.time(event.offsetX));
    } else {
      return;
    }
    event.preventDefault();
  }

  /** @param {PointerEvent} event */
  move({offsetX: x, offsetY: y}) {
    const {drag} = this;
    if (!drag || (!this.dragged && Math.hypot(x - drag.x, y - drag.y) < 4)) {
      return;
    }
    this.dragged = true;
    if (!drag.selecting) {
      this.pan(drag.x - x);
      this.canvas.scroller.scrollTo(this.canvas.scroller.top + drag.y - y);
    }
    Object.assign(drag, {x, y});
    redraw();
  }

  release() {
    const {drag} = this;
    this.drag = undefined;
    if (drag?.selecting && this.dragged) {
      this.show(this.time(Math.min(drag.origin, drag.x)), this.time(Math.max(drag.origin, drag.x)), true);
    }
  }

  /** Round instants, about a label's width apart. */
  ticks() {
    const least = Math.max(100 * this.perPixel, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((multiple) => multiple * power >= least) ?? 10);
    const first = Math.ceil(this.from / step);
    const times = Array.from({length: Math.floor(this.to / step) - first + 1}, (_, i) => (first + i) * step);
    return {step, times};
  }

  drawGrid() {
    for (const time of this.ticks().times) {
      this.canvas.rect('grid', Math.round(this.x(time)), 0, 1, this.canvas.height);
    }
  }

  drawRuler() {
    const {canvas, drag} = this;
    const {step, times} = this.ticks();
    canvas.rect('panel', 0, 0, canvas.width, TimeAxis.height);
    canvas.rect('line', 0, TimeAxis.height - 1, canvas.width, 1);
    for (const time of times) {
      const x = Math.round(this.x(time));
      canvas.rect('line', x, 6, 1, TimeAxis.height - 6);
      canvas.text('muted', instant(time, step, Math.max(this.to, -this.from)), x + 5, 3, Infinity);
    }
    if (drag?.selecting && this.dragged) {
      canvas.rect('range', drag.origin, 0, drag.x - drag.origin, canvas.height);
    }
  }
}
