/** Putting a workload on slots, or taking it off, in the order that is safe. */

import { clusterPath, explain, post } from "../ui/api.js";
import { confirmOperation, remarks } from "../ui/confirm.js";
import { openDialog } from "../ui/dialog.js";
import { el, fill, prose } from "../ui/dom.js";
import { percent } from "../ui/format.js";
import { banner } from "../ui/notes.js";
import { toast } from "../ui/toast.js";
import { badge } from "./cells.js";
import { confirmCounts, field, listing, shown, smallButton, success, textInput } from "./counts.js";
import { verdict } from "./forecast.js";

/** @import { Child } from "../ui/dom.js" */

/**
 * @typedef {object} Guide
 * @property {boolean} converted
 * @property {{node: string, pods: number, present: number | null, proposed: number | null, memory: number}[]} counts
 * @property {import("./forecast.js").Forecast} forecast
 * @property {import("../ui/confirm.js").Preview["facts"]} facts
 * @property {string} patch_yaml
 * @property {string} command
 * @property {boolean} can_apply
 */

/** @type {(title: string, done: boolean, ...content: Child[]) => HTMLElement} */
const step = (title, done, ...content) =>
  el(
    "li",
    {},
    el("h3", { class: "row" }, title, done && badge("good", "Done")),
    el("div", { class: "stack" }, ...content),
  );

/** @param {string} text */
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    toast("good", "Copied.");
  } catch {
    toast("bad", "This browser does not let the page copy. Select the text, and copy it by hand.");
  }
}

/**
 * @param {import("./page.js").Context} context
 * @param {import("./rollouts.js").Outlook} workload
 */
export function openGuide({ cluster, follow, operates }, { namespace, kind, name, slots }) {
  const slotted = !slots.length;
  const suggested = `slots.podyard.io/${`${namespace}-${name}`.slice(0, 63).replace(/[-.]+$/, "")}`;
  const resource = textInput({ value: slots[0] ?? suggested, readonly: !slotted });
  const steps = el("ol", { class: "guide" });
  const trouble = el("div", { role: "alert", hidden: true });
  const subject = () => {
    return { namespace, workload_kind: kind, name, resource: resource.value.trim(), slotted };
  };
  /** @type {Record<string, string> | null} The user's counts, in place of the proposed ones. */
  let counts = null;
  let asked = 0;

  /** @param {Promise<unknown>} [earlier] */
  async function load(earlier) {
    const mine = ++asked;
    try {
      await earlier;
      const guide = await post(clusterPath(cluster, "slots", "previews"), { ...subject(), counts });
      if (mine !== asked) return;
      const focused = document.activeElement?.getAttribute("aria-label");
      fill(steps, slotted ? onto(guide) : off(guide));
      [...steps.querySelectorAll("input")].find((each) => each.ariaLabel === focused)?.select();
      trouble.hidden = true;
    } catch (error) {
      fill(trouble, banner("bad", explain(error)));
      trouble.hidden = false;
    }
  }

  /** @param {Promise<import("../ui/confirm.js").Operation | null>} confirmed */
  async function carryOut(confirmed) {
    follow(confirmed);
    const operation = await confirmed;
    if (operation) load(success(operation));
  }

  /** @type {(rows: Guide["counts"], typed: (row: Guide["counts"][0]) => string) => unknown} */
  const setNodes = (rows, typed) => {
    const edits = rows.map((row) => {
      return { node: row.node, resource: subject().resource, typed: typed(row), seen: row.present };
    });
    return carryOut(confirmCounts(cluster, edits));
  };

  /** @param {Guide} guide */
  function onto(guide) {
    const unset = guide.counts.filter(({ present, proposed }) => present !== proposed);
    const titles = ["Node", "#Pods now", "#Slots now", "#Proposed", "#Memory when full"];
    const proposal = listing("Proposed counts", titles, guide.counts, (row) => {
      const label = `Slots on ${row.node}`;
      const input = textInput({ class: "count", value: row.proposed, "aria-label": label });
      input.addEventListener("change", () => {
        const given = guide.counts.filter(({ proposed }) => proposed !== null);
        counts ??= Object.fromEntries(given.map(({ node, proposed }) => [node, String(proposed)]));
        counts[row.node] = input.value.trim() || "0";
        load();
      });
      const figures = [row.pods, shown(row.present), input, percent(row.memory)];
      return [
        el("td", {}, row.node),
        ...figures.map((each) => el("td", { class: "number" }, each)),
      ];
    });
    const set = () => setNodes(unset, ({ proposed }) => String(proposed));
    return [
      step(
        "Give the nodes their slots",
        !unset.length,
        proposal,
        el(
          "div",
          { class: "row spread" },
          el(
            "p",
            { class: "muted" },
            "Balanced by memory, with room to roll. For nodes that join later, add a policy.",
          ),
          operates && unset.length > 0 && smallButton("Set the nodes…", set),
        ),
      ),
      rolloutStep(guide),
      unset.length
        ? step(
            "Have its pods ask for a slot",
            false,
            el("p", { class: "muted" }, "Set the nodes first, or the new pods would fit nowhere."),
          )
        : patchStep("Have its pods ask for a slot", guide),
    ];
  }

  /** @param {Guide} guide */
  function off(guide) {
    const having = guide.counts.filter(({ present }) => present !== null);
    const shared = guide.facts.some(({ rule }) => rule === "shared");
    const advice = shared
      ? "Other workloads still ask for this resource, so the nodes keep it."
      : "Once the rollout has finished, the slots can go. Delete their policies too, if any.";
    return [
      rolloutStep(guide),
      patchStep("Have its pods stop asking for a slot", guide),
      step(
        "Take the slots off the nodes",
        !having.length,
        el(
          "div",
          { class: "row spread" },
          el("p", { class: "muted" }, advice),
          operates &&
            guide.converted &&
            !shared &&
            having.length > 0 &&
            smallButton("Remove the slots…", () => setNodes(having, () => "")),
        ),
      ),
    ];
  }

  /** @param {Guide} guide */
  function rolloutStep({ forecast, facts }) {
    const reach = `Memory could reach ${percent(forecast.peak)} of capacity on ${forecast.peak_node}.`;
    return step(
      "Check the rollout that follows",
      false,
      verdict(forecast),
      !forecast.past_alarm && forecast.peak_node && el("p", {}, reach),
      remarks({ refusals: [], facts }),
    );
  }

  /**
   * @param {string} title
   * @param {Guide} guide
   */
  function patchStep(title, guide) {
    if (guide.converted) return step(title, true);
    const options = {
      title: `Patch ${namespace}/${name}`,
      action: "Start the rollout",
      danger: true,
    };
    const apply = () =>
      carryOut(confirmOperation(cluster, { kind: "slot-workload", ...subject() }, options));
    const how = "An admin can allow patching from here, with `PODYARD_PATCH_WORKLOADS`.";
    return step(
      title,
      false,
      el("p", {}, "Put this in your own repository. Applying it starts a rollout."),
      el("pre", { tabindex: 0 }, guide.patch_yaml),
      el(
        "div",
        { class: "row" },
        smallButton("Copy the patch", () => copy(guide.patch_yaml)),
        smallButton("Copy as kubectl", () => copy(guide.command)),
        guide.can_apply
          ? smallButton("Apply from here…", apply)
          : el("small", { class: "muted" }, prose(how)),
      ),
    );
  }

  resource.addEventListener("change", () => {
    counts = null;
    load();
  });
  load();
  openDialog({
    title: slotted ? `Put ${namespace}/${name} on slots` : `Take ${namespace}/${name} off slots`,
    cluster,
    wide: true,
    body: [field("Slot resource", resource), trouble, steps],
  });
}
