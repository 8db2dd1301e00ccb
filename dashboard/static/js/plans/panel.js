/** The plan panel beside the grid. `?plan=` in the URL says what it shows: new, draft or an id. */

import { morph } from "../grid/morph.js";
import { clusterPath, explain, get, post } from "../ui/api.js";
import { byId, el, fill } from "../ui/dom.js";
import { banner } from "../ui/notes.js";
import { toast } from "../ui/toast.js";
import { Draft } from "./draft.js";
import { draftView } from "./draft-view.js";
import { goalForm } from "./form.js";
import { Overlay } from "./overlay.js";
import { planView } from "./plan-view.js";
import { editsOf } from "./projection.js";
import { confirmRun } from "./run.js";
import { isRunning, podKey } from "./shapes.js";

/** @import { Store } from "../feed/store.js" */
/** @import { Grid } from "../grid/grid.js" */
/** @import { View } from "./plan-view.js" */
/** @import { Goal, Plan, Step } from "./shapes.js" */

const SOLVING_MS = 200;
const RUNNING_MS = 1000;

/** A drag on a preview would be judged against one cluster and shown on another. */
const NO_HANDS = {
  drop: () => {},
  sketch: null,
  judge: async () => ({
    uid: "",
    node: null,
    movable: false,
    reasons: [{ rule: "preview", message: "This is a preview. Close the plan to move pods." }],
    notes: [],
    summary: null,
    remedies: [],
    verdicts: new Map(),
    best: [],
  }),
};

export class PlanPanel {
  #scene;
  #live;
  #overlay;
  #draft;
  /** @type {Pick<Grid, "drop" | "judge" | "sketch">} */
  #draftHands;
  #element = byId("plan");
  /** "", "new", "draft" or a plan's id. */
  #showing = "";
  /** @type {Plan | null} */
  #plan = null;
  #error = "";
  #allSteps = false;
  /** @type {Goal | null} The latest goal that was sent, until its plan is shown or passed over. */
  #sent = null;
  #overlaid = "";
  #timer = 0;
  #asked = 0;

  /**
   * @param {Grid} grid
   * @param {Store} live
   */
  constructor(grid, live) {
    this.#scene = grid.scene;
    this.#live = live;
    this.#overlay = new Overlay(grid, live);
    this.#draft = new Draft(
      grid.scene,
      live,
      () => this.#showing === "draft" && this.#paintDraft(),
    );
    this.#draftHands = {
      judge: (pod) => this.#draft.judge(pod),
      sketch: (pod, target) => this.#draft.sketch(pod, target),
      drop: (pod, target, fit) => this.#draft.sketch(pod, target)(fit),
    };
    // On the way down, so that a card's own button edits the draft and not the cluster.
    addEventListener("click", (event) => this.#clicked(event), { capture: true });
    addEventListener("popstate", () => this.follow());
    for (const type of ["pointerover", "focusin", "pointerleave"]) {
      this.#element.addEventListener(type, ({ target }) => {
        const row = target instanceof Element ? target.closest("[data-step-pod]") : null;
        this.#overlay.arrows.light(row?.getAttribute("data-step-pod") ?? "");
      });
    }
  }

  /** Shows what the URL names. */
  follow() {
    const named = new URLSearchParams(location.search).get("plan") ?? "";
    if (named !== this.#showing) this.#show(named);
  }

  /**
   * @param {string} what
   * @param {Goal} [goal] what the form starts from
   */
  #open(what, goal) {
    if (this.#scene.view.show) this.#scene.choose({ show: "" });
    const url = new URL(location.href);
    if (what) url.searchParams.set("plan", what);
    else url.searchParams.delete("plan");
    history.pushState(null, "", url);
    this.#show(what, goal);
    (what ? this.#element : byId("plan-button")).focus({ preventScroll: true });
  }

  /**
   * @param {string} what
   * @param {Goal} [goal]
   */
  #show(what, goal = { goal: "balance" }) {
    clearTimeout(this.#timer);
    this.#asked += 1;
    this.#showing = what;
    this.#plan = this.#sent = null;
    this.#error = this.#overlaid = "";
    this.#allSteps = false;
    this.#element.hidden = !what;
    byId("plan-button").ariaExpanded = String(Boolean(what));
    fill(byId("plan-content"));
    if (what === "draft") return this.#paintDraft();
    this.#overlay.show(null);
    if (what === "new") {
      this.#title("Plan", "What should change?");
      const form = goalForm(this.#live, this.#scene.view, goal, (each) => this.#submit(each));
      fill(byId("plan-content"), form);
    } else if (what) this.#fetch();
  }

  /** @param {Goal} goal */
  async #submit(goal) {
    if (goal.goal === "by-hand") return void this.#open("draft");
    if (goal.nodes?.length === 0) return "Tick the nodes to drain.";
    const { target, alarm } = this.#scene.view;
    return this.#solve({ ...goal, target, alarm }).then(() => undefined, explain);
  }

  /** @param {Goal} goal */
  async #solve(goal) {
    const draft = this.#draft;
    const { revision } = draft;
    const fromDraft = this.#showing === "draft" || this.#showing === draft.contents.reviewed;
    const mine = { ...goal };
    this.#sent = mine;
    try {
      const { id } = await post(clusterPath(this.#scene.cluster, "plans"), goal);
      if (this.#sent !== mine || (fromDraft && draft.revision !== revision)) {
        // The user has gone on meanwhile. A refusal only means that it is solved already.
        return void post(`plans/${id}/cancel`).catch(() => {});
      }
      if (fromDraft) draft.note({ reviewed: id });
      this.#open(id);
    } finally {
      if (this.#sent === mine) this.#sent = null;
    }
  }

  async #fetch() {
    clearTimeout(this.#timer);
    const mine = ++this.#asked;
    const answer = await get(`plans/${encodeURIComponent(this.#showing)}`).catch((error) => ({
      failure: explain(error),
      lasting: error.status >= 400 && error.status < 429,
    }));
    if (mine !== this.#asked) return;
    this.#error = answer.failure ?? "";
    if (!answer.failure) this.#plan = answer;
    this.#paintPlan();
    const solving = answer.state === "planning";
    if (solving || (answer.failure ? !answer.lasting : isRunning(answer))) {
      this.#timer = setTimeout(() => this.#fetch(), solving ? SOLVING_MS : RUNNING_MS);
    }
  }

  #paintPlan() {
    const plan = this.#plan;
    const [goal = "Plan", size] = plan?.summary.split(": ") ?? [];
    this.#title(size ? `Plan: ${size}` : "Plan", goal);
    const view = plan ? planView(plan, this.#scene, this.#allSteps) : { body: [], footer: [] };
    this.#paint({ ...view, body: [this.#error && banner("bad", this.#error), ...view.body] });
    if (!plan) return;
    const previewed = !plan.operation && plan.steps.length > 0;
    const ahead = previewed || isRunning(plan) ? plan.steps.filter(isAhead) : [];
    const overlaid = `${previewed} ${ahead.map(({ number }) => number)}`;
    if (overlaid === this.#overlaid) return;
    this.#overlaid = overlaid;
    const arrows = ahead.map((step) => ({
      pod: podKey(step),
      source: step.source,
      target: step.node,
    }));
    const edits = editsOf(plan.steps);
    this.#overlay.show(
      previewed ? { arrows, edits: () => edits, title: "Preview.", hands: NO_HANDS } : { arrows },
    );
  }

  #paintDraft() {
    const draft = this.#draft;
    this.#title("Draft", "Changes by hand");
    this.#overlay.show({
      title: "Draft.",
      edits: () => draft.edits(),
      arrows: draft.contents.moves.map((move) => ({
        pod: podKey(move),
        source: this.#live.pods.get(podKey(move))?.node ?? "",
        target: move.target,
      })),
      hands: this.#draftHands,
    });
    this.#paint(draftView(draft, this.#scene, this.#live));
  }

  /** @param {View} view */
  #paint({ body, footer }) {
    morph(
      byId("plan-content"),
      el(
        "div",
        { class: "plan-body", tabindex: 0, role: "group", "aria-label": "Details" },
        ...body,
      ),
      footer.length > 0 && el("footer", {}, ...footer),
    );
  }

  /**
   * @param {string} kind
   * @param {string} title
   */
  #title(kind, title) {
    morph(byId("plan-kind"), kind);
    morph(byId("plan-title"), title);
  }

  /** @param {MouseEvent} event */
  #clicked(event) {
    const drafting = this.#showing === "draft";
    const controls = `[data-plan], [data-goal], #plan [data-act]${drafting ? ", [data-edit]" : ""}`;
    const control = event.target instanceof Element && event.target.closest(controls);
    if (!(control instanceof HTMLElement)) return;
    const { plan, goal, edit, act = "", id = "" } = control.dataset;
    if (edit) {
      event.stopPropagation();
      this.#draft.editSlots(edit);
    } else if (goal) this.#open("new", JSON.parse(goal));
    else if (plan !== "new" || !this.#showing) {
      if (plan) this.#open(plan);
      else this.#act(act, id).catch((error) => toast("bad", explain(error)));
    } else if (this.#scene.view.show) this.#scene.choose({ show: "" });
    else this.#open("");
  }

  /**
   * @param {string} act
   * @param {string} id what it is about, where there are several
   */
  async #act(act, id) {
    const draft = this.#draft;
    const { moves, slots, cordons, carry } = draft.contents;
    if (act === "close") this.#open("");
    else if (act === "review") await this.#solve(draft.goal());
    else if (act === "edit-slots") draft.editSlots();
    else if (act === "carry") draft.change({ carry: !carry });
    else if (act === "drop-move") draft.change({ moves: moves.filter((m) => podKey(m) !== id) });
    else if (act === "drop-slot") draft.change({ slots: slots.toSpliced(Number(id), 1) });
    else if (act === "drop-cordon") draft.change({ cordons: cordons.filter((c) => c.node !== id) });
    else if (act === "discard") {
      draft.clear();
      this.#open("");
    } else if (this.#plan) await this.#actOn(this.#plan, act, id);
  }

  /**
   * @param {Plan} plan
   * @param {string} act
   * @param {string} id
   */
  async #actOn(plan, act, id) {
    const { goal, operation } = plan;
    // A second "Leave out" can come before the answer to the first.
    /** @type {string[]} */
    const exclude = (this.#sent?.exclude ?? goal.exclude).filter(
      (/** @type {string} */ key) => key !== id,
    );
    switch (act) {
      case "again":
        return this.#solve(plan.remainder ?? goal);
      case "leave-out":
        return this.#solve({ ...goal, exclude: [...exclude, id] });
      case "take-in":
        return this.#solve({ ...goal, exclude });
      case "reverse":
        return this.#solve({ goal: "reverse", operation: operation?.id });
      case "edit":
        return this.#edit(plan);
      case "all-steps":
        this.#allSteps = true;
        return this.#paintPlan();
      case "run":
        this.#sent = null; // Or its plan would take this one's place, under the dialog.
        if (!(await confirmRun(this.#scene.cluster, plan))) break;
        if (plan.id === this.#draft.contents.reviewed) this.#draft.clear();
        break;
      case "stop-solving":
        await post(`plans/${plan.id}/cancel`);
        break;
      case "pause":
        await post(`operations/${operation?.id}/${operation?.paused ? "resume" : "pause"}`);
        break;
      case "cancel":
        await post(`operations/${operation?.id}/cancel`);
    }
    if (this.#showing === plan.id) await this.#fetch();
  }

  /** @param {Plan} plan */
  #edit({ goal }) {
    if (goal.goal !== "by-hand") return this.#open("new", goal);
    this.#draft.adopt(goal);
    this.#open("draft");
  }
}

/** @param {Step} step */
const isAhead = ({ kind, state }) => kind === "move" && state !== "succeeded";
