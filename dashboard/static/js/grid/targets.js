import { explain } from "../ui/api.js";
import { openDialog } from "../ui/dialog.js";
import { el, fill } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { banner } from "../ui/notes.js";
import { findings, headline, sentence } from "./fit.js";
import { byName } from "./layout.js";
import { groupOf } from "./load.js";

/** @import { Pod } from "../feed/model.js" */
/** @import { Fit, Verdict } from "./fit.js" */
/** @import { Scene } from "./scene.js" */

const LISTED = 40;

/**
 * "Move to…": the keyboard's way to do what a drag does.
 * @param {Scene} scene
 * @param {Pod} pod
 * @param {Promise<Fit>} asked
 * @returns {Promise<string | null>} the chosen node
 */
export function chooseTarget(scene, pod, asked) {
  /** @type {Verdict[]} */
  let all = [];
  const filter = el("input", {
    type: "search",
    "aria-label": "Find a node",
    placeholder: "Find a node",
    autofocus: true,
    oninput: list,
    onkeydown: (event) => {
      if (event.key === "ArrowDown") chosen()?.focus();
    },
  });
  const choices = el(
    "div",
    { class: "targets", role: "radiogroup", "aria-label": "Nodes, the best first" },
    el("p", { class: "muted" }, "Judging every node…"),
  );
  const chosen = () => /** @type {HTMLInputElement | null} */ (choices.querySelector(":checked"));
  const dialog = openDialog({
    title: `Move ${pod.name} to…`,
    cluster: scene.cluster,
    action: "Continue",
    body: [filter, choices],
    submit: () => chosen()?.value,
  });
  dialog.button.disabled = true;

  function list() {
    const found = all.filter(({ name }) => name.includes(filter.value.trim().toLowerCase()));
    const rest = found.length - LISTED;
    fill(
      choices,
      found.slice(0, LISTED).map((verdict, at) => choice(scene, verdict, at === 0)),
      rest > 0 &&
        el("p", { class: "muted" }, `${count(rest, "more node")}. Type a name to find one.`),
      found.length === 0 && el("p", { class: "muted" }, "No other node has such a name."),
    );
    dialog.button.disabled = found.length === 0;
  }

  /** @param {string[]} messages */
  function refuse(messages) {
    filter.hidden = true;
    choices.replaceWith(...messages.map((message) => banner("bad", message)));
  }

  asked.then(
    (fit) => {
      if (!fit.movable) return refuse(fit.reasons.map(({ message }) => sentence(message)));
      const others = [...fit.verdicts.values()].filter(
        ({ name, rank }) => !rank && name !== fit.node,
      );
      others.sort((a, b) => a.reasons.length - b.reasons.length || byName(a.name, b.name));
      all = [...fit.best, ...others];
      list();
    },
    (error) => refuse([explain(error)]),
  );
  return dialog.closed;
}

/**
 * @param {Scene} scene
 * @param {Verdict} verdict
 * @param {boolean} checked
 */
function choice(scene, verdict, checked) {
  const { tone, word } = headline(verdict);
  const node = scene.store.nodes.get(verdict.name);
  return el(
    "label",
    { class: "target" },
    el("input", { type: "radio", name: "target", value: verdict.name, checked }),
    el("b", {}, verdict.name),
    el("span", { class: "muted" }, node && groupOf(node, "zone")),
    el("span", { class: `badge ${tone}` }, icon(tone), word),
    findings(verdict).map(({ message }) => el("small", {}, message)),
  );
}
