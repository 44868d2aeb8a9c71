// Builds elements, and plots that can be saved as SVG and CSV. Text never becomes markup here.

/** Colours that stay apart on light and dark, and for readers who do not see red and green. */
export const colours = { blue: "#2a7fc4", orange: "#e06a14", green: "#0f9d78", pink: "#c76fa5", grey: "#8a94a3" };

/**
 * Returns a new element.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * Returns the element with an id, which must be there.
 * @param {string} id
 */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @typedef {object} Chart
 * @property {string} title also names the saved files
 * @property {string} [note] follows the title
 * @property {string} x the axis's label, with its unit
 * @property {string} y likewise
 * @property {Record<string, string>} [legend] colours by name, which are also the plot's colour scale unless it sets one
 * @property {object[]} rows the numbers behind the plot, for its CSV
 * @property {(width: number) => import("@observablehq/plot").PlotOptions} plot
 */

/** @type {WeakMap<Element, {chart: Chart, width: number}>} */
const shown = new WeakMap();

// Drawing changes a host's height, which an observer must not do in its own callback.
const resized = new ResizeObserver((entries) => {
  requestAnimationFrame(() => {
    for (const { target } of entries) {
      const last = shown.get(target);
      if (last && target.clientWidth > 0 && target.clientWidth !== last.width) draw(target, last.chart);
    }
  });
});

/**
 * Shows a chart in a figure element, in place of what it held, and keeps it as wide as that element.
 * @param {Element} host
 * @param {Chart} chart
 */
export function draw(host, chart) {
  const width = host.clientWidth || 360;
  if (!shown.has(host)) resized.observe(host);
  shown.set(host, { chart, width });
  /** @type {(kind: string, type: string, text: () => string) => HTMLElement} */
  const saver = (kind, type, text) =>
    element(
      "button",
      {
        type: "button",
        className: `save ${kind}`,
        ariaLabel: `Save ${chart.title} as ${kind.toUpperCase()}`,
        onclick: () => download(`${chart.title.replace(/[^\p{L}\p{N}]+/gu, "-").toLowerCase()}.${kind}`, type, text()),
      },
      kind.toUpperCase(),
    );
  const keys = Object.entries(chart.legend ?? {}).map(([name, colour]) => {
    const swatch = element("i");
    swatch.style.background = colour;
    return element("span", {}, swatch, name);
  });
  host.classList.add("chart");
  host.replaceChildren(
    element(
      "figcaption",
      {},
      element("span", {}, element("b", {}, chart.title), " ", element("span", { className: "note" }, chart.note ?? "")),
      saver("svg", "image/svg+xml", () => standalone(chart, width)),
      saver("csv", "text/csv", () => csv(chart.rows)),
    ),
    element("div", { className: "legend" }, ...keys),
    render(chart, width),
  );
}

/**
 * Appends a new figure to a parent, and draws a chart in it.
 * @param {Element} parent
 * @param {Chart} chart
 */
export function addChart(parent, chart) {
  const host = parent.appendChild(element("figure"));
  draw(host, chart);
  return host;
}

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

/**
 * @param {Chart} chart
 * @param {number} width
 */
function render(chart, width) {
  const options = chart.plot(width);
  const axis = /** @type {const} */ ({ labelAnchor: "center", labelArrow: "none" });
  return Plot.plot({
    width,
    height: 250,
    marginLeft: 60,
    marginBottom: 42,
    marginTop: 12,
    marginRight: 16,
    style: { fontSize: "11.5px", overflow: "visible" },
    ariaLabel: chart.title,
    color: chart.legend && { domain: Object.keys(chart.legend), range: Object.values(chart.legend) },
    ...options,
    x: { ...axis, label: chart.x, ...options.x },
    y: { ...axis, label: chart.y, grid: true, ...options.y },
  });
}

/**
 * Returns a chart as an SVG file, dark on white, with its title and legend inside.
 * @param {Chart} chart
 * @param {number} width
 */
function standalone(chart, width) {
  const plot = render(chart, width);
  const svg = d3.create("svg").attr("font-family", "sans-serif").attr("font-size", 12).attr("color", "#1b2330");
  svg.append("rect").attr("width", "100%").attr("height", "100%").attr("fill", "white");
  svg.append("text").attr("x", 8).attr("y", 18).attr("font-weight", "bold").text(chart.title);
  let [x, y] = [8, 36];
  for (const [name, colour] of Object.entries(chart.legend ?? {})) {
    const room = 26 + 7 * name.length;
    if (x > 8 && x + room > width) [x, y] = [8, y + 16];
    svg
      .append("circle")
      .attr("cx", x + 5)
      .attr("cy", y - 4)
      .attr("r", 5)
      .attr("fill", colour);
    svg
      .append("text")
      .attr("x", x + 14)
      .attr("y", y)
      .text(name);
    x += room;
  }
  svg
    .append("g")
    .attr("transform", `translate(0,${y + 6})`)
    .append(() => plot);
  svg.attr("width", width).attr("height", y + 10 + Number(plot.getAttribute("height")));
  return new XMLSerializer().serializeToString(/** @type {Node} */ (svg.node()));
}

/**
 * Returns rows as CSV. Text that a spreadsheet would run as a formula gets an apostrophe.
 * @param {object[]} rows
 */
export function csv(rows) {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  /** @param {unknown} cell */
  const inert = (cell) => {
    const text = String(cell ?? "");
    return /^ *[=+\-@\t\r]/.test(text) && !Number.isFinite(Number(text)) ? `'${text}` : text;
  };
  const cells = rows.map((row) => columns.map((name) => Reflect.get(row, name)));
  return `${d3.csvFormatRows([columns, ...cells].map((row) => row.map(inert)))}\n`;
}

/**
 * Hands the user a file.
 * @param {string} name
 * @param {string} type
 * @param {string} text
 */
export function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type: `${type};charset=utf-8` }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
