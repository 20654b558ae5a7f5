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
    /** For each node, a hash of its path. The address holds these, which outlast a refresh. */
    this.hashes = memo(() => {
      const hashes = new Float64Array(this.size);
      this.parent.forEach((parent, node) => {
        hashes[node] = hash(this.name(node), hashes[parent] ?? 0);
      });
      return hashes;
    });
    /** @type {Map<string, number>} */
    this.nodeByKey = new Map();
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

  /** What stands for a node in the address. @param {number} node */
  key(node) {
    return node < 0 ? null : this.hashes()[node].toString(36);
  }

  /** The node that a key of the address names, or -1. @param {string} key */
  nodeAt(key) {
    const text = stateText(key);
    if (text && !this.nodeByKey.has(text)) {
      this.nodeByKey.set(text, this.hashes().indexOf(parseInt(text, 36)));
    }
    return this.nodeByKey.get(text) ?? -1;
  }

  /** @param {number} node */
  select(node) {
    update({sel: this.key(node), change: null});
  }

  /** @param {number} node */
  waiting(node) {
    return offCpu(this.nodes.wall[node], this.nodes.cpu[node]);
  }

  /** Words for what is unusual about a node. @param {number} node */
  remarks(node) {
    return Object.entries(NodeFlag).filter(([, bit]) => this.nodes.flags[node] & bit).map(([word]) => word);
  }

  /**
   * Formats a time of a node, marked if it is a lower bound or rests on the scheduler's figure.
   * @param {number} node @param {'wall' | 'self' | 'cpu' | 'selfCpu' | 'waiting'} time
   */
  timeText(node, time) {
    const flags = this.nodes.flags[node];
    const ns = time === 'waiting' ? this.waiting(node) : this.nodes[time][node];
    const [atLeast, running] = {
      wall: [FigureFlag.wallAtLeast, 0], self: [FigureFlag.selfAtLeast, 0], cpu: [NodeFlag.open, FigureFlag.running],
      selfCpu: [NodeFlag.open, FigureFlag.selfRunning], waiting: [FigureFlag.wallAtLeast, FigureFlag.running],
    }[time];
    return bound(flags & atLeast, ns) + (flags & running && ns >= 0 ? '~' : '') + duration(ns);
  }

  /** @param {number} node @returns {Pairs} */
  summary(node) {
    return [
      ['wall', this.timeText(node, 'wall')],
      ['cpu', this.timeText(node, 'cpu')],
      ['waiting', this.timeText(node, 'waiting')],
      ['self wall', this.timeText(node, 'self')],
      ['self cpu', this.timeText(node, 'selfCpu')],
      ['count', count(this.nodes.count[node])],
    ];
  }
}

/** @param {string} unit @param {MetricColumn} column @param {number} node */
function columnText(unit, {values, atLeast}, node) {
  const bounded = atLeast ?? [];
  const isBound = bounded[firstIndex(bounded.length, (i) => bounded[i] >= node)] === node;
  return bound(isBound, values[node]) + amount(unit, values[node]);
}

/** @param {number} wall @param {number} cpu */
function offCpu(wall, cpu) {
  return wall < 0 || cpu < 0 ? -1 : Math.max(wall - cpu, 0);
}

/** What stands for one span in the address. @param {number} start @param {string} name */
function spanKey(start, name) {
  return `${start}.${(hash(name, 0) % 36 ** 4).toString(36)}`;
}
