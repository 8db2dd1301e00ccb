/** A node's controls: cordon, labels and taints, and the reservation that would guard its memory. */

import { Problem } from "../ui/api.js";
import { confirmOperation } from "../ui/confirm.js";
import { openDialog } from "../ui/dialog.js";
import { el } from "../ui/dom.js";
import { duration, quantity } from "../ui/format.js";
import { field, listing, smallButton } from "./counts.js";
import { editResources } from "./resources.js";

/** @import { Node } from "../feed/model.js" */
/** @import { OperationRequest, Preview } from "../ui/confirm.js" */
/** @import { Follow } from "./counts.js" */

const MIB = 1024 ** 2;

/** @param {Preview} preview */
function describe({ summary, details }) {
  /** @type {{namespace: string, pod: string, after_seconds: number, replaced: boolean}[]} */
  const evictions = details.evictions;
  const names = Object.keys(details.after);
  /** @param {unknown} value */
  const said = (value) => (value === null ? "absent" : value === "" ? "empty" : String(value));
  return [
    el("p", {}, summary),
    names.length > 1 &&
      listing("Changes", ["Name", "Now", "New"], names, (name) => [
        el("td", {}, name),
        el("td", { class: "muted" }, said(details.before[name])),
        el("td", {}, said(details.after[name])),
      ]),
    evictions.length > 0 &&
      listing("Evictions", ["Pod that would go", "When", "Replaced"], evictions, (each) => [
        el("td", {}, `${each.namespace}/${each.pod}`),
        el("td", {}, each.after_seconds ? `in ${duration(each.after_seconds * 1000)}` : "at once"),
        el("td", {}, each.replaced ? "yes" : el("b", {}, "no")),
      ]),
  ];
}

/**
 * @param {string} cluster
 * @param {OperationRequest} body
 * @param {string} action
 */
const confirm = (cluster, body, action) =>
  confirmOperation(cluster, body, {
    title: `${action} ${body.node}`,
    action,
    describe,
    danger: Object.keys(body.taints ?? {}).some((name) => name.endsWith(":NoExecute")),
  });

/**
 * Labels or taints as lines of text, in kubectl's spelling. Only the lines that differ are sent.
 * @param {string} cluster
 * @param {Node} node
 * @param {"label" | "taint"} kind
 */
function editLines(cluster, node, kind) {
  const tainting = kind === "taint";
  /** @param {string[]} lines */
  const read = (lines) =>
    new Map(
      lines.map((line) => {
        const [, key, value = "", effect = ""] = line.match(/^([^=:]*)(?:=([^:]*))?(:.*)?$/) ?? [];
        return [`${key?.trim()}${effect}`, value.trim()];
      }),
    );
  const present = tainting
    ? node.taints.map(({ key, value, effect }) => `${key}${value ? `=${value}` : ""}:${effect}`)
    : Object.entries(node.labels).map(([key, value]) => `${key}=${value}`);
  const rows = Math.min(16, present.length + 3);
  const text = el("textarea", { class: "lines", rows, spellcheck: "false" }, present.join("\n"));
  const form = tainting ? "key=value:NoSchedule, PreferNoSchedule or NoExecute" : "key=value";

  async function submit() {
    const before = read(present);
    const lines = text.value.split("\n").map((line) => line.trim());
    const after = read(lines.filter(Boolean));
    const changes = [...new Set([...before.keys(), ...after.keys()])]
      .filter((name) => before.get(name) !== after.get(name))
      .map((name) => [name, after.get(name) ?? null]);
    if (!changes.length) throw new Problem(422, "Add, change or delete a line.");
    const body = { kind, node: node.name, [`${kind}s`]: Object.fromEntries(changes) };
    return (await confirm(cluster, body, tainting ? "Taint" : "Label")) ?? undefined;
  }

  const title = tainting ? "Taints" : "Labels";
  const body = field(title, text, `One a line, as ${form}. Delete a line to remove it.`);
  return openDialog({ title: `${title} of ${node.name}`, cluster, action: "Review", body, submit })
    .closed;
}

/**
 * @param {string} cluster
 * @param {Node} node live, so that a button acts on what the node is when it is clicked
 * @param {Follow} follow
 */
export function nodeControls(cluster, node, follow) {
  const cordon = () => {
    const body = { kind: node.cordoned ? "uncordon" : "cordon", node: node.name };
    return confirm(cluster, body, node.cordoned ? "Uncordon" : "Cordon");
  };
  return el(
    "div",
    { class: "row node-controls" },
    smallButton(node.cordoned ? "Uncordon…" : "Cordon…", () => follow(cordon())),
    smallButton("Labels…", () => follow(editLines(cluster, node, "label"))),
    smallButton("Taints…", () => follow(editLines(cluster, node, "taint"))),
    smallButton("Slots…", () => follow(editResources(cluster, node.name))),
  );
}

/**
 * The scheduler fills allocatable, so only a reservation keeps requests under the line for certain.
 * @param {Node} node
 * @param {number} alarm per cent of capacity
 */
export function reservation({ capacity, allocatable }, alarm) {
  if (!capacity.memory || allocatable.memory === undefined) return null;
  const line = (capacity.memory * alarm) / 100;
  if (allocatable.memory <= line) {
    return el("p", { class: "muted" }, `Memory requests cannot pass the ${alarm}% alarm line.`);
  }
  const whole = Math.ceil((capacity.memory - line) / MIB);
  const more = Math.ceil((allocatable.memory - line) / MIB);
  return el(
    "p",
    { class: "muted" },
    `To keep requests under the ${alarm}% alarm line, give the kubelet `,
    el("code", {}, `systemReserved: {memory: ${whole}Mi}`),
    more < whole
      ? `. Counting the ${quantity("memory", capacity.memory - allocatable.memory)} that it reserves already, adding ${more}Mi to its present value is enough.`
      : ".",
  );
}
