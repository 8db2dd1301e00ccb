/** The form in which a goal is stated. */

import { byName } from "../grid/layout.js";
import { extendedResources, isExtended } from "../grid/load.js";
import { el, fill } from "../ui/dom.js";
import { resourceName } from "../ui/format.js";
import { banner } from "../ui/notes.js";
import { check, input, nodeChoice, nodeCounts, select } from "./fields.js";

/** @import { Store } from "../feed/store.js" */
/** @import { Choices } from "../grid/view.js" */
/** @import { Field } from "./fields.js" */
/** @import { Goal } from "./shapes.js" */
/** @typedef {(store: Store, goal: Goal, view: Choices) => Field[]} Fields */

/** @type {Record<string, {title: string, about: string, fields: Fields}>} */
const GOALS = {
  balance: {
    title: "Balance",
    about: "Make nodes as even as their sizes allow, and keep them under the alarm line.",
    fields: (store, goal, view) => [
      resource(store, goal.resource ?? view.size),
      input(
        "tolerance",
        "Close enough, in points",
        { type: "number", min: 0, max: 50, step: "any", value: goal.tolerance ?? 5 },
        "A node this near the mean share of capacity is left as it is.",
      ),
    ],
  },
  spread: {
    title: "Spread",
    about: "Lay one workload's pods evenly over the nodes, or to counts of your own.",
    fields: spread,
  },
  drain: {
    title: "Drain",
    about: "Cordon nodes and empty them, with a place for every pod before the first one moves.",
    fields: (store, goal) => [nodeChoice(store, goal.nodes ?? [])],
  },
  pack: {
    title: "Pack",
    about: "Empty as many nodes as the target line allows.",
    fields: (store, goal, view) => [
      resource(store, goal.resource ?? view.size),
      check("cordon", "Cordon the emptied nodes, so that they stay empty", goal.cordon ?? false),
    ],
  },
  "make-room": {
    title: "Make room",
    about: "Clear a place for a pending pod, or for a workload's next rollout.",
    fields: makeRoom,
  },
  "by-hand": {
    title: "By hand",
    about: "Drag pods and change slots in a draft. Nothing happens until you run it all together.",
    fields: () => [],
  },
};

/**
 * @param {Store} store
 * @param {Choices} view its target and alarm lines are the plan's too
 * @param {Goal} initial
 * @param {(goal: Goal) => Promise<string | undefined>} submit gives what went wrong
 */
export function goalForm(store, view, initial, submit) {
  let chosen = initial.goal;
  /** @type {Field[]} */
  let fields = [];
  const own = el("div", { class: "stack" });
  const limits = limitFields(store, initial);
  const details = el(
    "details",
    { open: isLimited(initial) },
    el("summary", {}, "Limits"),
    el("div", { class: "stack" }, Object.values(limits).map(elementOf)),
  );
  const failure = el("div", { role: "alert", hidden: true });
  const button = el("button", { class: "button primary" });

  /** @param {string} name */
  function choose(name) {
    chosen = name;
    const goal = GOALS[name];
    fields = goal?.fields(store, initial.goal === name ? initial : { goal: name }, view) ?? [];
    fill(own, el("p", { class: "muted" }, goal?.about), fields.map(elementOf));
    details.hidden = name === "by-hand";
    limits.workload.element.hidden = limits.namespace.element.hidden = name === "spread";
    button.textContent = name === "by-hand" ? "Start a draft" : "Solve";
    failure.hidden = true;
  }

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    const shown = [...Object.values(limits), ...fields].filter(({ element }) => !element.hidden);
    const { namespace, ...rest } = Object.assign({}, ...shown.map(({ value }) => value()));
    const namespaces = namespace ? namespace.split(",") : [];
    const exclude = initial.goal === chosen ? initial.exclude : [];
    button.disabled = true;
    const problem = await submit({ ...rest, goal: chosen, namespaces, exclude });
    button.disabled = false;
    failure.hidden = !problem;
    fill(failure, problem && banner("bad", problem));
  }

  const goals = Object.entries(GOALS).map(([name, { title }]) =>
    el(
      "label",
      {},
      el("input", {
        type: "radio",
        name: "goal",
        checked: name === chosen,
        onchange: () => choose(name),
      }),
      title,
    ),
  );
  choose(chosen);
  return el(
    "form",
    { onsubmit },
    el(
      "div",
      { class: "plan-body" },
      el("div", { class: "goals", role: "radiogroup", "aria-label": "Goal" }, goals),
      own,
      details,
    ),
    el("footer", {}, failure, button),
  );
}

/** @param {Field} field */
const elementOf = ({ element }) => element;

/** @param {Goal} goal */
const isLimited = (goal) =>
  Boolean(goal.namespaces?.length || goal.node_selector || goal.no_downtime) ||
  Boolean(goal.workload && goal.goal !== "spread") ||
  goal.max_moves < 1000;

/** @type {(store: Store, kinds?: string[]) => [string, string][]} */
const workloads = (store, kinds) =>
  [...store.workloads.values()]
    .filter(({ kind }) => kinds?.includes(kind) ?? !["Pod", "DaemonSet", "Node"].includes(kind))
    .map(
      ({ key, namespace, name }) => /** @type {[string, string]} */ ([key, `${namespace}/${name}`]),
    )
    .sort((a, b) => byName(a[1], b[1]));

/** @type {(store: Store, chosen: string) => Field} */
function resource(store, chosen) {
  const extended = new Set([...store.nodes.values()].flatMap(extendedResources));
  const names = ["memory", "cpu", "pods", ...[...extended].sort()];
  return select(
    "resource",
    "Resource",
    names.map((name) => [name, resourceName(name)]),
    chosen,
  );
}

/**
 * @param {Store} store
 * @param {Goal} goal
 */
function limitFields(store, goal) {
  const named = goal.namespaces?.join(",") ?? "";
  const known = [...store.workloads.values()].map(({ namespace }) => namespace);
  const namespaces = [...new Set(["", named, ...known.sort()])];
  const most = goal.max_moves < 1000 ? goal.max_moves : null;
  return {
    namespace: select(
      "namespace",
      "Move pods of",
      namespaces.map((name) => [name, name || "Any namespace"]),
      named,
    ),
    workload: select(
      "workload",
      "Only this workload",
      [["", "Any workload"], ...workloads(store)],
      goal.goal === "spread" ? "" : goal.workload,
    ),
    nodes: input("node_selector", "Among nodes with labels", {
      placeholder: "pool=general",
      value: goal.node_selector,
    }),
    moves: input("max_moves", "Most moves", {
      type: "number",
      min: 1,
      max: 1000,
      placeholder: "1000",
      value: most,
    }),
    time: input("time_limit", "Seconds to search", {
      type: "number",
      min: 1,
      max: 120,
      step: "any",
      value: goal.time_limit ?? 5,
    }),
    downtime: check(
      "no_downtime",
      "No downtime: start-first moves only",
      goal.no_downtime ?? false,
    ),
    slots: check("carry_slots", "Carry slots along with their pods", goal.carry_slots ?? true),
  };
}

/** @type {Fields} */
function spread(store, goal) {
  const workload = select("workload", "Workload", workloads(store), goal.workload);
  const typed = check("typed", "Type a count for each node", Boolean(goal.counts));
  const kept = check("kept", "Keep the counts as slots", Boolean(goal.keep_as));
  const [counting, keeping] = [el("div"), el("div", { class: "stack" })];
  /** @type {Field[]} */
  let parts = [];

  /** @param {Goal | null} from */
  function rebuild(from) {
    const key = String(workload.value().workload ?? "");
    const [pod] = store.workloads.get(key)?.pods ?? [];
    const asked = Object.keys(pod?.requests ?? {}).find(isExtended);
    const slot = from?.keep_as ?? asked ?? `example.com/${key.split("/").pop()}`;
    const counts = nodeCounts(store, key, from?.counts);
    const slots = [
      input("keep_as", "Slot", { value: slot }),
      input(
        "spare",
        "Spare slots on each node",
        { type: "number", min: 0, max: 100, value: from?.keep_as ? from.spare : 1 },
        "A rollout that starts pods before it stops any needs a free slot.",
      ),
    ];
    parts = [counts, ...slots];
    fill(counting, counts.element);
    fill(keeping, slots.map(elementOf));
  }

  function reveal() {
    counting.hidden = !typed.value().typed;
    keeping.hidden = !kept.value().kept;
  }

  workload.element.addEventListener("change", () => rebuild(null));
  rebuild(goal);
  reveal();
  const element = el(
    "div",
    { class: "stack", onchange: reveal },
    typed.element,
    counting,
    kept.element,
    keeping,
  );
  const shown = () => parts.filter((part) => !part.element.parentElement?.hidden);
  return [
    workload,
    { element, value: () => Object.assign({}, ...shown().map(({ value }) => value())) },
  ];
}

/** @type {Fields} */
function makeRoom(store, goal) {
  const pending = [...store.pending].map(({ key }) => key).sort(byName);
  /** @type {[string, string][]} */
  const options = pending.map((key) => [key, `Pending pod ${key}`]);
  for (const [key, text] of workloads(store, ["Deployment", "StatefulSet", "DaemonSet"])) {
    options.push([key, `Next rollout of ${text}`]);
  }
  const { element, value } = select("subject", "For", options, goal.pod ?? goal.rollout);
  const read = () => {
    const subject = String(value().subject ?? "");
    return { [pending.includes(subject) ? "pod" : "rollout"]: subject || null };
  };
  return [{ element, value: read }];
}
