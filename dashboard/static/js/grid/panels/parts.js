/** What the side panels share. */

import { explain, get, siteUrl } from "../../ui/api.js";
import { el } from "../../ui/dom.js";
import { ago, whole } from "../../ui/format.js";

/** @import { Child } from "../../ui/dom.js" */
/** @import { Pod } from "../../feed/model.js" */
/** @import { Scene } from "../scene.js" */

/**
 * @typedef {object} Context
 * @property {Scene} scene
 * @property {import("../grid.js").Grid} grid
 * @property {import("../operations.js").Operations} operations
 *
 * @typedef {object} Panel
 * @property {string} kind
 * @property {string} title
 * @property {() => Child[]} render called at every change: only the difference reaches the page
 * @property {Remote<any>[]} [remotes] asked for at first, now and then, and when `version` changes
 * @property {() => string} [version]
 */

/**
 * Something that a panel asks the server for.
 * @template [T=any]
 */
export class Remote {
  /** @type {T | undefined} */
  value;
  error = "";
  #ask;
  #latest = 0;

  /** @param {() => Promise<T>} ask */
  constructor(ask) {
    this.#ask = ask;
  }

  async refresh() {
    const mine = ++this.#latest;
    const [value, error] = await this.#ask().then(
      (value) => /** @type {const} */ ([value, ""]),
      (error) => /** @type {const} */ ([undefined, explain(error)]),
    );
    if (mine === this.#latest) Object.assign(this, { value, error });
  }

  /** @param {(value: T) => Child} render @returns {Child} */
  show(render) {
    return this.value === undefined ? muted(this.error || "Loading…") : render(this.value);
  }
}

/** @param {string} text */
export const muted = (text) => el("p", { class: "muted" }, text);

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export const section = (title, ...children) => el("section", {}, el("h3", {}, title), ...children);

/** Opens another panel. @type {(show: string, text: string) => HTMLElement} */
export const link = (show, text) => el("button", { class: "link", "data-show": show }, text);

/** Opens the form of a plan, filled in. @type {(goal: object, text: string) => HTMLElement} */
export const planButton = (goal, text) =>
  el("button", { class: "button small", "data-goal": JSON.stringify(goal) }, text);

/** @param {([string, Child] | false)[]} rows */
export const facts = (rows) =>
  el(
    "dl",
    { class: "facts" },
    rows.map((row) => row && [el("dt", {}, row[0]), el("dd", {}, row[1])]),
  );

/** @param {string[]} values */
export const lines = (values) => values.map((value) => el("div", {}, value));

/**
 * @param {{facts: {title: string, values: string[]}[]}} detail
 * @returns {[string, Child][]}
 */
export const factRows = (detail) => detail.facts.map(({ title, values }) => [title, lines(values)]);

/** @param {Readonly<Record<string, string>>} labels */
export const labelList = (labels) =>
  Object.keys(labels).length
    ? el(
        "div",
        { class: "labels" },
        Object.entries(labels).map(([key, value]) => el("code", {}, `${key}=${value}`)),
      )
    : muted("None.");

/**
 * Rows of a name and a figure, cut short where there are very many.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => Child[]} row
 * @param {number} [most]
 */
export const listing = (items, row, most = 120) =>
  el(
    "ul",
    { class: "listing" },
    items.slice(0, most).map((item) => el("li", {}, ...row(item))),
    items.length > most && el("li", { class: "muted" }, `and ${whole(items.length - most)} more`),
  );

/**
 * @param {Scene} scene
 * @param {Pod} pod
 */
export const podLink = (scene, pod) => [
  el("i", { class: `swatch ${scene.colour(pod)}` }),
  link(`pod/${pod.key}`, pod.name),
];

/** @type {(badge: Child, time: string | null, ...text: Child[]) => HTMLElement} */
const entry = (badge, time, ...text) =>
  el(
    "li",
    {},
    el(
      "div",
      { class: "row spread" },
      badge,
      time && el("time", { datetime: time, title: time }, ago(time)),
    ),
    ...text,
  );

/** @param {Remote} events */
export const eventsSection = (events) =>
  section(
    "Events",
    events.show(({ items, unavailable }) => {
      if (!items.length) return muted(unavailable ?? "None lately.");
      return el(
        "ul",
        { class: "entries" },
        items
          .slice(0, 12)
          .map((/** @type {any} */ { type, reason, message, count, time }) =>
            entry(
              el(
                "span",
                { class: type === "Warning" ? "badge warn" : "badge" },
                reason,
                count > 1 && ` ×${count}`,
              ),
              time,
              el("p", {}, message),
            ),
          ),
      );
    }),
  );

/** @type {Record<string, string>} */
const TONES = {
  running: "info",
  succeeded: "good",
  failed: "bad",
  "rolled-back": "warn",
  refused: "warn",
};

/** @param {string} state an operation's state, or a record's outcome */
export const stateBadge = (state) => el("span", { class: `badge ${TONES[state] ?? ""}` }, state);

/**
 * The audit's records about one pod or node.
 * @param {Record<string, string>} filter
 */
export function trail(filter) {
  const records = new Remote(() => get("audit", { ...filter, steps: false, limit: 8 }));
  /** @param {any} record */
  const line = ({ outcome, action, actor, time, message, reason, operation }) =>
    entry(
      el("span", {}, stateBadge(outcome), ` ${action} by ${actor}`),
      time,
      el(
        "p",
        {},
        operation
          ? el("a", { href: siteUrl(`operations/${operation}`) }, message || "Details")
          : message,
      ),
      reason && muted(`“${reason}”`),
    );
  const render = () =>
    section(
      "History",
      records.show(({ items }) =>
        items.length
          ? [
              el("ul", { class: "entries" }, items.map(line)),
              el(
                "a",
                { href: siteUrl(`history?${new URLSearchParams(filter)}`) },
                "All of its history",
              ),
            ]
          : muted("Podyard has changed nothing here."),
      ),
    );
  return { records, render };
}
