/** The controls of the goal form. Each gives its element, and its part of the goal. */

import { byName } from "../grid/layout.js";
import { el, fill } from "../ui/dom.js";
import { count } from "../ui/format.js";

/** @import { Store } from "../feed/store.js" */
/** @import { Child } from "../ui/dom.js" */
/** @typedef {{element: HTMLElement, value: () => Record<string, unknown>}} Field */

/** Rows of nodes that are shown at once. The filter finds the rest. */
const MOST_ROWS = 60;

/** @type {(label: string, control: Child, hint?: string) => HTMLElement} */
export const labelled = (label, control, hint) =>
  el("label", { class: "field" }, el("span", {}, label), control, hint && el("small", {}, hint));

/**
 * An empty control gives nothing, which leaves the field at the server's default.
 * @param {string} name
 * @param {string} label
 * @param {Record<string, string | number | boolean | null | undefined>} attributes
 * @param {string} [hint]
 * @returns {Field}
 */
export function input(name, label, attributes, hint) {
  const control = el("input", { name, autocomplete: "off", spellcheck: "false", ...attributes });
  const read = () => (control.type === "number" ? control.valueAsNumber : control.value);
  return {
    element: labelled(label, control, hint),
    value: () => (control.value.trim() ? { [name]: read() } : {}),
  };
}

/** @type {(name: string, label: string, checked: boolean) => Field} */
export function check(name, label, checked) {
  const box = el("input", { type: "checkbox", name, checked });
  return {
    element: el("label", { class: "check" }, box, label),
    value: () => ({ [name]: box.checked }),
  };
}

/**
 * @param {string} name
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {string | undefined} chosen
 * @returns {Field}
 */
export function select(name, label, options, chosen) {
  const control = el(
    "select",
    { name },
    options.map(([value, text]) => el("option", { value, selected: value === chosen }, text)),
  );
  return {
    element: labelled(label, control),
    value: () => (control.value ? { [name]: control.value } : {}),
  };
}

/**
 * A list of nodes with a control each, and a filter where they are many.
 * @param {Store} store
 * @param {string} legend
 * @param {(name: string) => boolean} first those that are always shown
 * @param {(name: string) => HTMLElement} row
 */
function nodeRows(store, legend, first, row) {
  const names = [...store.nodes.keys()].sort(byName);
  const rows = el("div", { class: "node-rows" });
  const filter = el("input", {
    type: "search",
    placeholder: "Find a node",
    "aria-label": "Find a node",
    hidden: names.length <= MOST_ROWS,
    oninput: paint,
  });
  function paint() {
    const found = names.filter((name) => name.includes(filter.value.trim()));
    const shown = filter.hidden
      ? found
      : [...new Set([...names.filter(first), ...found.slice(0, MOST_ROWS)])];
    const more = found.length - MOST_ROWS;
    fill(rows, shown.map(row), more > 0 && el("small", {}, `Type to find ${more} more.`));
  }
  paint();
  return el("fieldset", { class: "field" }, el("legend", {}, legend), filter, rows);
}

/** @type {(store: Store, initial: string[]) => Field} */
export function nodeChoice(store, initial) {
  const chosen = new Set(initial);
  const row = (/** @type {string} */ name) =>
    el(
      "label",
      { class: "check" },
      el("input", {
        type: "checkbox",
        checked: chosen.has(name),
        onchange: () => chosen.delete(name) || chosen.add(name),
      }),
      el("span", {}, name),
      el("small", {}, count(store.nodes.get(name)?.requested.pods ?? 0, "pod")),
    );
  return {
    element: nodeRows(store, "Nodes to drain", (name) => chosen.has(name), row),
    value: () => ({ nodes: [...chosen] }),
  };
}

/**
 * How many of a workload's pods each node is to have. It starts from where they are.
 * @param {Store} store
 * @param {string} workload
 * @param {Record<string, number> | null | undefined} initial
 * @returns {Field}
 */
export function nodeCounts(store, workload, initial) {
  /** @type {Map<string, number>} */
  const now = new Map();
  for (const { node, status } of store.workloads.get(workload)?.pods ?? []) {
    if (node && status !== "terminating") now.set(node, (now.get(node) ?? 0) + 1);
  }
  const counts = new Map(initial ? Object.entries(initial) : now);
  const sum = (/** @type {Map<string, number>} */ map) =>
    [...map.values()].reduce((a, b) => a + b, 0);
  const total = el("small", { role: "status" });
  const tell = () => fill(total, `${sum(counts)} of ${count(sum(now), "pod")} placed`);
  const row = (/** @type {string} */ name) =>
    el(
      "label",
      {},
      el("span", {}, name),
      el("small", {}, `now ${now.get(name) ?? 0}`),
      el("input", {
        type: "number",
        min: 0,
        value: counts.get(name) ?? 0,
        oninput: ({ target }) => {
          counts.set(name, target.valueAsNumber || 0);
          tell();
        },
      }),
    );
  const element = nodeRows(store, "Pods on each node", (name) => counts.has(name), row);
  element.append(total);
  tell();
  return { element, value: () => ({ counts: Object.fromEntries(counts) }) };
}
