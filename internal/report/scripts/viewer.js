// Plays structures in 3Dmol.js.
import { worstTorsions } from "report/chain.js";
import { control } from "report/common.js";
import { byId, element } from "web/page.js";

/** @import { Analysis, Deviation, Fit, Reel } from "report/data.js" */

const millisecondsEach = 350;
const ramp = d3.interpolateRgbBasis(["#3b6fc4", "#7fb8d8", "#f2dc8c", "#ee8a3c", "#c4272d"]);

/** @param {Reel} reel */
function unpack({ unit, coordinates }) {
  const bytes = new DataView(Uint8Array.from(atob(coordinates), (c) => c.charCodeAt(0)).buffer);
  return Float32Array.from({ length: bytes.byteLength / 2 }, (_, i) => unit * bytes.getInt16(2 * i, true));
}

/**
 * Returns a value for each residue, and the top of its scale. MD and the model share a scale, and an error's
 * has a least height, so that a good fit stays blue.
 * @param {Analysis} analysis
 * @param {string} by
 * @param {string} ensemble
 */
function colouring(analysis, by, ensemble) {
  /** @param {Deviation | undefined} d */
  const excess = (d) => (d ? Math.max(0, d.model - d.floor) : 0);
  /** @type {(values: number[], least: number) => number} */
  const top = (values, least) => Number(Math.max(least, d3.quantile(values, 0.98) ?? 0).toPrecision(2));
  const [md, generated] = analysis.ensembles;
  if (by === "fluctuation") {
    return { values: (ensemble === "md" ? md : generated).rmsf_atoms, top: top(md.rmsf_atoms, 0.01), label: "RMSF", unit: "Å" };
  }
  const label = "above MD’s own";
  if (by === "position") {
    const values = analysis.residues.map((r) => excess(r.position));
    return { values, top: top(values, 0.25 * (d3.mean(md.rmsf_atoms) ?? 0)), label, unit: "Å" };
  }
  const worst = worstTorsions(analysis);
  const values = analysis.residues.map((_, i) => excess(worst.get(i)?.divergence));
  return { values, top: top(values, 0.05), label, unit: "nats" };
}

function hasWebGL() {
  const canvas = element("canvas");
  return Boolean(canvas.getContext("webgl2") ?? canvas.getContext("webgl"));
}

/**
 * Returns a function that shows which residue is chosen.
 * @param {Fit} fit
 * @param {(residue: number) => void} choose
 * @returns {(residue: number | undefined) => void}
 */
export function startViewer({ analysis, film }, choose) {
  if (!hasWebGL()) {
    byId("player").hidden = true;
    byId("no-webgl").hidden = false;
    return () => {};
  }
  const host = byId("viewer");
  // The wheel scrolls the page, as it does everywhere else on it.
  host.addEventListener("wheel", (event) => event.ctrlKey || event.stopPropagation(), { capture: true, passive: true });
  const viewer = $3Dmol.createViewer(host, { antialias: true });
  const matchTheme = () => viewer.setBackgroundColor(d3.rgb(getComputedStyle(host).backgroundColor).formatHex(), 1);
  matchMedia("(prefers-color-scheme: dark)").onchange = matchTheme;
  matchTheme();
  const model = viewer.addModel(film.pdb, "pdb", { keepH: true });
  const atoms = model.selectedAtoms({});
  const residueOf = analysis.residues.flatMap((residue, i) => Array(residue.atoms).fill(i));
  const reels = { md: unpack(film.md), generated: unpack(film.generated) };
  const [reel, drawing, colours] = ["reel", "drawing", "colouring"].map(control);
  const slider = /** @type {HTMLInputElement} */ (byId("structure"));
  /** @type {number | undefined} */
  let chosen;
  /** @type {number | undefined} */
  let timer;

  function show() {
    const coordinates = reel.value === "md" ? reels.md : reels.generated;
    slider.max = String(coordinates.length / 3 / atoms.length);
    byId("position").textContent = `${slider.value} of ${slider.max}`;
    for (const [i, atom] of atoms.entries()) {
      const at = 3 * ((slider.valueAsNumber - 1) * atoms.length + i);
      [atom.x, atom.y, atom.z] = coordinates.subarray(at, at + 3);
    }
    const { values, top, label, unit } = colouring(analysis, colours.value, reel.value);
    const shades = values.map((value) => d3.rgb(ramp(value / top)).formatHex());
    /** @param {import("3dmol").AtomSpec} atom */
    const colorfunc = (atom) => shades[residueOf[atom.index ?? 0]];
    const cartoon = drawing.value === "sticks" ? {} : { cartoon: { colorfunc, arrows: true } };
    const sticks = drawing.value === "cartoon" ? {} : { stick: { colorfunc, radius: drawing.value === "both" ? 0.12 : 0.2 } };
    model.setStyle({}, { ...cartoon, ...sticks });
    model.setStyle(
      { predicate: (atom) => residueOf[atom.index ?? 0] === chosen },
      { stick: { colorscheme: "magentaCarbon", radius: 0.3 } },
      true,
    );
    viewer.render();

    const bar = element("i");
    bar.style.background = `linear-gradient(to right, ${d3.quantize(ramp, 9)})`;
    byId("scale").replaceChildren(`${label}: 0`, bar, `${top} ${unit}`);
  }

  function advance() {
    slider.value = String((slider.valueAsNumber % Number(slider.max)) + 1);
    show();
    timer = setTimeout(advance, millisecondsEach);
  }

  byId("play").onclick = () => {
    const playing = timer !== undefined;
    byId("play").textContent = playing ? "Play" : "Pause";
    clearTimeout(timer);
    timer = undefined;
    if (!playing) advance();
  };
  for (const input of [reel, drawing, colours, slider]) input.oninput = show;
  model.setClickable({}, true, (/** @type {import("3dmol").AtomSpec} */ atom) => choose(residueOf[atom.index ?? 0]));
  // A peptide has too little backbone for a cartoon, and a protein's side chains would hide its fold.
  drawing.value = analysis.residues.length < 12 ? "sticks" : analysis.residues.length < 50 ? "both" : "cartoon";
  show();
  viewer.zoomTo();
  viewer.zoom(drawing.value === "cartoon" ? 1.25 : 0.9); // a cartoon leaves out the side chains that zoomTo made room for
  viewer.render();

  return (residue) => {
    byId("chosen").textContent = residue === undefined ? "" : `${analysis.residues[residue].label} is drawn in magenta.`;
    if (residue !== chosen) {
      chosen = residue;
      show();
    }
  };
}
