/** A canvas that fills a scroller, and draws labelled boxes in the page's colours. */
class Canvas {
  static rowHeight = 20;

  /** @param {Scroller} scroller */
  constructor(scroller) {
    this.scroller = scroller;
    this.element = el('canvas');
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.element.getContext('2d'));
    this.width = 0;
    this.height = 0;
    /** @type {Map<string, string>} */
    this.colours = new Map();
    scroller.stage.append(this.element);
    this.element.addEventListener('pointerleave', hideTip);
  }

  /**
   * Makes a click select what is under it, and a double click zoom to that.
   * @param {Trace} trace
   * @param {(event: MouseEvent) => {node: number, zoom: () => void} | undefined} find
   * @param {() => boolean} wasDrag
   */
  onClicks(trace, find, wasDrag = () => false) {
    /** @type {ReturnType<typeof find>} */
    let found;
    let timer = 0;
    const select = () => trace.select(found?.node ?? -1);
    this.element.addEventListener('click', (event) => {
      if (event.detail > 1 || wasDrag()) {
        return;
      }
      found = find(event);
      // The label's panel must not open under a second click.
      const inTheWay = byId('label').hidden && event.offsetX > this.width - 320;
      clearTimeout(timer);
      if (inTheWay) {
        timer = setTimeout(select, 300);
      } else {
        select();
      }
    });
    this.element.addEventListener('dblclick', () => found?.zoom());
  }

  clear() {
    this.width = this.scroller.element.clientWidth;
    this.height = this.scroller.height;
    this.element.width = Math.round(this.width * devicePixelRatio);
    this.element.height = Math.round(this.height * devicePixelRatio);
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = `12px ${getComputedStyle(this.element).fontFamily}`;
    this.pen.textBaseline = 'middle';
    this.colours.clear();
  }

  /** @param {string} variable of the style sheet */
  colour(variable) {
    let colour = this.colours.get(variable);
    if (!colour) {
      colour = getComputedStyle(this.element).getPropertyValue(`--${variable}`);
      this.colours.set(variable, colour);
    }
    return colour;
  }

  /** @param {string} colour @param {number} x @param {number} y @param {number} w @param {number} h */
  rect(colour, x, y, w, h) {
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillRect(x, y, w, h);
  }

  /** @param {string} colour @param {number} x @param {number} y @param {number} width */
  box(colour, x, y, width, parted = true) {
    // Edges between pixels would fade a thin box to nothing.
    const left = Math.round(x);
    const whole = Math.round(x + width) - left;
    this.rect(colour, left, y, Math.max(whole > 3 && parted ? whole - 1 : whole, 1), Canvas.rowHeight - 1);
  }

  /** @param {number} x @param {number} y @param {number} width */
  outline(x, y, width, colour = 'text', thickness = 1.5) {
    this.pen.strokeStyle = this.colour(colour);
    this.pen.lineWidth = thickness;
    this.pen.strokeRect(x + .75, y + .75, Math.max(width - 2.5, .1), Canvas.rowHeight - 2.5);
  }

  /**
   * Writes in a row as much of a text as fits, and returns the width taken.
   * @param {string} colour @param {string} text @param {number} x @param {number} y @param {number} room
   */
  text(colour, text, x, y, room) {
    if (room < 18) {
      return 0;
    }
    const width = (/** @type {string} */ part) => this.pen.measureText(part).width;
    if (text.length > room || width(text) > room) {
      // Long names that begin alike often differ at their end, so the middle goes.
      const shortened = (/** @type {number} */ n) => {
        const end = n < 12 ? 0 : Math.floor(n / 2);
        return `${text.slice(0, n - end)}…${text.slice(text.length - end)}`;
      };
      const tooLong = firstIndex(Math.min(text.length, Math.floor(room)), (n) => width(shortened(n)) > room);
      text = tooLong > 2 ? shortened(tooLong - 1) : '';
    }
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillText(text, x, y + Canvas.rowHeight / 2);
    return width(text);
  }

  /**
   * Writes a name in a box, and after it a value if that fits too.
   * @param {string} name @param {string} value @param {number} x @param {number} y @param {number} width
   */
  caption(name, value, x, y, width) {
    const taken = this.text('text', name, x + 5, y, width - 9);
    if (taken + this.pen.measureText(value).width + 17 < width) {
      this.text('caption', value, x + taken + 12, y, Infinity);
    }
  }

  /** @param {string} text */
  message(text) {
    this.pen.textAlign = 'center';
    this.text('muted', text, this.width / 2, 80, this.width);
    this.pen.textAlign = 'left';
  }
}

/** The colour of a label, the same in every view and every trace. @param {string} name */
function labelColour(name) {
  return `label${hash(name, 0) % 11}`;
}

/**
 * Gives each name its colour, or grey if a search passes it over.
 * @param {Trace} trace
 * @returns {(name: number) => string}
 */
function labelColours(trace) {
  const matching = trace.matching(stateText('q'));
  /** @type {string[]} */
  const known = [];
  return (name) => matching && !matching[name] ? 'passed' : known[name] ??= labelColour(trace.names[name]);
}
