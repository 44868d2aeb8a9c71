// The library in third_party is a classic script, which defines this name.
declare const dagre: typeof import("@dagrejs/dagre");
