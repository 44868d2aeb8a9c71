// The entry of a fit's page: it draws each section, and keeps them on the same chosen residue.
import { showAngles } from "report/angles.js";
import { showChain } from "report/chain.js";
import { control, pageData } from "report/common.js";
import { driftCharts, lossChart, projectionChart, timeChart, variableCharts } from "report/overviews.js";
import { startViewer } from "report/viewer.js";
import { addChart, byId, draw } from "web/page.js";

/** @type {import("report/data.js").Fit} */
const fit = pageData();
const { analysis } = fit;
const chooser = control("residue");
const chosen = () => (chooser.value === "" ? undefined : Number(chooser.value));

/** @param {number | undefined} residue */
function choose(residue) {
  chooser.value = String(residue ?? "");
  showAngles(analysis, residue);
  showChain(analysis, residue, choose);
  highlight(residue);
}

/** @param {number} by places in the list, which wraps around */
function move(by) {
  const places = analysis.residues.length + 1;
  const next = ((chosen() ?? -1) + 1 + by + places) % places;
  choose(next === 0 ? undefined : next - 1);
}

chooser.append(...analysis.residues.map((residue, i) => new Option(residue.label, String(i))));
chooser.onchange = control("atoms").onchange = () => choose(chosen());
byId("previous").onclick = () => move(-1);
byId("next").onclick = () => move(1);
for (const link of document.querySelectorAll("a[data-residue]")) {
  link.addEventListener("click", () => choose(Number(link.getAttribute("data-residue"))));
}

addChart(byId("projections"), projectionChart(analysis.coordinate_pca, "Coordinates", "Å RMSD"));
for (const projection of analysis.latent_pca ?? []) {
  addChart(byId("projections"), projectionChart(projection, "Latents", "latent units"));
}
for (const [i, variable] of (analysis.variables ?? []).entries()) {
  for (const chart of variableCharts(variable)) addChart(byId(`variable-${i}`), chart);
}
for (const chart of driftCharts(analysis.convergence)) addChart(byId("drift"), chart);
for (const training of fit.trainings ?? []) addChart(byId("losses"), lossChart(training));
draw(byId("time"), timeChart(fit.stages ?? []));

const highlight = startViewer(fit, choose);
choose(undefined);
