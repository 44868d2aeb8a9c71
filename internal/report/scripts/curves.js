// The loss curves of a sweep's trials, a chart for each step that trained.
import { control, stepAxis } from "report/common.js";
import { outcomeColours, outcomeOf } from "report/effects.js";
import { axesOf, levelsOf, show } from "report/trials.js";
import { addChart, byId, colours, element, scaleFor } from "web/page.js";

/** @import { Curve, Trial } from "report/data.js" */

const palette = [colours.blue, colours.orange, colours.green, colours.pink, "#b59b00", "#7a68d8"];
const mostPaths = 300;

/**
 * @param {Trial[]} trials ranked
 * @param {Curve[]} curves
 */
export function showCurves(trials, curves) {
  const uses = trials.flatMap((trial) => (trial.curves ?? []).map((place) => ({ place, trial })));
  const trainings = d3
    .groups(uses, (use) => use.place)
    .map(([place, all]) => ({ ...curves[place], users: all.map((use) => use.trial) }));
  const steps = d3.groups(trainings, (t) => t.label).sort((a, b) => b[1].length - a[1].length); // those that were swept come first
  const [loss, colouring] = [control("loss"), control("colouring")];
  const axes = axesOf(trials).filter((name) => levelsOf(trials, name).length <= palette.length);
  colouring.replaceChildren(new Option("outcome", ""), ...axes.map((name) => new Option(name)));

  /** @param {Trial[]} users */
  function keyOf(users) {
    if (!colouring.value) return outcomeOf(users[0]);
    const values = new Set(users.map((trial) => show(trial.params[colouring.value])));
    return values.size === 1 ? `${colouring.value}=${[...values][0]}` : "shared";
  }

  function redraw() {
    const levels = levelsOf(trials, colouring.value).map((level, i) => [`${colouring.value}=${level}`, palette[i]]);
    const keyColours = colouring.value ? [...levels, ["shared", colours.grey]] : Object.entries(outcomeColours);
    byId("losses").replaceChildren();
    for (const [label, same] of steps) {
      const lines = same.map(({ points, users }) => ({ points, key: keyOf(users), trial: users[0].number }));
      const legend = Object.fromEntries(keyColours.filter(([key]) => lines.some((line) => line.key === key)));
      addChart(byId("losses"), lossChart(label, lines, Number(loss.value), legend));
    }
    byId("curve-controls").hidden = trainings.length === 0;
    if (trainings.length === 0)
      byId("losses").append(element("p", { className: "note" }, "No step of these trials left a loss curve."));
  }
  loss.onchange = colouring.onchange = redraw;
  redraw();
}

/**
 * @param {string} label
 * @param {{points: Curve["points"], key: string, trial: number}[]} lines the best trial's first
 * @param {number} column of the points
 * @param {Record<string, string>} legend
 * @returns {import("web/page.js").Chart}
 */
function lossChart(label, lines, column, legend) {
  // Thousands of paths would slow the page, so curves of one colour share a path, with a gap between them.
  const vertices = lines.toReversed().flatMap(({ points, key }, i) => {
    const path = `${key}/${i % mostPaths}`;
    return [
      ...points.map((p) => ({ step: p[0], loss: p[column], key, path })),
      { step: Number.NaN, loss: Number.NaN, key, path },
    ];
  });
  const at = { x: "step", y: "loss", z: "path", stroke: "key" };
  const [best, others] = [true, false].map((wanted) => vertices.filter((v) => (v.key === "best") === wanted));
  const losses = vertices.map((v) => v.loss);
  return {
    title: `Loss of ${label}`,
    note: lines.length === 1 ? "one training" : `${d3.format(",")(lines.length)} trainings`,
    x: "training step",
    y: `${column === 1 ? "training" : "held-out"} loss (model’s own units)`,
    legend,
    rows: lines.flatMap(({ points, trial }, i) =>
      points.map(([step, training, held_out]) => ({ curve: i + 1, best_trial: trial, step, training, held_out })),
    ),
    plot: () => ({
      height: 290,
      x: stepAxis,
      y: scaleFor(losses, 10),
      marks: [
        Plot.line(others, { ...at, strokeWidth: 1.2, strokeOpacity: Math.max(0.12, Math.min(0.9, 4 / Math.sqrt(lines.length))) }),
        Plot.line(best, { ...at, strokeWidth: 2.2 }),
      ],
    }),
  };
}
