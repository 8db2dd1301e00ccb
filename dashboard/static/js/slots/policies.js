/** The policies in their order. Every change, an import too, is a new list with a preview. */

import { morph } from "../grid/morph.js";
import { clusterPath, explain, get, post, request } from "../ui/api.js";
import { remarks } from "../ui/confirm.js";
import { openDialog } from "../ui/dialog.js";
import { byId, el } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { banner } from "../ui/notes.js";
import { toast } from "../ui/toast.js";
import { differences, field, table, textInput } from "./counts.js";
import { resourceField } from "./many.js";

/** @import { Preview } from "../ui/confirm.js" */
/** @import { Context } from "./page.js" */

/**
 * @typedef {object} Policy
 * @property {string} resource
 * @property {string} selector
 * @property {string | null} [quantity]
 * @property {Record<string, string> | null} [fit]
 * @property {number | null} [target]
 * @property {string} [description]
 */

/** @param {Policy} policy */
const body = ({ resource, selector, quantity, fit, target }) =>
  fit ? { resource, selector, fit, target } : { resource, selector, quantity };

export class PolicyPanel {
  #context;
  #path;
  /** @type {{items: Policy[], version: string}} */
  #list = { items: [], version: "" };

  /** @param {Context} context */
  constructor(context) {
    this.#context = context;
    this.#path = clusterPath(context.cluster, "slot-policies");
    const report = (/** @type {unknown} */ error) => toast("bad", explain(error));
    const file = byId("policy-file", HTMLInputElement);
    byId("policies").addEventListener("click", ({ target }) => {
      const button = target instanceof Element && target.closest("[data-do]");
      if (!(button instanceof HTMLElement)) return;
      if (button.dataset.do === "import") file.click();
      else this.#act(button.dataset.do, Number(button.dataset.at ?? -1)).catch(report);
    });
    file.addEventListener("change", async () => {
      const chosen = file.files?.[0];
      if (!chosen) return;
      await post(`${this.#path}/file/previews`, chosen)
        .then((preview) => this.#confirm(`Import ${chosen.name}`, preview, preview.details.version))
        .catch(report);
      file.value = "";
    });
  }

  async refresh() {
    try {
      this.#list = await get(this.#path);
    } catch (error) {
      return morph(byId("policy-list"), banner("bad", explain(error)));
    }
    const { operates } = this.#context;
    const rows = this.#list.items.map(({ resource, selector, description }, at) => {
      /** @type {(action: string, label: string, face?: Element) => HTMLElement} */
      const button = (action, label, face) =>
        el(
          "button",
          {
            class: "button quiet small",
            "data-do": action,
            "data-at": at,
            "aria-label": `${label} policy ${at + 1}`,
            title: face && label,
          },
          face ?? label,
        );
      return el(
        "tr",
        {},
        el("td", { class: "number muted" }, at + 1),
        el("td", {}, resource),
        el("td", {}, selector ? el("code", {}, selector) : "All nodes"),
        el("td", {}, description),
        operates &&
          el(
            "td",
            { class: "actions" },
            at > 0 && button("up", "Move up", icon("up")),
            button("edit", "Edit"),
            button("delete", "Delete"),
          ),
      );
    });
    const titles = ["#Order", "Resource", "Nodes", "Count", ...(operates ? ["#Change"] : [])];
    const none = "No policies yet. A policy gives a new node its slots the moment that it joins.";
    morph(
      byId("policy-list"),
      rows.length ? table(titles, rows) : el("p", { class: "empty" }, none),
    );
  }

  /**
   * @param {string | undefined} action
   * @param {number} at
   */
  async #act(action, at) {
    const { items, version } = this.#list;
    /** @type {(title: string, change: (list: Policy[]) => unknown) => Promise<true | null>} */
    const propose = async (title, change) => {
      const list = [...items];
      change(list);
      const preview = await post(`${this.#path}/previews`, { items: list.map(body) });
      return this.#confirm(title, preview, version);
    };
    if (action === "delete") await propose("Delete a policy", (list) => list.splice(at, 1));
    else if (action === "up") {
      await propose("Reorder policies", (list) => list.splice(at - 1, 0, ...list.splice(at, 1)));
    } else if (action === "edit") {
      this.#ask(items[at], (next) =>
        propose("Change a policy", (list) => list.splice(at, 1, next)),
      );
    } else {
      this.#ask(undefined, (next) => {
        const first = items.findIndex(({ resource }) => resource === next.resource);
        return propose("Add a policy", (list) =>
          list.splice(first < 0 ? list.length : first, 0, next),
        );
      });
    }
  }

  /**
   * @param {Policy | undefined} policy
   * @param {(policy: Policy) => Promise<true | null>} propose
   */
  #ask(policy, propose) {
    const name = resourceField(this.#context.managed(), policy?.resource);
    const selector = textInput({ value: policy?.selector, placeholder: "pool=big" });
    const way = el(
      "select",
      {},
      el("option", { value: "fixed" }, "A fixed number"),
      el("option", { value: "fit", selected: Boolean(policy?.fit) }, "As many pods as fit"),
    );
    const amount = textInput({ value: policy?.quantity, inputmode: "numeric" });
    const memory = textInput({ value: policy?.fit?.memory, placeholder: "20Gi" });
    const cpu = textInput({ value: policy?.fit?.cpu, placeholder: "optional" });
    const share = policy?.target ?? byId("slots").dataset.target;
    const target = textInput({ value: share, type: "number", min: 1, max: 100 });
    const fixed = field("Slots on each node", amount);
    const derived = el(
      "div",
      { class: "stack" },
      el(
        "div",
        { class: "fields even" },
        field("A pod's memory", memory),
        field("A pod's CPU", cpu),
        field("Up to % of capacity", target),
      ),
      el("p", { class: "muted" }, "After DaemonSets and other slots, so bigger nodes take more."),
    );
    const choose = () => {
      fixed.hidden = way.value === "fit";
      derived.hidden = !fixed.hidden;
    };
    way.addEventListener("change", choose);
    choose();
    openDialog({
      title: policy ? "Change a policy" : "Add a policy",
      cluster: this.#context.cluster,
      action: "Preview",
      body: [
        name.element,
        field("Nodes", selector, "A label selector, as for kubectl. Empty means all nodes."),
        field("Count", way),
        fixed,
        derived,
      ],
      async submit() {
        const sizes = Object.entries({ memory: memory.value.trim(), cpu: cpu.value.trim() });
        const fit = Object.fromEntries(sizes.filter(([, size]) => size));
        const next = {
          resource: name.input.value.trim(),
          selector: selector.value,
          ...(fixed.hidden ? { fit, target: Number(target.value) } : { quantity: amount.value }),
        };
        return (await propose(next)) ?? undefined;
      },
    });
  }

  /**
   * @param {string} title
   * @param {Preview} preview
   * @param {string} version of the list that the change was made to
   */
  #confirm(title, preview, version) {
    const { edits, items } = preview.details;
    const reason = textInput({ maxlength: 500, autofocus: true });
    const dialog = openDialog({
      title,
      cluster: this.#context.cluster,
      wide: true,
      action: "Save policies",
      body: [
        el(
          "div",
          {},
          (edits.length ? edits : [preview.summary]).map((/** @type {string} */ edit) =>
            el("p", {}, edit),
          ),
        ),
        differences(preview),
        remarks(preview),
        field("Reason", reason, "Optional. Kept in the history under your name."),
      ],
      submit: async () => {
        await request("PUT", this.#path, { body: { items, version, reason: reason.value } });
        this.refresh();
        return /** @type {const} */ (true);
      },
    });
    dialog.button.disabled = !preview.allowed;
    return dialog.closed;
  }
}
