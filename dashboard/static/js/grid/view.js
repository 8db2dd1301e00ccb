/** What the user has chosen to see. It lives in the URL, so that a link shows the same thing. */

/**
 * @typedef {object} Choices
 * @property {string} q part of a pod's or a node's name
 * @property {string} namespace
 * @property {string} selector labels, in kubectl's syntax
 * @property {boolean} only hide the nodes on which nothing matches
 * @property {string} group a node label's key
 * @property {string} sort "name", "fullest" or "emptiest"
 * @property {string} size the resource that tiles are sized by
 * @property {string} colour "workload", "namespace" or "status"
 * @property {number} zoom a step of ZOOMS counted from 1, or 0 to suit the cluster
 * @property {number} target per cent of capacity
 * @property {number} alarm per cent of capacity
 * @property {string} show the side panel, such as "node/node-3"
 */

/** @type {Choices} */
const DEFAULTS = {
  q: "",
  namespace: "",
  selector: "",
  only: false,
  group: "",
  sort: "name",
  size: "memory",
  colour: "workload",
  zoom: 0,
  target: 80,
  alarm: 90,
  show: "",
};

/** @typedef {Pick<Choices, "target" | "alarm">} Lines */

/** The cluster's own lines, which hold unless the URL has others. @param {Lines} lines */
export function setClusterLines({ target, alarm }) {
  Object.assign(DEFAULTS, { target, alarm });
}

/**
 * @param {number} target
 * @param {number} alarm
 */
const validLines = (target, alarm) => target >= 1 && target <= alarm && alarm <= 100;

/**
 * A value that makes no sense falls back to its default, so that a damaged link still opens.
 * @param {string} query
 * @returns {Choices}
 */
export function fromQuery(query) {
  /** @type {Record<string, any>} */
  const view = { ...DEFAULTS };
  for (const [name, text] of new URLSearchParams(query)) {
    const type = Object.hasOwn(view, name) && typeof view[name];
    if (type === "string") view[name] = text;
    else if (type === "boolean") view[name] = text === "true";
    else if (type === "number" && /^\d{1,3}$/.test(text)) view[name] = Number(text);
  }
  if (!["fullest", "emptiest"].includes(view.sort)) view.sort = "name";
  if (!["namespace", "status"].includes(view.colour)) view.colour = "workload";
  if (!view.size || view.size in Object.prototype) view.size = DEFAULTS.size;
  if (!validLines(view.target, view.alarm)) {
    view.target = DEFAULTS.target;
    view.alarm = DEFAULTS.alarm;
  }
  return /** @type {Choices} */ (view);
}

/**
 * Parameters that are not choices are left as they are.
 * @param {string} query
 * @param {Choices} view
 */
export function intoQuery(query, view) {
  const params = new URLSearchParams(query);
  for (const [name, value] of Object.entries(view)) {
    if (value === DEFAULTS[/** @type {keyof Choices} */ (name)]) params.delete(name);
    else params.set(name, String(value));
  }
  return params.toString().replaceAll("%2F", "/");
}
