// Fluctuations and errors, residue by residue.
import { symbolOf } from "report/angles.js";
import { control, legendOf, nameOf } from "report/common.js";
import { byId, colours, draw } from "web/page.js";

/** @import { Analysis, Deviation, Torsion } from "report/data.js" */

/**
 * Returns each residue's torsion that lies furthest above MD's floor.
 * @param {Analysis} analysis
 * @returns {Map<number, Torsion | undefined>}
 */
export const worstTorsions = (analysis) =>
  d3.rollup(
    analysis.torsions,
    (own) => d3.greatest(own, (t) => t.divergence.model - t.divergence.floor),
    (t) => t.residue,
  );

/**
 * @param {Analysis} analysis
 * @param {number | undefined} chosen
 * @param {(residue: number) => void} choose
 */
export function showChain(analysis, chosen, choose) {
  const { residues } = analysis;
  const severalChains = new Set(residues.map((r) => r.chain)).size > 1;

  /**
   * @param {string} id
   * @param {{title: string, note: string, y: string, legend: Record<string, string>}} chart
   * @param {string} column names the value in the CSV
   * @param {(place: number) => {series: string, value?: number | null, angle?: string}[]} valuesAt
   */
  function show(id, chart, column, valuesAt) {
    const points = residues.flatMap((r, place) =>
      valuesAt(place).map((v) => ({ place, residue: r.label, chain: r.chain, ...v })),
    );
    const at = { x: "place", y: (/** @type {{value?: unknown}} */ d) => d.value ?? Number.NaN };
    const host = byId(id);
    draw(host, {
      ...chart,
      x: severalChains ? "chain and residue number" : "residue number",
      rows: points.map(({ residue, series, angle, value }) => ({ residue, series, ...(angle && { angle }), [column]: value })),
      plot: (width) => ({
        height: 200,
        x: {
          domain: [-0.5, residues.length - 0.5],
          ticks: d3.ticks(1, residues.length, width / 70).flatMap((n) => (Number.isInteger(n) ? [n - 1] : [])),
          tickFormat: (/** @type {number} */ place) => `${severalChains ? residues[place].chain : ""} ${residues[place].number}`,
        },
        y: { zero: true, nice: true, ticks: 4 },
        marks: [
          Plot.ruleX(chosen === undefined ? [] : [chosen], { strokeOpacity: 0.25, strokeWidth: 5 }),
          Plot.line(points.toReversed(), { ...at, z: (d) => `${d.series}/${d.chain}`, stroke: "series", strokeWidth: 1.3 }),
          Plot.dot(residues.length > 60 ? [] : points.toReversed(), { ...at, fill: "series", r: 2.5 }),
          Plot.tip(
            points,
            Plot.pointerX({
              ...at,
              title: (d) => `${d.residue} ${symbolOf(d.angle ?? "")}\n${d.series}: ${d.value?.toFixed(3)}`,
            }),
          ),
        ],
      }),
    });
    host.onclick = (event) => {
      const plot = event.target instanceof Element && event.target.closest("svg");
      if (!plot) return;
      const place = Math.round(Reflect.get(plot, "scale")("x").invert(d3.pointer(event, plot)[0]));
      if (residues[place]) choose(place);
    };
  }

  const atoms = control("atoms").value === "rmsf_ca" ? "rmsf_ca" : "rmsf_atoms";
  const legend = legendOf(analysis.ensembles.map((e) => e.name));
  show("rmsf", { title: "Fluctuation", note: "about the mean structure", y: "RMSF (Å)", legend }, `${atoms}_angstrom`, (place) =>
    analysis.ensembles.map((e) => ({ series: nameOf(e.name), value: e[atoms][place] })),
  );

  const errors = { generated: colours.orange, "MD’s own": colours.blue };
  /** @type {(deviation?: Deviation, angle?: string) => {series: string, value?: number, angle?: string}[]} */
  const sides = (deviation, angle) => [
    { series: "generated", value: deviation?.model, angle },
    { series: "MD’s own", value: deviation?.floor, angle },
  ];
  const worst = worstTorsions(analysis);
  const angle = { title: "Angle error", note: "of each residue’s worst torsion", y: "divergence (nats)", legend: errors };
  show("angle-error", angle, "jsd_nats", (place) => sides(worst.get(place)?.divergence, worst.get(place)?.kind));
  const position = { title: "Position error", note: "between the atoms’ position clouds", y: "distance (Å)", legend: errors };
  show("position-error", position, "rmwd_angstrom", (place) => sides(residues[place].position));
}
