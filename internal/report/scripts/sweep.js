// The entry of a sweep's page: it shows one round, by one figure.
import { control, pageData } from "report/common.js";
import { showCurves } from "report/curves.js";
import { showEffects } from "report/effects.js";
import { showRanking } from "report/ranking.js";
import { figure, show } from "report/trials.js";
import { byId, element } from "web/page.js";

/** @import { Round, Sweep, Trial } from "report/data.js" */

/**
 * @param {string} packed compressed JSON, in Base64
 * @returns {Promise<Sweep>}
 */
function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

document.body.ariaBusy = "true";
const sweep = await unpack(pageData());
const { rounds, metrics, units, trials, curves } = sweep;
const [round, metric] = [control("round"), control("metric")];

/**
 * Returns the lines that open the page.
 * @param {Round} objective
 * @param {Trial[]} ranked
 * @returns {(Node | string)[][]}
 */
function winner({ metric: name, goal }, ranked) {
  if (!name) return [["This sweep has no objective, so nothing is ranked."]];
  const [first, second] = ranked.filter((trial) => trial.rank);
  if (!first) return [[`No trial ranks by ${name}: each one failed, is unfinished or copies its training frames.`]];
  const place = metrics.indexOf(name);
  const [best, next, spread] = [Number(first.values[place]), Number(second?.values[place]), first.spreads?.[place]];
  const settings = Object.entries(first.params).map(([key, value]) => `${key} = ${show(value)}`);
  const doubt = spread && Math.abs(next - best) < spread ? ", which is within the spread over seeds" : "";
  const headline = `Trial ${first.number} ${first.best ? "is best" : "leads this round"}`;
  return [
    [element("b", {}, headline), settings.length > 0 ? `, with ${settings.join(", ")}.` : "."],
    [
      `It has the ${goal === "max" ? "highest" : "lowest"} ${name}, ${figure(best)}.`,
      second ? ` The next has ${figure(next)}${doubt}.` : "",
    ],
  ];
}

function showRound() {
  const objective = rounds[Number(round.value) - 1];
  const ranked = trials.filter((trial) => trial.round === Number(round.value));
  const known = d3.range(metrics.length).filter((k) => ranked.some((trial) => trial.values[k] !== null));
  const ranking = known.filter((k) => metrics[k] === objective.metric);
  metric.replaceChildren(...[...new Set([...ranking, ...known])].map((k) => new Option(metrics[k], String(k))));
  metric.disabled = known.length === 0;
  function showMetric() {
    const place = Number(metric.value);
    showRanking(sweep, ranked, metric.disabled ? [] : [...new Set([...ranking, place])]);
    showEffects(ranked, units[place] ? `${metrics[place]} (${units[place]})` : metrics[place], place);
  }
  metric.onchange = showMetric;
  showMetric();
  byId("winner").replaceChildren(...winner(objective, ranked).map((line) => element("p", {}, ...line)));
  showCurves(ranked, curves);
}

round.append(...rounds.map(({ name }, i) => new Option(`${i + 1} ${name}`, String(i + 1))));
round.value = String(trials[0]?.round ?? 1);
round.onchange = showRound;
showRound();
document.body.ariaBusy = "false";
