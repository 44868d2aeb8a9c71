// What the reports' scripts share.
import { byId, colours } from "web/page.js";

/** Returns what the program wrote into the page. */
export const pageData = () => JSON.parse(byId("data").textContent ?? "");

/** @param {string} id of a select or an input */
export const control = (id) => /** @type {HTMLSelectElement | HTMLInputElement} */ (byId(id));

/** @param {string} ensemble */
export const nameOf = (ensemble) => (ensemble === "md" ? "MD" : ensemble);

/** @type {Record<string, string>} */
const ensembleColours = { MD: colours.blue, generated: colours.orange, decoder: colours.green, encoder: colours.pink };

/**
 * Returns a legend in which each ensemble has the colour that it has everywhere.
 * @param {string[]} ensembles
 */
export const legendOf = (ensembles) => Object.fromEntries(ensembles.map(nameOf).map((name) => [name, ensembleColours[name]]));

/**
 * Returns a scale that is logarithmic if the values span more than a ratio.
 * @param {number[]} values
 * @param {number} ratio
 * @returns {import("@observablehq/plot").ScaleOptions}
 */
export function scaleFor(values, ratio) {
  const [low = 0, high = 0] = d3.extent(values);
  const tickFormat = high < 1e-4 || high >= 1e6 ? "~e" : "~g";
  return low > 0 && high > ratio * low ? { type: "log", ticks: 5, tickFormat } : { ticks: 5, nice: true };
}

/** The axis of a loss curve, which has no ticks between steps. */
export const stepAxis = {
  zero: true,
  ticks: 5,
  tickFormat: (/** @type {number} */ step) => (step % 1 ? "" : d3.format(",")(step)),
};
