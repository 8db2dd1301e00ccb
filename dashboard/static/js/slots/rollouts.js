/** Room to roll: whether each workload's next rolling update can finish. */

import { morph } from "../grid/morph.js";
import { clusterPath, explain, get } from "../ui/api.js";
import { byId, el, prose } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { banner } from "../ui/notes.js";
import { confirmCounts, table } from "./counts.js";
import { peak, verdict } from "./forecast.js";
import { openGuide } from "./guide.js";

/** @import { Context } from "./page.js" */

/**
 * @typedef {object} Outlook
 * @property {string} namespace
 * @property {string} kind
 * @property {string} name
 * @property {number} replicas
 * @property {string} strategy
 * @property {number | string} max_surge
 * @property {number | string} max_unavailable
 * @property {string[]} slots
 * @property {import("./forecast.js").Forecast} forecast
 * @property {{message: string, resource: string, counts: Record<string, number>,
 *   present: Record<string, number | null>}[]} cures
 */

const PAGE = 20;

export class RolloutPanel {
  #context;
  #search = byId("workload-search", HTMLInputElement);
  /** Where this page starts, after those before it. */
  #starts = ["0"];
  #asked = 0;
  /** @type {{items: Outlook[], total: number, cursor: string | null}} */
  #page = { items: [], total: 0, cursor: null };

  /** @param {Context} context */
  constructor(context) {
    this.#context = context;
    this.#search.addEventListener("input", () => {
      this.#starts = ["0"];
      this.refresh();
    });
    byId("rollouts").addEventListener("click", ({ target }) => {
      const button = target instanceof Element && target.closest("[data-do]");
      if (button instanceof HTMLElement) this.#act(button.dataset);
    });
  }

  /** @param {DOMStringMap} what */
  #act({ do: action, at, cure }) {
    const { cluster, follow } = this.#context;
    const outlook = this.#page.items[Number(at)];
    const chosen = outlook?.cures[Number(cure)];
    if (chosen) {
      const edits = Object.entries(chosen.counts).map(([node, amount]) => {
        const seen = chosen.present[node] ?? null;
        return { node, resource: chosen.resource, typed: String(amount), seen };
      });
      follow(confirmCounts(cluster, edits));
    } else if (outlook) openGuide(this.#context, outlook);
    else {
      if (action === "next") this.#starts.push(this.#page.cursor ?? "0");
      else this.#starts.pop();
      this.refresh();
    }
  }

  async refresh() {
    const mine = ++this.#asked;
    const query = { search: this.#search.value, cursor: this.#starts.at(-1), limit: PAGE };
    try {
      const page = await get(clusterPath(this.#context.cluster, "rollouts"), query);
      if (mine !== this.#asked) return;
      this.#page = page;
    } catch (error) {
      return morph(byId("rollout-list"), banner("bad", explain(error)));
    }
    const { items, total, cursor } = this.#page;
    const titles = ["Workload", "Strategy", "Next rollout", "#Memory could reach", "#Slots"];
    const rows = items.map((outlook, at) => this.#row(outlook, at));
    const earlier = this.#starts.length > 1;
    morph(
      byId("rollout-list"),
      rows.length ? table(titles, rows) : el("p", { class: "empty" }, "No workload matches."),
      (earlier || cursor) &&
        el(
          "div",
          { class: "row pager" },
          el("span", { class: "muted" }, count(total, "workload")),
          el("button", { class: "button small", "data-do": "back", disabled: !earlier }, "Back"),
          el("button", { class: "button small", "data-do": "next", disabled: !cursor }, "Next"),
        ),
    );
  }

  /**
   * @param {Outlook} outlook
   * @param {number} at
   */
  #row(outlook, at) {
    const { namespace, name, kind, replicas, slots, forecast, strategy } = outlook;
    const cures = outlook.cures.map(({ message, resource }, cure) =>
      el(
        "p",
        { class: "cure" },
        prose(`${cure ? "Or: " : ""}${message} `),
        resource &&
          this.#context.operates &&
          el(
            "button",
            { class: "link", "data-do": "cure", "data-at": at, "data-cure": cure },
            "Apply…",
          ),
      ),
    );
    const action = slots.length ? "Take off slots…" : "Put on slots…";
    return el(
      "tr",
      { "data-workload": `${namespace}/${name}` },
      el(
        "th",
        { scope: "row" },
        `${namespace}/${name}`,
        el("small", { class: "aside" }, [kind, count(replicas, "pod"), ...slots].join(" · ")),
      ),
      el(
        "td",
        { class: "muted strategy" },
        strategy === "Recreate"
          ? strategy
          : `surge ${outlook.max_surge}, unavailable ${outlook.max_unavailable}`,
      ),
      el("td", {}, verdict(forecast), cures),
      el("td", { class: "number" }, peak(forecast)),
      el(
        "td",
        { class: "actions" },
        kind !== "DaemonSet" &&
          el("button", { class: "button small", "data-do": "guide", "data-at": at }, action),
      ),
    );
  }
}
