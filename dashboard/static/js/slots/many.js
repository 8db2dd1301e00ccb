/** One count for many nodes. */

import { openDialog } from "../ui/dialog.js";
import { el } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { confirmCounts, field, textInput } from "./counts.js";

/**
 * A resource's name, with the managed ones to choose from.
 * @param {string[]} managed
 * @param {string} [value]
 */
export function resourceField(managed, value = managed[0]) {
  const list = "managed-resources";
  const input = textInput({ required: true, list, value, placeholder: "example.com/slot" });
  const options = managed.map((name) => el("option", { value: name }));
  const element = field("Resource", input, "One of Podyard's, or a new name under your domain.");
  element.append(el("datalist", { id: list }, options));
  return { input, element };
}

/**
 * @param {string} cluster
 * @param {import("./counts.js").Row[]} rows
 * @param {string[]} managed
 */
export function askForMany(cluster, rows, managed) {
  const name = resourceField(managed);
  const amount = textInput({ inputmode: "numeric", autofocus: managed.length > 0 });
  const hint = "Empty removes the resource. “inherit” leaves it to the policies.";
  return openDialog({
    title: `Set a count on ${count(rows.length, "node")}`,
    cluster,
    action: "Review changes",
    body: [
      name.element,
      field("Count", amount, hint),
      el("p", { class: "muted" }, "For nodes that join later too, add a policy instead."),
    ],
    async submit() {
      const resource = name.input.value.trim();
      const edits = rows.map(({ name: node, slots }) => {
        return { node, resource, typed: amount.value, seen: slots[resource]?.capacity ?? null };
      });
      return (await confirmCounts(cluster, edits)) ?? undefined;
    },
  }).closed;
}
