/** What the pages for users and for tokens share. */

import { explain, get } from "../ui/api.js";
import { openDialog } from "../ui/dialog.js";
import { byId, el, fill } from "../ui/dom.js";
import { ago } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { banner } from "../ui/notes.js";

/** @import { Child } from "../ui/dom.js" */
/** @typedef {{role: string, clusters: string[], namespaces: string[]}} Grant */

const ROLES = ["viewer", "operator", "admin"];
/** @type {Grant} */
const LEAST = { role: "viewer", clusters: [], namespaces: [] };

/**
 * Fills the page's table from a route.
 * @param {string} path
 * @param {string[]} heads
 * @param {(item: any) => HTMLElement} row
 * @param {string} whenEmpty
 */
export async function showList(path, heads, row, whenEmpty) {
  const list = byId("list");
  try {
    const { items } = await get(path);
    const head = el(
      "tr",
      {},
      heads.map((text) => el("th", {}, text)),
      el("th", {}, el("span", { class: "visually-hidden" }, "Actions")),
    );
    const table = el("table", { class: "table accounts" }, el("thead", {}, head));
    table.append(el("tbody", {}, items.map(row)));
    fill(list, items.length ? table : el("p", { class: "empty" }, whenEmpty));
  } catch (error) {
    fill(list, banner("bad", explain(error)));
  }
}

/**
 * @param {string} text
 * @param {string} subject whom the button acts on, for those who cannot see its row
 * @param {() => unknown} onclick
 */
export const rowButton = (text, subject, onclick) =>
  el("button", { class: "button small quiet", "aria-label": `${text}: ${subject}`, onclick }, text);

/** @param {Grant[]} grants */
export function showGrants(grants) {
  if (!grants.length) return el("span", { class: "muted" }, "None");
  return grants.map(({ role, clusters, namespaces }) => {
    const limits = [
      namespaces.length ? ` in ${namespaces.join(", ")}` : "",
      clusters.length ? ` on ${clusters.join(", ")}` : "",
    ];
    return el("div", {}, role, el("span", { class: "muted" }, limits));
  });
}

/** @param {string | null} time */
export const showPast = (time) =>
  time
    ? el("time", { datetime: time, title: new Date(time).toLocaleString() }, ago(time))
    : el("span", { class: "muted" }, "Never");

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [hint]
 */
export const field = (label, control, hint) =>
  el("label", { class: "field" }, el("span", {}, label), control, hint && el("small", {}, hint));

export const nameInput = () =>
  el("input", { required: true, maxlength: 150, autocomplete: "off", spellcheck: "false" });

/** @param {Grant[]} [grants] */
export function grantsEditor(grants = [LEAST]) {
  /** @type {Set<() => Grant>} */
  const readers = new Set();
  const rows = el("div", { class: "stack" });

  /** @param {Grant} grant */
  function add(grant) {
    const options = ROLES.map((name) => el("option", { selected: name === grant.role }, name));
    const role = el("select", { "aria-label": "Role" }, options);
    const namespaces = namesInput("Namespaces", grant.namespaces);
    const clusters = namesInput("Clusters", grant.clusters);
    const read = () => ({
      role: role.value,
      clusters: namesIn(clusters),
      namespaces: namesIn(namespaces),
    });
    const row = el("div", { class: "grant" }, role, namespaces, clusters);
    const onclick = () => {
      readers.delete(read);
      row.remove();
    };
    const remove = { type: "button", class: "button quiet", "aria-label": "Remove", onclick };
    row.append(el("button", remove, icon("close")));
    readers.add(read);
    rows.append(row);
  }

  grants.forEach(add);
  const element = el(
    "fieldset",
    { class: "grants" },
    el("legend", {}, "Access"),
    rows,
    el(
      "p",
      { class: "muted" },
      "A viewer reads. An operator also moves pods and, unless limited to namespaces, changes ",
      "nodes. An admin without limits also manages users and tokens. Put commas between names.",
    ),
    el("button", { type: "button", class: "link", onclick: () => add(LEAST) }, "Add another role"),
  );
  return { element, read: () => [...readers].map((read) => read()) };
}

/**
 * @param {string} label
 * @param {string[]} names
 */
const namesInput = (label, names) =>
  el("input", {
    "aria-label": label,
    placeholder: `All ${label.toLowerCase()}`,
    value: names.join(", "),
    spellcheck: "false",
  });

/** @param {HTMLInputElement} input */
const namesIn = (input) => input.value.split(/[\s,;]+/).filter(Boolean);

/**
 * Shows something that cannot be fetched a second time.
 * @param {string} title
 * @param {string} secret
 * @param {Child} advice
 */
export function showSecret(title, secret, advice) {
  const input = el("input", { readonly: true, value: secret, "aria-label": title });
  const copy = el("button", { type: "button", class: "button", onclick }, "Copy");
  async function onclick() {
    input.select();
    try {
      await navigator.clipboard.writeText(secret);
      copy.textContent = "Copied";
    } catch {
      // A page served over plain HTTP has no clipboard.
      copy.textContent = "Press Ctrl+C";
    }
  }
  openDialog({ title, body: [el("div", { class: "secret" }, input, copy), el("p", {}, advice)] });
  input.select();
}

/**
 * @param {string} title
 * @param {string} consequence
 * @param {string} action
 * @param {() => Promise<unknown>} submit
 */
export const confirmed = (title, consequence, action, submit) =>
  openDialog({ title, body: el("p", {}, consequence), action, danger: true, submit }).closed;
