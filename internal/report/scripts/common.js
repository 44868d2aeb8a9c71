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

/** The axis of a loss curve, which has no ticks between steps. */
export const stepAxis = {
  zero: true,
  ticks: 5,
  tickFormat: (/** @type {number} */ step) => (step % 1 ? "" : d3.format(",")(step)),
};
