// What package report writes into a page. The Go types of the same names say what the fields mean.

export type Deviation = { model: number; floor: number };
export type Residue = { label: string; chain: string; number: string; atoms: number; position: Deviation };
export type Torsion = { kind: string; residue: number; divergence: Deviation };
export type Summary = {
  name: string;
  histograms: number[][];
  ramachandran: [phi: number, psi: number, count: number][][];
  rmsf_ca: (number | null)[];
  rmsf_atoms: number[];
};
export type Projection = { part: string; explained: number[]; md: number[][]; generated: number[][] };
export type Distribution = {
  name: string;
  unit: string;
  edges: number[];
  ensembles: { ensemble: string; density: number[]; pmf: (number | null)[] }[];
};
export type Convergence = { drift?: number[]; trace: { run: number; frame: number; rmsd: number }[] };
export type Analysis = {
  residues: Residue[];
  torsions: Torsion[];
  ensembles: Summary[];
  coordinate_pca: Projection;
  latent_pca: Projection[] | null;
  variables: Distribution[] | null;
  convergence: Convergence;
};
export type Reel = { unit: number; coordinates: string };
export type Film = { pdb: string; generated: Reel; md: Reel };
export type Training = { name: string; step: string; curve: { step: number; train: number; held_out: number }[] };
export type Stage = { step: string; device: string; seconds: number };
export type Fit = { analysis: Analysis; film: Film; trainings?: Training[]; stages?: Stage[] };

export type Trial = {
  number: number;
  round: number;
  rank?: number;
  best?: boolean;
  state: string;
  note?: string;
  params: Record<string, unknown>;
  curves?: number[];
  values: (number | null)[];
  spreads?: (number | null)[];
  searchable: string;
  csv: string;
};
export type Curve = { label: string; points: [step: number, training: number, heldOut: number][] };
export type Round = { name: string; metric: string; goal: string };
export type Sweep = {
  rounds: Round[];
  metrics: string[];
  units: string[];
  trials: Trial[];
  curves: Curve[];
  csv_header: string;
};

declare global {
  const $3Dmol: typeof import("3dmol");
}
