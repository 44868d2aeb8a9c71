// The charts of a fit that no control changes.
import { legendOf, nameOf, stepAxis } from "report/common.js";
import { colours, scaleFor } from "web/page.js";

/** @import { Convergence, Distribution, Projection, Stage, Training } from "report/data.js" */
/** @import { Chart } from "web/page.js" */

/**
 * @param {Projection} projection
 * @param {string} title
 * @param {string} unit
 * @returns {Chart}
 */
export function projectionChart(projection, title, unit) {
  /** @type {(ensemble: string, points: number[][]) => {ensemble: string, pc1: number, pc2: number}[]} */
  const named = (ensemble, points) => points.map(([pc1, pc2]) => ({ ensemble, pc1, pc2 }));
  const rows = [...named("MD", projection.md), ...named("generated", projection.generated)];
  /** @param {number} k */
  const axis = (k) => `PC${k + 1} (${unit}; ${d3.format(".0%")(projection.explained[k])} of MD’s variance)`;
  // In a mixed order, neither cloud hides the other.
  const mixed = d3.shuffler(d3.randomLcg(1))([...rows]);
  return {
    title,
    note: projection.part === "all" ? "" : `of the ${projection.part.replace("_", " ")}`,
    x: axis(0),
    y: axis(1),
    legend: legendOf(["md", "generated"]),
    rows,
    plot: (width) => ({
      height: Math.max(300, 0.72 * width),
      inset: 6,
      x: { grid: true, ticks: 6 },
      y: { ticks: 6 },
      marks: [Plot.dot(mixed, { x: "pc1", y: "pc2", fill: "ensemble", r: 1.8, fillOpacity: 0.6 })],
    }),
  };
}

/**
 * @param {Distribution} variable
 * @returns {Chart[]}
 */
export function variableCharts({ name, unit, edges, ensembles }) {
  const rows = ensembles.flatMap(({ ensemble, density, pmf }) =>
    density.map((d, bin) => ({
      ensemble: nameOf(ensemble),
      value: (edges[bin] + edges[bin + 1]) / 2,
      density: d,
      pmf_kT: pmf[bin],
    })),
  );
  const shared = { x: `${name} (${unit || "no unit"})`, legend: legendOf(ensembles.map((e) => e.ensemble)), rows };
  /** @param {string} y */
  const plot = (y) => () => ({
    x: { domain: [edges[0], edges[edges.length - 1]], ticks: 7 },
    y: { ticks: 5, nice: true },
    marks: [
      Plot.line(rows.toReversed(), { x: "value", y, stroke: "ensemble" }),
      Plot.dot(rows.toReversed(), { x: "value", y, fill: "ensemble", r: 1.5 }), // a bin between empty ones has no line
    ],
  });
  return [
    { ...shared, title: `Distribution of ${name}`, y: `probability density${unit && ` (1/${unit})`}`, plot: plot("density") },
    { ...shared, title: `Potential of mean force along ${name}`, y: "PMF (kT)", plot: plot("pmf_kT") },
  ];
}

/**
 * @param {Convergence} convergence
 * @returns {Chart[]}
 */
export function driftCharts({ trace, drift }) {
  const frames = trace.map(({ run, frame, rmsd }) => ({ run, frame, rmsd_angstrom: rmsd }));
  const lastRun = d3.max(trace, (m) => m.run) ?? 1;
  const split = Math.floor(lastRun / 2);
  /** @type {(first: number, last: number) => string} */
  const span = (first, last) => (first === last ? `run ${first}` : `runs ${first}–${last}`);
  /** @param {{run: number}} d */
  const group = (d) => (d.run <= split ? span(1, split) : span(split + 1, lastRun));
  const y = { zero: true, nice: true, ticks: 5 };
  /** @type {Chart[]} */
  const charts = [
    {
      title: "Distance from the first frame",
      note: lastRun > 1 ? "of the first run" : "",
      x: "frame of its run",
      y: "CA RMSD (Å)",
      legend: { [group({ run: 1 })]: colours.blue, ...(lastRun > 1 && { [group({ run: lastRun })]: colours.pink }) },
      rows: frames,
      plot: () => ({
        x: stepAxis,
        y,
        marks: [Plot.dot(frames, { x: "frame", y: "rmsd_angstrom", fill: group, r: 1.8, fillOpacity: 0.7 })],
      }),
    },
  ];
  if (drift) {
    const rows = drift.map((rmsd, k) => ({ from_percent: 10 * k, to_percent: 10 * k + 10, rmsd_angstrom: rmsd }));
    charts.push({
      title: "Drift",
      note: "each tenth’s mean structure against the second half’s",
      x: "part of each run (%)",
      y: "CA RMSD (Å)",
      rows,
      plot: () => ({
        y,
        marks: [
          Plot.rectY(rows, {
            x1: "from_percent",
            x2: "to_percent",
            y: "rmsd_angstrom",
            fill: colours.grey,
            insetLeft: 2,
            insetRight: 2,
          }),
        ],
      }),
    });
  }
  return charts;
}

/**
 * @param {Training} training
 * @returns {Chart}
 */
export function lossChart({ name, step, curve }) {
  const points = curve.flatMap((p) => [
    { step: p.step, frames: "training", loss: p.train },
    { step: p.step, frames: "held out", loss: p.held_out },
  ]);
  const losses = points.map((p) => p.loss);
  return {
    title: `Loss of ${name}`,
    note: step,
    x: "training step",
    y: "loss (model’s own units)",
    legend: { training: colours.grey, "held out": colours.blue },
    rows: curve,
    plot: () => ({
      x: stepAxis,
      y: scaleFor(losses, 10),
      marks: [Plot.line(points, { x: "step", y: "loss", stroke: "frames", marker: curve.length === 1 && "dot" })],
    }),
  };
}

/** @type {Record<string, string>} */
const deviceColours = { cpu: colours.blue, cuda: colours.green, xla: colours.pink };

/**
 * @param {Stage[]} stages
 * @returns {Chart}
 */
export function timeChart(stages) {
  const rows = stages.map((stage, i) => ({ stage: `${i + 1} ${stage.step}`, device: stage.device, seconds: stage.seconds }));
  const bar = { x: "seconds", y: "stage" };
  return {
    title: "Time by stage",
    x: "time (s)",
    y: "stage",
    legend: Object.fromEntries(stages.map(({ device }) => [device, deviceColours[device] ?? colours.grey])),
    rows,
    plot: () => ({
      height: 54 + 22 * rows.length,
      marginLeft: 150,
      marginRight: 40,
      x: { grid: true, ticks: 5 },
      y: { domain: rows.map((row) => row.stage), grid: false, tickSize: 0 },
      marks: [
        Plot.barX(rows, { ...bar, fill: "device" }),
        Plot.text(rows, { ...bar, text: (d) => d.seconds.toFixed(1), textAnchor: "start", dx: 4 }),
      ],
    }),
  };
}
