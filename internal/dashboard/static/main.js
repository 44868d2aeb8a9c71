import { layOut } from "./graph.js";
import { keepLive } from "./live.js";
import { drawLosses } from "./losses.js";

/** @param {ParentNode} part */
function arrange(part) {
  for (const graph of part.querySelectorAll(".graph")) layOut(graph);
}

for (const select of document.querySelectorAll("select")) select.addEventListener("change", () => select.form?.requestSubmit());
addEventListener("resize", () => arrange(document));
keepLive((part) => (part.id === "losses" ? drawLosses() : arrange(part)));
arrange(document);
drawLosses();
