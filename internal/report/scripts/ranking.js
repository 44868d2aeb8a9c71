// The table of a sweep's trials.
import { control } from "report/common.js";
import { figure, paramsOf, show } from "report/trials.js";
import { byId, download, element } from "web/page.js";

/** @import { Sweep, Trial } from "report/data.js" */

const firstRows = 20;

/**
 * @param {Sweep} sweep
 * @param {Trial[]} trials those of one round
 * @param {number[]} columns the places of the metrics to show
 * @param {number} rows
 */
export function showRanking(sweep, trials, columns, rows = firstRows) {
  const params = paramsOf(trials);
  const words = wordsOf(control("filter").value);
  const matching = trials.filter((trial) => words.every((word) => trial.searchable.includes(word)));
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
    ...columns.map((k) => cell("th", "number", breakable(sweep.metrics[k]))),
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
  byId("more").onclick = () => showRanking(sweep, trials, columns, 5 * rows);
  control("filter").oninput = () => showRanking(sweep, trials, columns);
  byId("save-ranking").onclick = () =>
    download("ranking.csv", "text/csv", sweep.csv_header + matching.map((trial) => trial.csv).join(""));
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
 * Splits a search as NewSearch in the Go package ranking does.
 * @param {string} typed
 */
function wordsOf(typed) {
  const words = typed.toLowerCase().split(/\s+/);
  return words.map((word) => word.replaceAll(/[[\]]/g, " ") + (/=./.test(word) ? " " : ""));
}
