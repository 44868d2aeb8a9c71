// Plots each step's loss curves: from the page for a training under way, and from its artifact for a finished one.

import { byId, colours, draw, element, scaleFor } from "/web/page.js";

/**
 * @typedef {{name: string, points?: [number, number][], link?: string}} Curve
 * @typedef {{step: number, train: number, held_out?: number}} Point
 */

const palette = [...Object.values(colours), "#b8960c", "#7b5cd6", "#8c564b"];

/** @type {Map<string, Promise<Point[]>>} */
const files = new Map();

/** @type {Map<string, {figure: HTMLElement, drawn: string, hues: Record<string, string>}>} */
const charts = new Map();

/**
 * A plugin's file of that name may hold anything, and then gives no points.
 * @param {Curve} curve
 * @returns {Promise<Point[]>}
 */
function pointsOf({ points = [], link }) {
  if (!link) return Promise.resolve(points.map(([step, train]) => ({ step, train })));
  const file =
    files.get(link) ??
    fetch(link)
      .then((response) => response.json())
      .then((/** @type {Point[]} */ all) => all.filter((p) => Number.isFinite(p.step) && Number.isFinite(p.train)))
      .catch(() => []);
  files.set(link, file);
  return file;
}

/** Draws the curves that the page lists. */
export async function drawLosses() {
  /** @type {{label: string, curves: Curve[]}[]} */
  const steps = JSON.parse(document.getElementById("curves")?.getAttribute("value") ?? "[]");
  for (const [label, { figure }] of charts) figure.hidden = !steps.some((step) => step.label === label);
  await Promise.all(steps.map(({ label, curves }, order) => drawStep(label, curves, order)));
}

/**
 * @param {string} label
 * @param {Curve[]} curves
 * @param {number} order
 */
async function drawStep(label, curves, order) {
  const chart = charts.get(label) ?? { figure: byId("charts").appendChild(element("figure")), drawn: "", hues: {} };
  charts.set(label, chart);
  chart.figure.style.order = String(order);
  const wanted = JSON.stringify(curves);
  if (chart.drawn === wanted) return;
  chart.drawn = wanted;
  const points = await Promise.all(curves.map(pointsOf));
  if (chart.drawn !== wanted) return;

  const rows = curves.flatMap(({ name }, i) =>
    points[i].map(({ step, train }) => ({ curve: name || "training", step, loss: train })),
  );
  if (curves.length === 1 && !curves[0].name) {
    for (const { step, held_out } of points[0])
      if (held_out !== undefined) rows.push({ curve: "held out", step, loss: held_out });
  }
  chart.hues = keepHues(chart.hues, [...new Set(rows.map((row) => row.curve))]);
  const losses = rows.map((row) => row.loss);
  const ends = [...d3.group(rows, (row) => row.curve).values()].map((curve) => curve[curve.length - 1]);
  draw(chart.figure, {
    title: `Loss of ${label}`,
    note: curves.some((curve) => curve.points) ? "live" : "",
    x: "Training (steps)",
    y: "Loss (the step's own units)",
    legend: chart.hues,
    rows,
    plot: () => ({
      marginLeft: 66,
      x: { zero: true, ticks: 5 },
      y: scaleFor(losses, 10),
      marks: [
        Plot.line(rows, { x: "step", y: "loss", stroke: "curve" }),
        Plot.dot(ends, { x: "step", y: "loss", fill: "curve", r: 2.5 }),
      ],
    }),
  });
}

/**
 * Returns a colour for each name. A curve keeps its colour while others come and go.
 * @param {Record<string, string>} before
 * @param {string[]} names
 */
function keepHues(before, names) {
  const free = palette.filter((hue) => !names.some((name) => before[name] === hue));
  return Object.fromEntries(names.map((name) => [name, before[name] ?? free.shift() ?? colours.grey]));
}
