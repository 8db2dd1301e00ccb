/** The panel of a plan: being solved, previewed, running or over. */

import { siteUrl } from "../ui/api.js";
import { el } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { banner, notes } from "../ui/notes.js";
import { loadChart } from "./loads.js";
import { isRunning } from "./shapes.js";
import { action, stepList } from "./steps.js";

/** @import { Scene } from "../grid/scene.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { Plan } from "./shapes.js" */
/** @typedef {{body: Child[], footer: Child[]}} View */

const FIRST_STEPS = 100;

/**
 * @param {Plan} plan
 * @param {Scene} scene
 * @param {boolean} all whether a long list of steps has been opened
 * @returns {View}
 */
export function planView(plan, scene, all) {
  if (plan.state === "planning") return solving(plan);
  if (plan.state !== "ready") {
    return {
      body: [banner(plan.state === "failed" ? "bad" : "info", plan.message)],
      footer: [action("edit", "Change the goal"), action("again", "Solve again", "primary")],
    };
  }
  const { body, footer } = plan.operation ? run(plan, plan.operation) : preview(plan);
  // In a long run, the steps that matter are those around the first that is not done.
  const next = plan.steps.findIndex(({ state }) => state !== "succeeded");
  const start = all || next < FIRST_STEPS / 2 ? 0 : next - 5;
  const shown = all ? plan.steps : plan.steps.slice(start, start + FIRST_STEPS);
  const steps =
    shown.length > 0 &&
    el(
      "section",
      {},
      el("h3", {}, "Steps"),
      stepList(scene, plan, shown),
      shown.length < plan.steps.length &&
        action("all-steps", `Show all ${count(plan.steps.length, "step")}`, "small"),
    );
  const loads = loadChart(plan);
  return { body: [...body, ...(plan.operation ? [steps, loads] : [loads, steps])], footer };
}

/** @param {Plan} plan @returns {View} */
function solving({ message, created, goal }) {
  const seconds = (Date.now() - Date.parse(created)) / 1000;
  const value = Math.min(0.95, Math.max(0.05, seconds / goal.time_limit)).toFixed(2);
  return {
    body: [
      el("progress", { value, "aria-label": "Solving" }),
      el("p", { role: "status" }, message),
      el("p", { class: "muted" }, `The search takes up to ${goal.time_limit} s.`),
    ],
    footer: [action("stop-solving", "Cancel")],
  };
}

/** @param {Plan} plan @returns {View} */
function preview({ steps, met, proven, blockers, warnings, goal }) {
  const down = steps.filter(({ downtime }) => downtime).length;
  const moves = steps.some(({ kind }) => kind === "move");
  /** @type {(tone: "good" | "warn" | "info", text: string, title?: string) => HTMLElement} */
  const badge = (tone, text, title) =>
    el("span", { class: `badge ${tone}`, title }, icon(tone), text);
  const quality = proven
    ? badge(
        "good",
        "Proven best",
        "No plan within the limits comes closer, or as close in fewer moves",
      )
    : badge("info", "Best found", "The search did not prove that there is none better");
  const body = [
    el(
      "div",
      { class: "row" },
      met ? badge("good", "Goal met") : badge("warn", "Goal not met"),
      goal.goal !== "by-hand" && quality,
      moves && (down ? badge("warn", `${down} with downtime`) : badge("good", "No downtime")),
    ),
    met && !steps.length && banner("good", "The cluster is already as this goal wants it."),
    !met &&
      el(
        "section",
        {},
        el("h3", {}, "What blocks it"),
        notes(blockers.map((message) => ({ tone: "warn", message }))),
        steps.length > 0 && el("p", { class: "muted" }, "This plan is the nearest that was found."),
      ),
    warnings.length > 0 && notes(warnings.map((message) => ({ tone: "warn", message }))),
    goal.exclude.length > 0 && leftOut(goal.exclude),
  ];
  const footer = [
    action("edit", goal.goal === "by-hand" ? "Edit as a draft" : "Change the goal"),
    steps.length > 0 && action("run", "Run…", "primary"),
  ];
  return { body, footer };
}

/** @param {string[]} keys */
const leftOut = (keys) =>
  el(
    "section",
    {},
    el("h3", {}, "Left out"),
    keys.map((key) =>
      el(
        "div",
        { class: "row spread" },
        key,
        el(
          "button",
          {
            class: "link",
            "data-act": "take-in",
            "data-id": key,
            "aria-label": `Take back ${key}`,
          },
          "Take back",
        ),
      ),
    ),
  );

/**
 * @param {Plan} plan
 * @param {NonNullable<Plan["operation"]>} operation
 * @returns {View}
 */
function run(plan, { id, state, message, paused, stopping }) {
  const done = plan.steps.filter((step) => step.state === "succeeded").length;
  const record = el("a", { href: siteUrl(`operations/${id}`) }, "Its record in the history");
  if (isRunning(plan)) {
    const word = stopping ? "Stopping" : paused ? "Paused" : "Running";
    return {
      body: [
        el("div", { class: "row spread" }, el("span", { class: "badge info" }, word), record),
        el("progress", { value: done, max: plan.steps.length, "aria-label": "Steps done" }),
        el("p", { role: "status" }, message),
      ],
      footer: stopping
        ? []
        : [
            action("cancel", "Cancel the rest"),
            action("pause", paused ? "Resume" : "Pause", "primary"),
          ],
    };
  }
  const tone = state === "succeeded" ? "good" : state === "cancelled" ? "info" : "bad";
  return {
    body: [el("div", { role: "status" }, banner(tone, message)), record],
    footer: [
      plan.steps.some((step) => step.operation) && action("reverse", "Reverse…"),
      state === "succeeded"
        ? action("close", "Done", "primary")
        : action("again", "Plan again", "primary"),
    ],
  };
}
