// What the Go side sends. In a column, -1 is an unknown value.

/**
 * @typedef {{values: number[], atLeast: ?number[]}} MetricColumn
 * @typedef {{name: string, unit: string, reason: boolean, total: MetricColumn, self: ?MetricColumn}} Metric
 * @typedef {{name: ?number[], parent: ?number[], flags: number[], count: number[], wall: number[],
 *   self: number[], cpu: number[], selfCpu: number[], avg: number[], max: number[],
 *   metrics: ?Metric[]}} Nodes
 * @typedef {{name: string, run?: string, tracks: number, thread?: number, markRows: number, rows: number}} Band
 * @typedef {[string, string][]} Pairs
 * @typedef {{title: string, facts: ?Pairs, notes: ?string[], leftOut: ?string[], names: ?string[],
 *   nodes: Nodes, bands: Band[], start: number, end: number, diff?: Diff, metric: string,
 *   inverted: boolean, runs: number}} Overview
 * @typedef {{bars: number[], attrs?: Record<number, Pairs>}} PackedStrip
 * @typedef {{row: number, start: number, end: number, wall: string, cpu: string, remarks: string,
 *   at: string, track: string, run?: string, cut: boolean, attrs: Pairs}} Occurrence
 * @typedef {{heading: string, tables: {title: string, columns: string[], rows: string[][]}[],
 *   notes: string[]}} Why
 * @typedef {{paths: number, count: number, onlySummed: number, batched: boolean, spread: number[],
 *   bins: number[], slowest: Occurrence[], why?: Why}} Label
 * @typedef {{from: number, to: number, columns: number, row: number, rows: number}} Stretch
 *
 * @typedef {object} Backend
 * @property {Overview} overview
 * @property {(name: number) => Promise<Label | undefined>} label
 * @property {(stretch: Stretch) => Promise<PackedStrip[]>} [fetchStrips] of a server
 * @property {PackedStrip[]} [strips] of a file: every row, for the whole time
 */

/** The flags of a node that are shown as tags, and those that mark one figure. */
const NodeFlag = {open: 1, forced: 2, concurrent: 4, overhead: 8, cut: 16};
const anyTag = Object.values(NodeFlag).reduce((all, bit) => all | bit);
const FigureFlag = {wallAtLeast: 32, selfAtLeast: 64, running: 128, selfRunning: 256};
const SpanFlag = {open: 1, forced: 2, cut: 4};

/** Reads the data of a file. @param {string} embedded @returns {Promise<Backend>} */
async function unpack(embedded) {
  const text = atob(embedded);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) {
    bytes[i] = text.charCodeAt(i);
  }
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'));
  const {overview, strips, labels} = await new Response(unpacked).json();
  return {overview, strips, label: async (name) => labels[name]};
}
