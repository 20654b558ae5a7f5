// What the Go side sends, and the two places that it comes from. In a column,
// -1 is an unknown value.

/**
 * @typedef {{name: string, unit: string, reason: boolean, total: number[], partial: ?number[]}} Metric
 * @typedef {{name: ?number[], parent: ?number[], flags: number[], count: number[], wall: number[],
 *   self: number[], cpu: number[], selfCpu: number[], avg: number[], max: number[],
 *   metrics: ?Metric[]}} Nodes
 * @typedef {{name: string, tracks: number, thread?: number, markRows: number, rows: number}} Band
 * @typedef {[string, string][]} Pairs
 * @typedef {{title: string, facts: ?Pairs, notes: ?string[], leftOut: ?string[], names: ?string[],
 *   nodes: Nodes, bands: Band[], start: number, end: number, diff?: Diff}} Overview
 * @typedef {{bars: number[], attrs?: Record<number, Pairs>}} PackedStrip
 * @typedef {{band: number, track: string, start: number, wall: number, cpu: number, flags: number,
 *   attrs: Pairs}} Occurrence
 * @typedef {{paths: number, count: number, batched: boolean, spread: (number | null)[],
 *   bins: number[], slowest: Occurrence[]}} Label
 * @typedef {{from: number, to: number, columns: number, row: number, rows: number}} Stretch
 *
 * @typedef {object} Backend
 * @property {Overview} overview
 * @property {(name: number) => Promise<Label | undefined>} label
 * @property {(stretch: Stretch) => Promise<PackedStrip[]>} [fetchStrips] of a server
 * @property {PackedStrip[]} [strips] of a file: every row, for the whole time
 */

const NodeFlag = {open: 1, forced: 2, concurrent: 4, scheduled: 8, overhead: 16, atLeast: 32};
/** The flags that mark a figure, and are no tag. */
const figureFlags = NodeFlag.scheduled | NodeFlag.atLeast;
const SpanFlag = {open: 1, forced: 2};

/** @returns {Promise<Backend>} */
async function connect() {
  const embedded = byId('data').textContent;
  if (!embedded) {
    return {
      overview: await ask('overview', {}),
      label: (name) => ask('label', {name}),
      fetchStrips: (stretch) => ask('timeline', stretch),
    };
  }
  const text = atob(embedded);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) {
    bytes[i] = text.charCodeAt(i);
  }
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'));
  const {overview, strips, labels} = await new Response(unpacked).json();
  return {overview, strips, label: async (name) => labels[name]};
}

/**
 * @param {string} path
 * @param {Record<string, number>} query
 */
async function ask(path, query) {
  const pairs = Object.entries(query).map(([key, value]) => `${key}=${BigInt(Math.round(value))}`);
  const response = await fetch(`${path}?${pairs.join('&')}`).catch(() => {
    throw new Error('The server does not answer. Is timingview web still running?');
  });
  if (!response.ok) {
    throw new Error(await response.text());
  }
  return response.json();
}

/** The tree, with what the views ask of it. A node is its index in the columns. */
class Trace {
  /** @param {Backend} backend */
  constructor(backend) {
    this.backend = backend;
    this.overview = backend.overview;
    this.nodes = this.overview.nodes;
    this.names = this.overview.names ?? [];
    this.nameOf = this.nodes.name ?? [];
    this.parent = this.nodes.parent ?? [];
    this.metrics = this.nodes.metrics ?? [];
    this.size = this.parent.length;
    this.depth = new Int32Array(this.size);
    /** The first node past each node's subtree. */
    this.after = Int32Array.from(this.parent, (_, node) => node + 1);
    this.parent.forEach((parent, node) => {
      this.depth[node] = parent < 0 ? 0 : this.depth[parent] + 1;
    });
    for (let node = this.size - 1; node >= 0; node--) {
      const parent = this.parent[node];
      if (parent >= 0) {
        this.after[parent] = Math.max(this.after[parent], this.after[node]);
      }
    }
    /** For each name, whether it holds the text searched for; null if there is none. */
    this.matching = memo((/** @type {string} */ text) => {
      const wanted = text.toLowerCase();
      return wanted ? this.names.map((name) => name.toLowerCase().includes(wanted)) : null;
    });
    /** For each node, whether it or one below it matches; null if there is no search. */
    this.leadsToMatch = memo((/** @type {string} */ text) => {
      const matching = this.matching(text);
      const leads = matching && this.nameOf.map((name) => matching[name]);
      for (let node = this.size - 1; leads && node >= 0; node--) {
        if (leads[node] && this.parent[node] >= 0) {
          leads[this.parent[node]] = true;
        }
      }
      return leads;
    });
  }

  /** @param {number} node */
  name(node) {
    return this.names[this.nameOf[node]];
  }

  /** @param {number} node or -1, for the roots */
  children(node) {
    const children = [];
    const end = node < 0 ? this.size : this.after[node];
    for (let child = node + 1; child < end; child = this.after[child]) {
      children.push(child);
    }
    return children;
  }

  /** The nodes from the root down to one. @param {number} node */
  lineage(node) {
    const nodes = [];
    for (; node >= 0; node = this.parent[node]) {
      nodes.push(node);
    }
    return nodes.reverse();
  }

  /** The node that a key of the address names, or -1. @param {string} key */
  nodeAt(key) {
    const node = stateNumber(key, -1);
    return Number.isInteger(node) && node >= 0 && node < this.size ? node : -1;
  }

  /** @param {number} node */
  waiting(node) {
    return offCpu(this.nodes.wall[node], this.nodes.cpu[node]);
  }

  /** Words for what is unusual about a node. @param {number} node */
  remarks(node) {
    const flags = this.nodes.flags[node];
    return Object.entries(NodeFlag)
      .filter(([, bit]) => flags & bit & ~figureFlags)
      .map(([word]) => word);
  }

  /**
   * Formats a sum of a node's time, marked if it is a lower bound.
   * @param {number} node
   * @param {number} ns
   */
  timeText(node, ns, mark = '') {
    return bound(this.nodes.flags[node] & NodeFlag.atLeast, ns) + mark + duration(ns);
  }

  /**
   * Formats a CPU time of a node, marked if it is the scheduler's figure.
   * @param {number} node
   * @param {number} ns
   */
  cpuText(node, ns) {
    return this.timeText(node, ns, this.nodes.flags[node] & NodeFlag.scheduled && ns >= 0 ? '~' : '');
  }

  /** @param {Metric} metric @param {number} node */
  metricText(metric, node) {
    const value = metric.total[node];
    const partial = metric.partial ?? [];
    const isPartial = partial[firstIndex(partial.length, (i) => partial[i] >= node)] === node;
    return bound(isPartial, value) + amount(metric.unit, value);
  }

  /** @param {number} node @returns {Pairs} */
  summary(node) {
    const {wall, self, cpu, selfCpu} = this.nodes;
    return [
      ['wall', this.timeText(node, wall[node])],
      ['cpu', this.cpuText(node, cpu[node])],
      ['waiting', this.cpuText(node, this.waiting(node))],
      ['self wall', this.timeText(node, self[node])],
      ['self cpu', this.cpuText(node, selfCpu[node])],
      ['count', count(this.nodes.count[node])],
    ];
  }
}

/** @param {number} wall @param {number} cpu */
function offCpu(wall, cpu) {
  return wall < 0 || cpu < 0 ? -1 : Math.max(wall - cpu, 0);
}
