import { siteUrl } from "../../ui/api.js";
import { el, prose } from "../../ui/dom.js";
import { ago, duration } from "../../ui/format.js";
import { icon } from "../../ui/icons.js";
import { banner } from "../../ui/notes.js";
import { isActive } from "../operations.js";
import { muted, stateBadge } from "./parts.js";

/** @import { Operation } from "../../ui/confirm.js" */

const SHOWN = 50;

/**
 * @param {import("./parts.js").Context} context
 * @returns {import("./parts.js").Panel}
 */
export function operationsPanel({ operations }) {
  /** @type {(operation: Operation, at: number) => HTMLElement} */
  function describe(operation, at) {
    const { id, kind, state, summary, message, actor, reason, created, cancellable, reverse } =
      operation;
    const active = isActive(operation);
    return el(
      "article",
      { class: "operation", "data-operation": id },
      el(
        "div",
        { class: "row spread" },
        stateBadge(state),
        el("span", { class: "muted" }, `${actor} · ${ago(created)}`),
      ),
      el("a", { href: siteUrl(`operations/${id}`) }, summary),
      reason && muted(`“${reason}”`),
      (active || at === 0) && steps(operation),
      message && el("p", {}, prose(message)),
      el(
        "div",
        { class: "row" },
        active &&
          cancellable &&
          el(
            "button",
            { class: "button small", name: "cancel", onclick: () => operations.cancel(operation) },
            "Cancel",
          ),
        kind === "plan" &&
          el("button", { class: "button small", "data-plan": operation.request.plan }, "Open plan"),
        reverse &&
          el(
            "button",
            {
              class: "button small",
              name: "reverse",
              onclick: () => operations.reverse(operation),
            },
            kind === "move" ? "Move back" : "Undo",
          ),
      ),
    );
  }

  const render = () => [
    operations.error && banner("warn", operations.error),
    operations.recent.slice(0, SHOWN).map(describe),
    !operations.recent.length &&
      el(
        "div",
        { class: "empty" },
        el("h2", {}, "No operations yet"),
        "Drag a pod to another node, and follow its move here.",
      ),
  ];
  return { kind: "Cluster", title: "Operations", render };
}

/** @param {Operation} operation */
function steps(operation) {
  const { steps, finished: ended, message: outcome } = operation;
  return el(
    "ol",
    { class: "steps" },
    steps.map(({ title, started, finished, message, failed }) => {
      const look = failed ? "bad" : finished ? "good" : "busy";
      const until = finished ?? ended;
      return el(
        "li",
        { class: look },
        icon(look),
        el("span", {}, title, message && message !== outcome && el("small", {}, message)),
        started &&
          el(
            "span",
            { class: "number muted" },
            duration((until ? Date.parse(until) : Date.now()) - Date.parse(started)),
          ),
      );
    }),
  );
}
