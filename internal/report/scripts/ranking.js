// The table of a sweep's trials.
import { control } from "report/common.js";
import { figure, paramsOf, show } from "report/trials.js";
import { byId, csv, download, element } from "web/page.js";

/** @import { Trial } from "report/data.js" */

const firstRows = 20;

/**
 * @param {Trial[]} trials
 * @param {string[]} metrics
 * @param {number[]} columns the places of the metrics to show
 * @param {number} rows
 */
export function showRanking(trials, metrics, columns, rows = firstRows) {
  const params = paramsOf(trials);
  const words = control("filter").value.toLowerCase().split(/\s+/);
  const matching = trials.filter((trial) => {
    const text = [trial.state, trial.note, ...params.map((name) => `${name}=${show(trial.params[name])}`)]
      .join(" ")
      .toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const alignments = params.map((name) =>
    trials.every((trial) => typeof (trial.params[name] ?? 0) === "number") ? "number" : "",
  );
  /** @type {(tag: "th" | "td", className: string, content: Node | string) => HTMLElement} */
  const cell = (tag, className, content) => element(tag, { className }, content);
  /** @param {string} name may break after a dot */
  const breakable = (name) => element("span", {}, ...name.split(/(?<=\.)/).flatMap((part) => [part, element("wbr")]));
  const head = [
    cell("th", "number", "Rank"),
    cell("th", "number optional", "Trial"),
    cell("th", "", "State"),
    ...columns.map((k) => cell("th", "number", breakable(metrics[k]))),
    ...params.map((name, k) => cell("th", alignments[k], breakable(name))),
    cell("th", "", ""),
  ];
  const body = matching
    .slice(0, rows)
    .map((trial) =>
      element(
        "tr",
        { className: trial.best ? "best" : "" },
        cell("td", "number", String(trial.rank ?? "–")),
        cell("td", "number note optional", String(trial.number)),
        cell("td", "", element("span", { className: `badge ${trial.state}` }, trial.state)),
        ...columns.map((k) => cell("td", "number", valueText(trial, k))),
        ...params.map((name, k) => cell("td", alignments[k], name in trial.params ? show(trial.params[name]) : "")),
        cell("td", "note small", trial.note ?? ""),
      ),
    );
  byId("trials").replaceChildren(element("thead", {}, element("tr", {}, ...head)), element("tbody", {}, ...body));
  byId("shown").textContent = `Showing ${body.length} of ${d3.format(",")(matching.length)}`;
  byId("more").hidden = body.length === matching.length;
  byId("more").onclick = () => showRanking(trials, metrics, columns, 5 * rows);
  control("filter").oninput = () => showRanking(trials, metrics, columns);
  byId("save-ranking").onclick = () => download("ranking.csv", "text/csv", csv(matching.map((trial) => record(trial, metrics))));
}

/**
 * @param {Trial} trial
 * @param {number} metric
 */
function valueText({ values, spreads }, metric) {
  const [value, spread] = [values[metric], spreads?.[metric]];
  if (value === null) return "";
  return typeof spread === "number" ? `${figure(value)} ± ${spread.toPrecision(2)}` : figure(value);
}

/**
 * @param {Trial} trial
 * @param {string[]} metrics
 */
function record({ rank, number, state, params, values, note }, metrics) {
  const settings = Object.entries(params).map(([name, value]) => [name, typeof value === "number" ? value : show(value)]);
  return {
    rank,
    trial: number,
    state,
    ...Object.fromEntries([...settings, ...metrics.map((name, k) => [name, values[k]])]),
    note,
  };
}
