/**
 * A scroll bar for content that is drawn on demand. The stage stays in view,
 * and its owner draws there what lies at `top`.
 */
class Scroller {
  /** Browsers cap an element's height; taller content scrolls in proportion. */
  static tallest = 8e6;

  /** @param {string} label */
  constructor(label) {
    this.stage = el('div', 'stage');
    this.extent = el('div', 'extent', this.stage);
    this.element = el('div', 'scroller', this.extent);
    this.element.tabIndex = 0;
    this.element.ariaLabel = label;
    this.top = 0;
    this.range = 0;
    /** The scrollTop that stands for `top`. */
    this.placed = 0;
    this.element.addEventListener('scroll', () => {
      if (this.height > 0 && this.element.scrollTop !== this.placed) {
        this.placed = this.element.scrollTop;
        this.top = this.placed / this.scale;
      }
      hideTip();
      redraw();
    });
    new ResizeObserver(redraw).observe(this.element);
  }

  get height() {
    return this.element.clientHeight;
  }

  get scale() {
    return Math.min(Scroller.tallest / this.range, 1);
  }

  /** @param {number} contentHeight */
  fit(contentHeight) {
    this.range = Math.max(contentHeight - this.height, 0);
    this.stage.style.height = `${this.height}px`;
    this.extent.style.height = `${this.height + this.range * this.scale}px`;
    if (this.top > this.range || this.element.scrollTop !== this.placed) {
      this.scrollTo(this.top);
    }
  }

  /** @param {number} top */
  scrollTo(top) {
    this.top = clamp(top, 0, this.range);
    this.element.scrollTop = this.top * this.scale;
    this.placed = this.element.scrollTop;
  }

  /** Brings a stretch to the edge if it is near, else to the middle. @param {number} from @param {number} to */
  reveal(from, to) {
    const edge = Math.min(Math.max(this.top, to - this.height), from);
    this.scrollTo(Math.abs(edge - this.top) > this.height ? (from + to - this.height) / 2 : edge);
  }
}
