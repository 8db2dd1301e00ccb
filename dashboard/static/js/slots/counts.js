/** Counts of extended resources: their shapes, their difference, and asking for them. */

import { clusterPath, get, Problem, post } from "../ui/api.js";
import { confirmOperation } from "../ui/confirm.js";
import { el } from "../ui/dom.js";
import { count } from "../ui/format.js";

/** @import { Operation, Preview } from "../ui/confirm.js" */

/**
 * @typedef {object} Slot
 * @property {number | null} capacity
 * @property {number | null} allocatable
 * @property {number} used
 * @property {number | null} wanted
 * @property {"node" | "policy" | "adopted" | "withdrawn" | null} source
 * @property {string} policy
 * @property {"ok" | "pending" | "drift" | "halted"} state
 *
 * @typedef {object} Row
 * @property {string} name
 * @property {boolean} cordoned
 * @property {boolean} ready
 * @property {number | null} memory
 * @property {Record<string, Slot>} slots
 *
 * @typedef {object} Column
 * @property {string} name
 * @property {"podyard" | "device-plugin" | "other"} owner
 * @property {string} adopted_by
 * @property {number} capacity
 * @property {number} used
 * @property {number} drifted
 * @property {string[]} halted
 *
 * @typedef {{resources: Column[], items: Row[], total: number, cursor: string | null}} Matrix
 *
 * @typedef {object} Edit
 * @property {string} node
 * @property {string} resource
 * @property {string} typed a count, "inherit", or nothing to remove the resource
 * @property {number | null} [seen] the count that the edit began from
 *
 * @typedef {(asked: Promise<Operation | null>) => unknown} Follow
 */

const MOST_ROWS = 200;
const POLL_MS = 200;
const MOST_POLLS = 100;

export const OWNERS = { podyard: "", "device-plugin": "Device plugin", other: "Not Podyard's" };

/** @param {number | null | undefined} amount */
export const shown = (amount) => (amount == null ? "none" : String(amount));

/** Where a node's count comes from. @param {Slot | undefined} slot */
export function origin(slot) {
  if (slot?.source === "node") return "set on this node";
  if (slot?.source === "policy") return `policy: ${slot.policy || "all nodes"}`;
  return slot?.source === "adopted" ? "as adopted" : "";
}

/**
 * @param {string[]} titles one that begins with "#" heads a column of numbers
 * @param {HTMLElement[]} rows
 */
export function table(titles, rows) {
  const heads = titles.map((title) =>
    el("th", { class: title.startsWith("#") ? "number" : null }, title.replace("#", "")),
  );
  return el(
    "table",
    { class: "table" },
    el("thead", {}, el("tr", {}, heads)),
    el("tbody", {}, rows),
  );
}

/**
 * A long table, cut short and made to scroll.
 * @template T
 * @param {string} label
 * @param {string[]} titles
 * @param {T[]} items
 * @param {(item: T) => HTMLElement[]} cells
 */
export function listing(label, titles, items, cells) {
  const rows = items.slice(0, MOST_ROWS).map((item) => el("tr", {}, cells(item)));
  return el(
    "div",
    { class: "scrolling", tabindex: 0, role: "group", "aria-label": label },
    table(titles, rows),
    items.length > rows.length &&
      el("p", { class: "muted" }, `And ${count(items.length - rows.length, "more row")}.`),
  );
}

/** @param {Preview} preview */
export function differences({ details }) {
  /** @type {{node: string, resource: string, before: number | null, after: number | null, used: number}[]} */
  const changes = details.changes;
  if (!changes?.length) return el("p", { class: "muted" }, "No node's count changes.");
  return listing("Changes", ["Node", "Resource", "#In use", "#Now", "#New"], changes, (each) => [
    el("td", {}, each.node),
    el("td", {}, each.resource),
    el("td", { class: "number" }, each.used),
    el("td", { class: "number muted" }, shown(each.before)),
    el("td", { class: "number" }, el("b", {}, shown(each.after))),
  ]);
}

/**
 * @param {string} cluster
 * @param {import("../ui/confirm.js").OperationRequest} body
 * @param {string} title
 */
export const confirmChanges = (cluster, body, title) =>
  confirmOperation(cluster, body, { title, wide: true, describe: differences });

/**
 * Shows the difference, and asks for all of the edits as one operation.
 * @param {string} cluster
 * @param {Edit[]} edits
 */
export function confirmCounts(cluster, edits) {
  /** @type {Map<string, {fields: object, nodes: string[]}>} */
  const groups = new Map();
  for (const { node, resource, typed, seen } of edits) {
    const expected = seen === undefined ? "any" : seen === null ? null : String(seen);
    const fields = { resource, quantity: typed.trim() || null, expected };
    const key = JSON.stringify(fields);
    const group = groups.get(key) ?? { fields, nodes: [] };
    group.nodes.push(node);
    groups.set(key, group);
  }
  const all = [...groups.values()];
  const body =
    edits.length === 1
      ? { kind: "set-resource", node: edits[0]?.node, ...all[0]?.fields }
      : { kind: "set-resources", changes: all.map(({ fields, nodes }) => ({ ...fields, nodes })) };
  return confirmChanges(cluster, body, `Change ${count(edits.length, "count")}`);
}

/**
 * Waits for a short operation, and throws a `Problem` unless it succeeds.
 * @param {Operation} operation
 */
export async function success({ id }) {
  for (let polls = 0; polls < MOST_POLLS; polls++) {
    const { state, message } = await get(`operations/${id}`);
    if (state === "succeeded") return;
    if (state !== "queued" && state !== "running") throw new Problem(409, message);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  throw new Problem(0, "It has not finished yet. The history shows what it is waiting for.");
}

/**
 * A click adopts, since no node changes. Only a device plugin's resource asks first.
 * @param {string} cluster
 * @param {Column} column
 */
export async function adopt(cluster, { name, owner }) {
  const body = { kind: "adopt-resource", resource: name };
  const operation = await (owner === "device-plugin"
    ? confirmOperation(cluster, body, { title: `Adopt ${name}`, action: "Adopt", danger: true })
    : post(clusterPath(cluster, "operations"), body));
  if (operation) await success(operation);
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [hint]
 */
export const field = (label, control, hint) =>
  el("label", { class: "field" }, el("span", {}, label), control, hint && el("small", {}, hint));

/** @param {Record<string, string | number | boolean | null | undefined>} [attributes] */
export const textInput = (attributes) =>
  el("input", { autocomplete: "off", spellcheck: "false", ...attributes });

/**
 * @param {string} text
 * @param {() => unknown} onclick
 * @param {string} [label] for those who do not see its row
 */
export const smallButton = (text, onclick, label) =>
  el("button", { type: "button", class: "button small", "aria-label": label, onclick }, text);
