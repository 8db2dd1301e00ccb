/** The side panel: it shows whatever the view's `show` names. */

import { byId } from "../../ui/dom.js";
import { tools } from "../later.js";
import { morph } from "../morph.js";

/** @import { Context, Panel } from "./parts.js" */

/** Events and usage are not in the feed. The metrics API samples every 15 s at best. */
const REFRESH_MS = 15_000;
/** Running steps count their seconds. */
const TICK_MS = 500;
/** How long a pointer that has come to rest on a button keeps the panel still. */
const AIMING_MS = 5000;

/**
 * @param {Context} context
 * @param {import("../../feed/connection.js").Connection} connection
 */
export function watchSide(context, connection) {
  const { scene, grid } = context;
  const side = byId("side");
  const body = byId("side-body");
  /** @type {Panel | undefined} */
  let panel;
  let shown = "";
  /** @type {string | undefined} */
  let version;
  let refreshAt = 0;
  /** @type {HTMLElement | null} What opened the panel, and gets the focus back. */
  let opener = null;
  let stillUntil = 0;

  async function paint() {
    if (scene.view.show !== shown && scene.store.loaded) {
      const { PANELS } = await tools();
      if (scene.view.show !== shown) open(PANELS);
    }
    if (!panel || document.hidden) return;
    if (panel.version?.() !== version || performance.now() >= refreshAt) {
      version = panel.version?.();
      refreshAt = performance.now() + REFRESH_MS;
      for (const remote of panel.remotes ?? []) remote.refresh().then(paint);
    }
    // Or another operation's Cancel could slip under the pointer just before the click.
    if (performance.now() >= stillUntil) morph(body, ...panel.render());
  }

  /** @param {typeof import("../tools.js").PANELS} panels */
  function open(panels) {
    shown = scene.view.show;
    const [kind = "", ...rest] = shown.split("/");
    const id = rest.join("/");
    panel = panels.get(kind)?.(context, id);
    refreshAt = stillUntil = 0;
    side.hidden = !panel;
    body.replaceChildren();
    byId("side-kind").textContent = panel?.kind ?? "";
    byId("side-title").textContent = panel?.title ?? "";
    for (const button of document.querySelectorAll("[data-show][aria-expanded]")) {
      button.ariaExpanded = String(button.getAttribute("data-show") === shown);
    }
    const node = kind === "node" ? id : kind === "pod" && scene.store.pods.get(id)?.node;
    // Two frames on, the sheet has made room for the panel, and its cards lie where they will stay.
    if (node) requestAnimationFrame(() => requestAnimationFrame(() => grid.sheet.reveal(node)));
  }

  function close() {
    scene.choose({ show: "" });
    paint();
    (opener?.isConnected ? opener : grid.sheet.element).focus({ preventScroll: true });
  }

  addEventListener("click", async ({ target }) => {
    const control = target instanceof Element && target.closest("[data-show], [data-pod]");
    if (!(control instanceof HTMLElement)) return;
    if (control.ariaExpanded === "true") return close();
    opener = side.contains(control) ? null : control;
    scene.choose({ show: control.dataset.show ?? `pod/${control.dataset.pod}` }, { step: true });
    await paint();
    side.focus({ preventScroll: true });
  });
  addEventListener("pointermove", ({ target }) => {
    const aiming = target instanceof Element && target.closest("#side-body :is(button, a)");
    stillUntil = aiming ? performance.now() + AIMING_MS : 0;
  });
  body.addEventListener("click", () => {
    stillUntil = 0;
  });
  byId("side-close").addEventListener("click", close);
  addEventListener("keydown", ({ key, target }) => {
    const typing = target instanceof Element && target.closest("dialog, input, select");
    if (key === "Escape" && panel && !typing) close();
  });
  connection.onNotice("audit", () => {
    // A plan writes many records a second: one refresh covers them.
    refreshAt = Math.min(refreshAt, performance.now() + 1500);
  });
  scene.subscribe(({ all, urgent = all }) => urgent && setTimeout(paint));
  setInterval(() => scene.inGesture || paint(), TICK_MS);
}
