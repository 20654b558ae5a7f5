/** The bars of one row of the timeline, in order of time. */
class Strip {
  /** @param {PackedStrip} packed */
  constructor(packed) {
    this.packed = packed;
    this.size = packed.bars.length / 6;
    let end = 0;
    this.ends = Float64Array.from({length: this.size}, (_, i) =>
      end += packed.bars[6 * i] + packed.bars[6 * i + 1]);
  }

  /**
   * `what` is a node, or for a mark a name. `used` is the CPU time of a span,
   * or the sum of the lengths in a cluster of spans that were merged.
   * @param {number} i
   */
  bar(i) {
    const {bars, attrs} = this.packed;
    const [length, what, count, used, flags] = bars.slice(6 * i + 1, 6 * i + 6);
    return {start: this.ends[i] - length, end: this.ends[i], what, count, used, flags, attrs: attrs?.[i] ?? []};
  }

  /** The first bar that ends at or after an instant. @param {number} time */
  reaching(time) {
    return firstIndex(this.size, (i) => this.ends[i] >= time);
  }
}

/** Holds the rows in view. From a server, the last answer stands in until the next arrives. */
class Strips {
  /** @param {Backend} backend */
  constructor(backend) {
    this.backend = backend;
    /** @type {Map<number, Strip>} */
    this.rows = new Map();
    /** @type {Stretch | undefined} */
    this.asked = undefined;
    this.waiting = false;
  }

  /** @param {number} row */
  get(row) {
    const packed = this.backend.strips?.[row];
    if (packed && !this.rows.has(row)) {
      this.rows.set(row, new Strip(packed));
    }
    return this.rows.get(row);
  }

  /** Asks one thing at a time; the redraw after an answer asks for the next. @param {Stretch} stretch */
  want(stretch) {
    if (this.backend.fetchStrips && !this.waiting && JSON.stringify(stretch) !== JSON.stringify(this.asked)) {
      load(this.fetch(stretch));
    }
  }

  /** @param {Stretch} stretch */
  async fetch(stretch) {
    this.asked = stretch;
    this.waiting = true;
    try {
      const strips = await this.backend.fetchStrips?.(stretch) ?? [];
      this.rows = new Map(strips.map((packed, i) => [stretch.row + i, new Strip(packed)]));
    } finally {
      this.waiting = false;
    }
  }
}
