// How each axis of a sweep moves a figure.
import { axesOf, levelsOf, show } from "report/trials.js";
import { addChart, byId, colours, element, scaleFor } from "web/page.js";

/** @import { Trial } from "report/data.js" */
/** @import { Chart } from "web/page.js" */

const mostLevels = 8; // beyond which a number is drawn on a continuous axis
const mostDots = 1500;
const groupsOfRange = 5;
const failure = "#d4453b";

/**
 * Returns the first item and a random choice of the rest. Every n-th could fall in step with an axis.
 * @template T
 * @param {T[]} items
 */
const thinned = (items) =>
  d3
    .shuffler(d3.randomLcg(1))([...items], Math.min(1, items.length)) // it never ends if it starts past the end
    .slice(0, mostDots);

/**
 * Returns how a trial ended, in the words of the legends.
 * @param {Trial} trial
 */
export const outcomeOf = (trial) => (trial.best ? "best" : trial.state === "done" ? "finished" : "stopped or unfinished");

/** @type {Record<string, string>} */
export const outcomeColours = { best: colours.orange, finished: colours.blue, "stopped or unfinished": colours.grey };

/**
 * @param {Trial[]} trials
 * @param {string} metric
 * @param {number} place of the metric
 */
export function showEffects(trials, metric, place) {
  const failed = trials.filter((trial) => trial.state === "failed");
  const scored = trials.filter((trial) => typeof trial.values[place] === "number" && trial.state !== "failed");
  const axes = scored.length > 0 ? axesOf([...scored, ...failed]) : [];
  const effects = axes.map((name) => effect(scored, failed, name, metric, place));
  byId("axes").replaceChildren();
  for (const { chart } of d3.sort(effects, (e) => -e.span)) addChart(byId("axes"), chart);
  if (effects.length === 0)
    byId("axes").append(element("p", { className: "note" }, "Too few trials have this figure to compare."));
}

/**
 * @param {Trial[]} scored
 * @param {Trial[]} failed
 * @param {string} name
 * @param {string} metric
 * @param {number} place
 * @returns {{span: number, chart: Chart}}
 */
function effect(scored, failed, name, metric, place) {
  const trials = [...scored, ...failed];
  const levels = levelsOf(trials, name);
  const continuous = levels.length > mostLevels && trials.every((trial) => typeof trial.params[name] === "number");
  const positions = new Map(levels.map((level, i) => [level, i]));
  /** @param {Trial} trial */
  const xOf = (trial) => (continuous ? Number(trial.params[name]) : (positions.get(show(trial.params[name])) ?? 0));
  const points = scored.map((trial) => ({ x: xOf(trial), y: Number(trial.values[place]), trial, outcome: outcomeOf(trial) }));
  const finished = points.filter((p) => p.trial.state === "done");
  const groupOf = continuous
    ? d3.scaleQuantile(d3.range(groupsOfRange)).domain(finished.map((p) => p.x))
    : (/** @type {number} */ x) => x;
  const medians = d3
    .groups(finished, (p) => groupOf(p.x))
    .map(([, group]) => ({ x: d3.median(group, (p) => p.x) ?? 0, y: d3.median(group, (p) => p.y) ?? 0 }))
    .sort((a, b) => a.x - b.x);
  const [low = 0, high = 0] = d3.extent(medians, (m) => m.y);

  const dots = thinned(points).reverse();
  const jitter = (/** @type {Trial} */ trial) => (continuous ? 0 : 0.36 * (((trial.number * 0.618) % 1) - 0.5));
  const notes = [
    medians.length > 1 && `medians span ${(high - low).toPrecision(2)}`,
    dots.length < points.length && `${d3.format(",")(dots.length)} trials drawn`,
  ];
  const present = new Set([...points.map((p) => p.outcome), ...failed.map((trial) => trial.state)]);
  const [xs, ys] = [trials.map(xOf), points.map((p) => p.y)];
  return {
    span: high - low,
    chart: {
      title: name,
      note: notes.filter(Boolean).join("; "),
      x: name,
      y: metric,
      legend: Object.fromEntries(
        Object.entries({ ...outcomeColours, failed: failure }).filter(([outcome]) => present.has(outcome)),
      ),
      rows: points.map(({ trial, x, y }) => ({
        trial: trial.number,
        state: trial.state,
        [name]: continuous ? x : levels[x],
        [metric]: y,
      })),
      plot: (width) => ({
        marginLeft: 66,
        marginTop: 24,
        x: continuous ? { ...scaleFor(xs, 25), inset: 6 } : levelAxis(levels, width - 82),
        y: { ...scaleFor(ys, 25), inset: 6 },
        marks: [
          Plot.dot(dots, {
            x: (p) => p.x + jitter(p.trial),
            y: "y",
            fill: "outcome",
            r: dots.length > 200 ? 1.8 : 3.5,
            fillOpacity: 0.75,
            title: (p) => `trial ${p.trial.number}: ${show(p.trial.params[name])}`,
          }),
          Plot.dot(thinned(failed), {
            x: (t) => xOf(t) + jitter(t),
            frameAnchor: "top",
            dy: -12,
            symbol: "times",
            stroke: failure,
            r: 3,
          }),
          Plot.line(medians, { x: "x", y: "y", marker: "circle-stroke", strokeWidth: 1.3 }),
        ],
      }),
    },
  };
}

/**
 * Returns an axis with a place for each level, and as many labels as fit.
 * @param {string[]} levels
 * @param {number} width
 */
function levelAxis(levels, width) {
  const ticks = d3.range(0, levels.length, Math.ceil(levels.length / mostLevels));
  const letters = Math.max(4, Math.floor(width / ticks.length / 6.5));
  /** @param {number} i */
  const tickFormat = (i) => (levels[i].length > letters ? `${levels[i].slice(0, letters - 1)}…` : levels[i]);
  return { domain: [-0.5, levels.length - 0.5], ticks, tickFormat };
}
