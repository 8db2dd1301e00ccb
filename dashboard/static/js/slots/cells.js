/** The matrix's cells. A cell's own attributes never change, so a live update keeps the caret. */

import { siteUrl } from "../ui/api.js";
import { el } from "../ui/dom.js";
import { percent } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { OWNERS, origin, shown, textInput } from "./counts.js";

/** @import { Child } from "../ui/dom.js" */
/** @import { Column, Edit, Row, Slot } from "./counts.js" */
/** @import { Context } from "./page.js" */

const MOST_PIPS = 12;
const SOURCES = { node: "set here", policy: "by policy", adopted: "as adopted", withdrawn: "" };

/** @type {(tone: import("../ui/icons.js").Tone, text: string) => HTMLElement} */
export const badge = (tone, text) => el("span", { class: `badge ${tone}` }, icon(tone), text);

/** @type {(action: string, text: string, resource: string, node?: string) => HTMLElement} */
const link = (action, text, resource, node) =>
  el(
    "button",
    { class: "link", "data-do": action, "data-resource": resource, "data-node": node },
    text,
  );

/**
 * @param {Context} context
 * @param {Column} column
 */
export function heading({ administers }, { name, owner, used, capacity, drifted }) {
  const own = owner === "podyard";
  return el(
    "th",
    { class: "resource" },
    el("span", { class: "name" }, name),
    el(
      "small",
      { class: "row" },
      `${used} of ${capacity} in use`,
      !own && el("span", { class: "badge" }, OWNERS[owner]),
      drifted > 0 && badge("warn", `${drifted} drifted`),
      administers && link(own ? "release" : "adopt", own ? "Stop managing" : "Adopt", name),
    ),
  );
}

/**
 * @param {Context} context
 * @param {Row} row
 * @param {Child} box
 */
export function nodeCells({ cluster }, { name, cordoned, ready, memory }, box) {
  const href = `${siteUrl(`clusters/${cluster}/`)}?show=node/${name}`;
  return [
    el(
      "th",
      { scope: "row" },
      el(
        "div",
        { class: "row" },
        box,
        el("a", { href }, name),
        cordoned && el("span", { class: "badge" }, "Cordoned"),
        !ready && badge("bad", "Not ready"),
      ),
    ),
    el("td", { class: "number" }, memory === null ? "unknown" : percent(memory)),
  ];
}

/** @param {Slot | undefined} slot */
function pips(slot) {
  const [used, capacity] = [slot?.used ?? 0, slot?.capacity ?? 0];
  const length = Math.max(used, capacity);
  return el(
    "span",
    { class: "pips", "aria-hidden": "true" },
    Array.from({ length: length > MOST_PIPS ? 0 : length }, (_, at) =>
      el("i", { class: at >= capacity ? "over" : at < used ? "used" : null }),
    ),
  );
}

/**
 * @param {Context} context
 * @param {Row} row
 * @param {Column} column
 * @param {Edit | undefined} edit
 */
export function cell({ operates }, { name: node, slots }, { name: resource, owner }, edit) {
  const slot = slots[resource];
  const capacity = slot?.capacity ?? null;
  const editable = operates && owner === "podyard";
  const surplus = (slot?.used ?? 0) - (capacity ?? 0);
  const amount = editable
    ? textInput({
        class: "count",
        inputmode: "numeric",
        placeholder: "none",
        value: edit ? edit.seen : capacity,
        "data-node": node,
        "data-resource": resource,
        "aria-label": `${resource} on ${node}`,
      })
    : el("span", { class: capacity === null ? "count muted" : "count" }, shown(capacity));
  const conflict = edit && edit.seen !== capacity;
  const remarks = [
    edit && !conflict && el("span", { class: "badge info edited" }, `was ${shown(capacity)}`),
    conflict && badge("bad", `Changed to ${shown(capacity)} meanwhile`),
    conflict && link("insist", "Keep mine", resource, node),
    slot?.state === "pending" && el("span", { class: "badge info" }, icon("busy"), "Pending"),
    slot?.state === "drift" && badge("warn", `Drift: should be ${shown(slot.wanted)}`),
    slot?.state === "halted" && badge("bad", `Stopped: should be ${shown(slot.wanted)}`),
    surplus > 0 && badge("warn", `${surplus} over`),
    surplus > 0 && link("surplus", "Move surplus…", resource, node),
    el("span", { class: "muted", title: origin(slot) }, SOURCES[slot?.source ?? "withdrawn"]),
    editable && !edit && slot?.source === "node" && link("inherit", "Inherit", resource, node),
  ];
  return el(
    "td",
    {},
    el(
      "div",
      { class: "slot" },
      el("span", { class: "used number" }, slot ? `${slot.used} /` : ""),
      amount,
      pips(slot),
      el("small", { class: "row" }, remarks),
    ),
  );
}
