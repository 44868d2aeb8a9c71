// Lays out the boxes of a DAG, and draws its arrows.

import { element } from "/web/page.js";

const smallestZoom = 0.75;

/**
 * Runs from left to right if that fits, and otherwise downwards.
 * @param {Element} host holds the boxes, each with its data-id and data-needs
 */
export function layOut(host) {
  const boxes = [...host.querySelectorAll("a")];
  let graph = measure(boxes, "LR");
  if ((graph.graph().width ?? 0) > host.clientWidth) graph = measure(boxes, "TB");
  const { width = 0, height = 0 } = graph.graph();

  const svg = d3.create("svg").attr("width", width).attr("height", height).attr("aria-hidden", true);
  svg
    .append("marker")
    .attr("id", "arrow")
    .attr("viewBox", "0 -4 8 8")
    .attr("refX", 8)
    .attr("markerWidth", 5)
    .attr("markerHeight", 5)
    .attr("orient", "auto")
    .append("path")
    .attr("d", "M0,-4L8,0L0,4")
    .attr("fill", "currentColor");
  const line = d3.line().curve(d3.curveBasis);
  for (const edge of graph.edges()) {
    /** @type {import("@dagrejs/dagre").Point[]} */
    const points = graph.edge(edge).points;
    svg
      .append("path")
      .attr("class", "edge")
      .attr("d", line(points.map(({ x, y }) => [x, y])))
      .attr("fill", "none")
      .attr("stroke", "currentColor")
      .attr("stroke-width", 1.25)
      .attr("marker-end", "url(#arrow)");
  }
  for (const box of boxes) {
    const at = graph.node(idOf(box.dataset.id));
    Object.assign(box.style, { left: `${at.x - at.width / 2}px`, top: `${at.y - at.height / 2}px` });
  }
  const canvas = element("div", {}, /** @type {Node} */ (svg.node()), ...boxes);
  canvas.style.zoom = String(Math.min(1, Math.max(smallestZoom, (host.clientWidth - 1) / width)));
  host.replaceChildren(canvas);
}

/**
 * The library keeps nodes in plain objects, where a step called "constructor" would be there already.
 * @param {string | undefined} name
 */
const idOf = (name) => `node ${name}`;

/**
 * @param {HTMLElement[]} boxes
 * @param {"LR" | "TB"} rankdir
 */
function measure(boxes, rankdir) {
  const graph = new dagre.Graph().setGraph({ rankdir, ranksep: 28, nodesep: 14, edgesep: 14, marginx: 2, marginy: 2 });
  for (const box of boxes) {
    graph.setNode(idOf(box.dataset.id), { width: box.offsetWidth, height: box.offsetHeight });
    for (const need of JSON.parse(box.dataset.needs ?? "null") ?? []) graph.setEdge(idOf(need), idOf(box.dataset.id), {});
  }
  dagre.layout(graph);
  return graph;
}
