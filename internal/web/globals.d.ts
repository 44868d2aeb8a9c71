// The libraries in third_party are classic scripts, which define these names.
declare const Plot: typeof import("@observablehq/plot");
declare const d3: typeof import("d3");
