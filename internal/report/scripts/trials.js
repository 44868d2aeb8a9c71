// What the sections of a sweep's page need to know of trials.

/** @import { Trial } from "report/data.js" */

/**
 * Returns a parameter's value as a user would type it. A search's long fractions are cut short.
 * @param {unknown} value
 */
export function show(value) {
  if (typeof value === "number" && !Number.isInteger(value) && String(value).length > 10)
    return String(Number(value.toPrecision(4)));
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "not set");
}

/** @param {number} value */
export const figure = (value) => String(Number.isInteger(value) ? value : value.toPrecision(4));

/** @param {Trial[]} trials */
export const paramsOf = (trials) => d3.sort(new Set(trials.flatMap((trial) => Object.keys(trial.params))));

/**
 * Returns the text of each value that a parameter takes, with numbers in their order.
 * @param {Trial[]} trials
 * @param {string} name
 */
export function levelsOf(trials, name) {
  const values = trials.map((trial) => trial.params[name]);
  const numbers = d3.sort(values.filter((value) => typeof value === "number"));
  return [...new Set([...numbers.map(show), ...values.map(show).sort()])];
}

/**
 * Returns the parameters that differ between the trials.
 * @param {Trial[]} trials
 */
export const axesOf = (trials) => paramsOf(trials).filter((name) => levelsOf(trials, name).length > 1);
