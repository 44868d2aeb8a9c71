// Keeps a page up to date: it fetches the page again, and takes over the parts that changed.

import { byId } from "/web/page.js";

const busyMilliseconds = 2000;
const idleMilliseconds = 10_000;

/**
 * Must be called before anything else changes the page.
 * @param {(part: Element) => void} changed
 */
export function keepLive(changed) {
  const served = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));
  let busy = document.body.hasAttribute("data-busy");

  async function refresh() {
    const response = await fetch(location.href);
    if (response.status === 401) throw new Error("its token has changed; open the address that it printed");
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!response.ok) throw new Error(page.querySelector("main p")?.textContent ?? response.statusText);
    busy = page.body.hasAttribute("data-busy");
    for (const fresh of page.querySelectorAll("[data-live]")) {
      const part = byId(fresh.id);
      if (served.get(fresh.id) === fresh.innerHTML || isSelected(part)) continue;
      served.set(fresh.id, fresh.innerHTML);
      replace(part, fresh, changed);
    }
  }

  async function poll() {
    const trouble = byId("trouble");
    try {
      if (!document.hidden) await refresh();
      trouble.hidden = true;
    } catch (error) {
      const cause = error instanceof Error && !(error instanceof TypeError) ? error.message : "it does not answer";
      trouble.textContent = `This page is out of date. The dashboard: ${cause}.`;
      trouble.hidden = false;
    }
    setTimeout(poll, busy ? busyMilliseconds : idleMilliseconds);
  }

  // The first page may have come from what the server read a while ago.
  if (served.size > 0) setTimeout(poll, busyMilliseconds);
}

/**
 * Someone who is copying from a part would lose their selection.
 * @param {Element} part
 */
function isSelected(part) {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && selection.containsNode(part, true);
}

/**
 * Replaces a part's content, and keeps its sideways scroll and its focused link.
 * @param {Element} part
 * @param {Element} fresh
 * @param {(part: Element) => void} changed
 */
function replace(part, fresh, changed) {
  const scroller = () => part.querySelector(".scroll, .graph");
  const left = scroller()?.scrollLeft ?? 0;
  const focused = part.querySelector("a:focus")?.getAttribute("href");
  part.replaceChildren(...fresh.childNodes);
  changed(part);
  scroller()?.scrollTo({ left });
  [...part.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
}
