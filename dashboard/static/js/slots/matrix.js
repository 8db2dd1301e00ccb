/** Nodes by extended resource, edited in place. Edits pile up until they are applied together. */

import { morph } from "../grid/morph.js";
import { clusterPath, explain, get } from "../ui/api.js";
import { confirmOperation } from "../ui/confirm.js";
import { byId, el } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { banner } from "../ui/notes.js";
import { toast } from "../ui/toast.js";
import { cell, heading, nodeCells } from "./cells.js";
import { adopt, confirmChanges, confirmCounts } from "./counts.js";
import { askForMany } from "./many.js";
import { offerSurplus } from "./surplus.js";

/** @import { Column, Edit, Matrix } from "./counts.js" */
/** @import { Context } from "./page.js" */

const PAGE = 100;
const ALL = 5000;

export class MatrixPanel {
  /** @type {Matrix} */
  data = { resources: [], items: [], total: 0, cursor: null };

  #context;
  #selector = byId("selector", HTMLInputElement);
  #limit = PAGE;
  #asked = 0;
  /** @type {Map<string, Edit>} by "node resource" */
  #edits = new Map();
  /** @type {Set<string>} */
  #chosen = new Set();

  /** @param {Context} context */
  constructor(context) {
    this.#context = context;
    this.#selector.addEventListener("input", () => {
      this.#chosen.clear();
      this.refresh();
    });
    const panel = byId("counts");
    panel.addEventListener("input", ({ target }) => this.#typed(target));
    panel.addEventListener("keydown", (event) => this.#pressed(event));
    panel.addEventListener("click", async ({ target }) => {
      const button = target instanceof Element && target.closest("[data-do]");
      if (!(button instanceof HTMLElement)) return;
      await this.#act(button.dataset).catch((error) => toast("bad", explain(error)));
      this.#paint();
    });
    addEventListener("beforeunload", (event) => this.#edits.size && event.preventDefault());
  }

  async refresh() {
    const mine = ++this.#asked;
    let trouble = "";
    try {
      const data = await this.#fetch(this.#limit);
      if (mine === this.#asked) this.data = data;
    } catch (error) {
      trouble = explain(error);
    }
    if (mine !== this.#asked) return;
    morph(byId("counts-trouble"), trouble && banner("bad", trouble));
    if (!trouble) this.#paint();
  }

  /** @type {(limit: number) => Promise<Matrix>} */
  #fetch = (limit) =>
    get(clusterPath(this.#context.cluster, "slots"), { selector: this.#selector.value, limit });

  /** @param {EventTarget | null} input */
  #typed(input) {
    if (!(input instanceof HTMLInputElement)) return;
    const { node, resource, choose } = input.dataset;
    if (choose !== undefined) {
      for (const name of choose ? [choose] : this.data.items.map((row) => row.name)) {
        if (input.checked) this.#chosen.add(name);
        else this.#chosen.delete(name);
      }
    } else if (node && resource) {
      const key = `${node} ${resource}`;
      const seen = input.defaultValue ? Number(input.defaultValue) : null;
      if (input.value === input.defaultValue) this.#edits.delete(key);
      else this.#edits.set(key, { node, resource, typed: input.value, seen });
    } else return;
    this.#paint();
  }

  /** @param {KeyboardEvent} event */
  #pressed(event) {
    const input = event.target;
    if (!(input instanceof HTMLInputElement && input.dataset.resource)) return;
    if (event.key === "Enter" && this.#edits.size) {
      event.preventDefault(); // Or the same stroke would press a button of the dialog.
      this.#review().then(() => this.#paint());
    } else if (event.key === "Escape") {
      input.value = input.defaultValue;
      this.#typed(input);
    }
  }

  async #review() {
    const asked = confirmCounts(this.#context.cluster, [...this.#edits.values()]);
    this.#context.follow(asked);
    if (await asked) this.#edits.clear();
  }

  /** @param {DOMStringMap} what */
  async #act({ do: action, node = "", resource = "" }) {
    const { cluster, follow } = this.#context;
    const column = this.data.resources.find(({ name }) => name === resource);
    const seen = this.#capacity(node, resource);
    const edit = this.#edits.get(`${node} ${resource}`);
    if (action === "review") await this.#review();
    else if (action === "discard") this.#edits.clear();
    else if (action === "many") await this.#setMany();
    else if (action === "surplus") offerSurplus(this.#context, node, resource);
    else if (action === "insist" && edit) edit.seen = seen;
    else if (action === "inherit") {
      this.#edits.set(`${node} ${resource}`, { node, resource, typed: "inherit", seen });
    } else if (action === "more") {
      this.#limit = Math.min(ALL, this.#limit * 2);
      await this.refresh();
    } else if (action === "adopt" && column) {
      await adopt(cluster, column);
      toast("good", `${resource} is adopted, and can be edited.`);
    } else if (action === "release") {
      const body = { kind: "adopt-resource", resource, adopted: false };
      const title = `Stop managing ${resource}`;
      follow(confirmOperation(cluster, body, { title, action: "Stop managing", danger: true }));
    } else if (action === "resume" && column) {
      const body = { kind: "restore-resource", resource, nodes: column.halted };
      follow(confirmChanges(cluster, body, `Resume restoring ${resource}`));
    }
  }

  /** @type {(node: string, resource: string) => number | null} */
  #capacity = (node, resource) =>
    this.data.items.find(({ name }) => name === node)?.slots[resource]?.capacity ?? null;

  async #setMany() {
    const chosen = this.#chosen;
    const { items } = await this.#fetch(ALL);
    const rows = items.filter(({ name }) => !chosen.size || chosen.has(name));
    const asked = askForMany(this.#context.cluster, rows, this.managed);
    this.#context.follow(asked);
    if (await asked) chosen.clear();
  }

  get managed() {
    return this.data.resources.filter(({ owner }) => owner === "podyard").map(({ name }) => name);
  }

  #paint() {
    const { resources, items, total } = this.data;
    const { operates } = this.#context;
    const [edits, chosen] = [this.#edits, this.#chosen];
    const box = (/** @type {string} */ name) =>
      operates &&
      el("input", {
        type: "checkbox",
        "data-choose": name,
        "aria-label": `Select ${name || "the nodes shown"}`,
      });
    const rows = items.map((row) =>
      el(
        "tr",
        { "data-row": row.name },
        nodeCells(this.#context, row, box(row.name)),
        resources.map((column) =>
          cell(this.#context, row, column, edits.get(`${row.name} ${column.name}`)),
        ),
      ),
    );
    const head = el(
      "tr",
      {},
      el("th", {}, el("div", { class: "row" }, box(""), "Node")),
      el("th", { class: "number" }, "Memory", el("small", { class: "aside" }, "of capacity")),
      resources.map((column) => heading(this.#context, column)),
    );
    morph(
      byId("matrix"),
      el("table", { class: "table matrix" }, el("thead", {}, head), el("tbody", {}, rows)),
      !items.length && el("p", { class: "empty" }, "No node matches."),
      items.length < total &&
        el(
          "button",
          { class: "button more", "data-do": "more" },
          `Show more (${items.length} of ${count(total, "node")})`,
        ),
    );
    // What was typed and ticked is no attribute, so `morph` does not carry it.
    for (const input of byId("matrix").querySelectorAll("input")) {
      const { node, resource, choose } = input.dataset;
      const typed = edits.get(`${node} ${resource}`)?.typed ?? input.defaultValue;
      if (choose) input.checked = chosen.has(choose);
      else if (choose === "") input.checked = chosen.size > 0 && chosen.size >= items.length;
      else if (input.value !== typed) input.value = typed;
    }
    morph(
      byId("fights"),
      resources.map((column) => this.#fight(column)),
    );
    byId("no-slots").hidden = resources.length > 0;
    byId("edits").hidden = !edits.size;
    byId("edits-count").textContent = `${count(edits.size, "change")} not applied yet`;
    byId("many").textContent = `Set on ${count(chosen.size || total, "node")}…`;
  }

  /** @param {Column} column */
  #fight({ name, halted }) {
    if (!halted.length) return null;
    const where = halted.length === 1 ? halted[0] : count(halted.length, "node");
    const cause = "something else keeps rewriting it, or the writes fail";
    const notice = banner("bad", `Podyard has stopped restoring ${name} on ${where}: ${cause}.`);
    const resume = { class: "button small", "data-do": "resume", "data-resource": name };
    if (this.#context.operates) notice.append(el("button", resume, "Resume…"));
    return notice;
  }
}
