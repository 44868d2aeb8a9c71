// Ramachandran maps and torsion distributions, of one residue or of all.
import { legendOf, nameOf } from "report/common.js";
import { addChart, byId } from "web/page.js";

/** @import { Analysis, Summary } from "report/data.js" */
/** @import { Chart } from "web/page.js" */

const bins = 36;
const degrees = { domain: [-180, 180], ticks: [-180, -90, 0, 90, 180] };
/** @param {number} bin */
const centreOf = (bin) => -180 + ((bin + 0.5) * 360) / bins;

/** @param {string} kind */
export const symbolOf = (kind) => kind.replace("phi", "φ").replace("psi", "ψ").replace("chi", "χ");

const bands = ["0–1", "1–2", "2–3", "3–5", "5–7", "7+ kT"];
const bandOf = d3.scaleThreshold([1, 2, 3, 5, 7], bands);
const bandColours = Object.fromEntries(bands.map((band, i) => [band, d3.interpolateYlGnBu(0.95 - 0.168 * i)]));

/**
 * @param {Analysis} analysis
 * @param {number | undefined} residue
 */
export function showAngles(analysis, residue) {
  const subject = residue === undefined ? "all residues" : analysis.residues[residue].label;
  const order = ["md", "decoder", "generated"];
  const ensembles = d3.sort(analysis.ensembles, (e) => order.indexOf(e.name));
  const maps = ensembles.flatMap((ensemble) => ramachandran(ensemble, residue, subject));
  const torsions = d3
    .range(analysis.torsions.length)
    .filter((i) => residue === undefined || analysis.torsions[i].residue === residue);
  const kinds = d3.groups(torsions, (i) => analysis.torsions[i].kind);

  byId("ramachandran").replaceChildren();
  byId("torsions").replaceChildren();
  for (const chart of maps) addChart(byId("ramachandran"), chart);
  for (const [kind, places] of kinds) addChart(byId("torsions"), distribution(analysis, kind, places, subject));
  byId("no-angles").hidden = maps.length > 0;
  byId("no-angles").textContent =
    kinds.length > 0
      ? `There is no Ramachandran map of ${subject}: that takes both φ and ψ.`
      : `There are no torsions in ${subject}.`;
}

/**
 * @param {Summary} ensemble
 * @param {number | undefined} residue
 * @param {string} subject
 * @returns {Chart[]} none if no residue has both angles
 */
function ramachandran(ensemble, residue, subject) {
  const cells = residue === undefined ? ensemble.ramachandran.flat() : ensemble.ramachandran[residue];
  const counts = d3.rollups(
    cells,
    (same) => d3.sum(same, (cell) => cell[2]),
    ([phi, psi]) => phi * bins + psi,
  );
  const most = d3.max(counts, ([, count]) => count);
  if (!most) return [];
  const rows = counts.map(([cell, count]) => ({
    phi_degrees: centreOf(Math.floor(cell / bins)),
    psi_degrees: centreOf(cell % bins),
    count,
    free_energy_kT: Math.log(most / count),
  }));
  const half = 180 / bins;
  const marks = [
    Plot.frame({ fill: "white" }), // in the dark too, so that the colours fade towards the empty cells
    Plot.rect(rows, {
      x1: (d) => d.phi_degrees - half,
      x2: (d) => d.phi_degrees + half,
      y1: (d) => d.psi_degrees - half,
      y2: (d) => d.psi_degrees + half,
      fill: (d) => bandOf(d.free_energy_kT),
      shapeRendering: "crispEdges",
    }),
    Plot.frame({ strokeOpacity: 0.3 }),
  ];
  return [
    {
      title: residue === undefined ? `Ramachandran, ${nameOf(ensemble.name)}` : `φ/ψ, ${nameOf(ensemble.name)}, ${subject}`,
      x: "φ (°)",
      y: "ψ (°)",
      legend: bandColours,
      rows,
      plot: (width) => ({ height: width - 22, x: degrees, y: { ...degrees, grid: false }, marks }),
    },
  ];
}

/**
 * @param {Analysis} analysis
 * @param {string} kind
 * @param {number[]} places of the torsions to pool
 * @param {string} subject
 * @returns {Chart}
 */
function distribution(analysis, kind, places, subject) {
  const rows = analysis.ensembles.flatMap((ensemble) => {
    const counts = d3.range(bins).map((bin) => d3.sum(places, (i) => ensemble.histograms[i][bin]));
    const total = d3.sum(counts);
    return counts.map((count, bin) => ({
      ensemble: nameOf(ensemble.name),
      degrees: centreOf(bin),
      percent: (100 * count) / total,
    }));
  });
  const md = rows.filter((row) => row.ensemble === "MD");
  return {
    title: `${symbolOf(kind)}, ${subject}`,
    x: `${symbolOf(kind)} (°)`,
    y: "share in each 10° (%)",
    legend: legendOf(analysis.ensembles.map((e) => e.name)),
    rows,
    plot: () => ({
      height: 190,
      marginLeft: 46,
      x: degrees,
      y: { ticks: 4, nice: true },
      marks: [
        Plot.areaY(md, { x: "degrees", y: "percent", fill: "ensemble", fillOpacity: 0.18 }),
        Plot.line(rows.toReversed(), { x: "degrees", y: "percent", stroke: "ensemble" }),
      ],
    }),
  };
}
