/** The history's filters. The address bar holds them, so every view has a permanent link. */

import { byId, el, fill } from "../ui/dom.js";

/** @import { AuditRecord } from "./parts.js" */
/** @typedef {Record<string, string>} Filters */

const TYPING_MS = 300;
const TIMES = ["since", "until"];
const NAMES = ["kind", "actor", "cluster", "namespace", "workload", "pod", "node"];
const KNOWN = ["q", "outcome", "operation", "steps", ...TIMES, ...NAMES];
const MOST_SUGGESTIONS = 200;

const form = byId("filters", HTMLFormElement);
/** @param {string} name */
const control = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));
const suggestions = new Map(
  NAMES.map((name) => {
    const list = el("datalist", { id: `known-${name}` });
    control(name).setAttribute("list", list.id);
    form.append(list);
    return [name, { list, values: new Set(control(name).dataset.known?.split(" ")) }];
  }),
);
let changed = () => {};

/** @returns {Filters} */
export function current() {
  const given = [...new URLSearchParams(location.search)];
  return Object.fromEntries(given.filter(([name, value]) => value && KNOWN.includes(name)));
}

/** The filters as the API takes them. Steps are left out unless they were asked for. */
export function query() {
  const filters = current();
  const steps = filters.steps === "true" || filters.outcome === "step";
  return /** @type {Filters} */ ({ ...filters, steps: String(steps) });
}

/** @param {Filters} filters added to the present ones; an empty value removes one */
export function narrow(filters) {
  go({ ...current(), ...filters });
  show();
}

/** @param {() => void} listener called now, and whenever the filters change */
export function watch(listener) {
  changed = () => {
    byId("clear").hidden = !Object.keys(current()).length;
    listener();
  };
  show();
  changed();
}

/** @param {AuditRecord[]} records whose names the fields should offer */
export function suggest(records) {
  for (const [name, { list, values }] of suggestions) {
    for (const record of records) {
      const key = /** @type {keyof AuditRecord} */ (name === "kind" ? "action" : name);
      if (values.size < MOST_SUGGESTIONS) values.add(record[key]);
    }
    const offered = [...values].filter(Boolean).sort();
    if (offered.length === list.children.length) continue;
    fill(
      list,
      offered.map((value) => el("option", { value })),
    );
  }
}

/**
 * @param {Filters} filters
 * @param {boolean} [typed] letters typed into one field make one step of the browser's history
 */
function go(filters, typed = false) {
  const search = String(new URLSearchParams(Object.entries(filters).filter(([, value]) => value)));
  if (search === location.search.slice(1)) return;
  const address = search ? `?${search}` : location.pathname;
  const field = typed ? document.activeElement?.getAttribute("name") : null;
  history[field && field === history.state ? "replaceState" : "pushState"](field, "", address);
  changed();
}

function show() {
  const filters = current();
  for (const name of KNOWN) {
    const value = filters[name] ?? "";
    if (name === "steps") control(name).checked = value === "true";
    else control(name).value = TIMES.includes(name) ? asLocal(value) : value;
  }
}

function read() {
  const entries = KNOWN.map((name) => {
    const { value, checked } = control(name);
    if (name === "steps") return [name, checked ? "true" : ""];
    return [name, TIMES.includes(name) ? asUtc(value) : value.trim()];
  });
  go(Object.fromEntries(entries), true);
}

/**
 * As the API reads it: a time without an offset is in UTC.
 * @param {string} time
 */
export const parseTime = (time) => Date.parse(/T[\d:.]+$/.test(time) ? `${time}Z` : time);

/** @param {string} time */
function asLocal(time) {
  const date = new Date(parseTime(time));
  if (Number.isNaN(date.getTime())) return "";
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** @param {string} local */
const asUtc = (local) => (Number.isNaN(Date.parse(local)) ? "" : new Date(local).toISOString());

let timer = 0;
form.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(read, TYPING_MS);
});
form.addEventListener("submit", (event) => event.preventDefault());
byId("clear").addEventListener("click", () => {
  go({});
  show();
});
addEventListener("popstate", () => {
  show();
  changed();
});
