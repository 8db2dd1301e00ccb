/** The dialog behind a card's button: one node's extended resources. */

import { clusterPath, explain, get, Problem } from "../ui/api.js";
import { openDialog } from "../ui/dialog.js";
import { el, fill } from "../ui/dom.js";
import { banner } from "../ui/notes.js";
import {
  adopt,
  confirmCounts,
  field,
  OWNERS,
  origin,
  shown,
  smallButton,
  table,
  textInput,
} from "./counts.js";

/** @import { Column, Edit, Matrix, Slot } from "./counts.js" */

/**
 * @param {string} cluster
 * @param {string} node
 */
export function editResources(cluster, node) {
  const list = el("div", {}, el("p", { class: "muted" }, "Loading…"));
  const trouble = el("div", { role: "alert", hidden: true });
  const name = textInput({ placeholder: "example.com/slot" });
  const amount = textInput({ class: "count", inputmode: "numeric" });
  /** @type {Map<string, Edit>} */
  const edits = new Map();

  /** @param {() => Promise<unknown>} work */
  async function attempt(work) {
    trouble.hidden = true;
    try {
      await work();
    } catch (error) {
      fill(trouble, banner("bad", explain(error)));
      trouble.hidden = false;
    }
  }

  async function load() {
    /** @type {Matrix} */
    const { resources, items } = await get(clusterPath(cluster, "slots"), { node });
    const slots = items[0]?.slots ?? {};
    const rows = resources
      .filter((column) => column.owner === "podyard" || column.name in slots)
      .map((column) => row(column, slots[column.name]));
    fill(
      list,
      rows.length
        ? table(["Resource", "#In use", "Count", "Change"], rows)
        : el("p", { class: "muted" }, "This node has no extended resources yet."),
    );
  }

  /**
   * @param {Column} column
   * @param {Slot | undefined} slot
   */
  function row(column, slot) {
    const resource = column.name;
    const seen = slot?.capacity ?? null;
    const input = textInput({
      class: "count",
      inputmode: "numeric",
      placeholder: "none",
      "aria-label": `Count of ${resource}`,
      value: edits.get(resource)?.typed ?? seen,
    });
    /** @param {string} typed */
    const type = (typed) => {
      input.value = typed;
      if (typed.trim() === String(seen ?? "")) edits.delete(resource);
      else edits.set(resource, { node, resource, typed, seen });
    };
    input.addEventListener("input", () => type(input.value));
    type(input.value);
    const own = column.owner === "podyard";
    const actions = own
      ? [
          seen !== null && smallButton("Remove", () => type(""), `Remove ${resource}`),
          slot?.source === "node" &&
            smallButton("Inherit", () => type("inherit"), `Inherit ${resource} from the policies`),
        ]
      : smallButton(
          "Adopt",
          () => attempt(() => adopt(cluster, column).then(load)),
          `Adopt ${resource}`,
        );
    return el(
      "tr",
      {},
      el(
        "th",
        { scope: "row" },
        resource,
        el("small", { class: "aside" }, own ? origin(slot) : `${OWNERS[column.owner]}: read-only`),
      ),
      el("td", { class: "number" }, slot?.used ?? 0),
      el("td", {}, own ? input : shown(seen)),
      el("td", {}, el("div", { class: "row" }, actions)),
    );
  }

  async function submit() {
    const wanted = [...edits.values()];
    const [resource, typed] = [name.value.trim(), amount.value.trim()];
    if (resource && typed) wanted.push({ node, resource, typed, seen: null });
    else if (resource || typed) throw new Problem(422, "A new resource needs a name and a count.");
    if (!wanted.length) throw new Problem(422, "Change a count, or add a resource.");
    const operation = await confirmCounts(cluster, wanted);
    if (operation) return operation;
    // The preview has shown any conflict, so the next try begins from what is there now.
    await load();
    return undefined;
  }

  attempt(load);
  return openDialog({
    title: `Extended resources of ${node}`,
    cluster,
    action: "Review changes",
    body: [
      list,
      trouble,
      el("div", { class: "fields" }, field("Add a resource", name), field("Count", amount)),
    ],
    submit,
  }).closed;
}
