/** Preview and confirm: the one way in which a page asks for an operation. */

import { clusterPath, explain, Problem, post, request } from "./api.js";
import { openDialog } from "./dialog.js";
import { el, fill } from "./dom.js";
import { banner, notes } from "./notes.js";

/** @import { Child } from "./dom.js" */

/**
 * @typedef {{kind: string} & Record<string, unknown>} OperationRequest
 *
 * @typedef {object} Preview
 * @property {boolean} allowed
 * @property {string} summary
 * @property {{rule: string, message: string}[]} refusals
 * @property {{rule: string, level: "info" | "warning", message: string}[]} facts
 * @property {Record<string, any>} details
 *
 * @typedef {object} Step
 * @property {string} name
 * @property {string} title
 * @property {string | null} started
 * @property {string | null} finished
 * @property {string} message
 * @property {boolean} failed
 *
 * @typedef {object} Operation
 * @property {string} id
 * @property {string} kind
 * @property {"queued" | "running" | "succeeded" | "failed" | "rolled-back" | "cancelled"} state
 * @property {string} summary
 * @property {string} message
 * @property {string} actor
 * @property {string} reason
 * @property {string} namespace
 * @property {string} pod
 * @property {string} node
 * @property {string} source
 * @property {string} created
 * @property {string | null} finished
 * @property {boolean} cancellable
 * @property {string | null} parent
 * @property {Record<string, any>} request
 * @property {Record<string, any>} result
 * @property {Step[]} steps
 * @property {OperationRequest | null} reverse
 *
 * @typedef {object} Choice a checkbox that sets a boolean field of the request
 * @property {string} field
 * @property {string} label
 * @property {(preview: Preview) => boolean} offered
 * @property {boolean} [required] where it is offered, nothing is sent until it is ticked
 */

// crypto.randomUUID is missing on plain HTTP away from localhost.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** A preview's refusals and facts. @param {Pick<Preview, "refusals" | "facts">} preview */
export function remarks({ refusals, facts }) {
  const toned = facts.map(({ level, message }) => ({
    tone: /** @type {"warn" | "info"} */ (level === "warning" ? "warn" : "info"),
    message,
  }));
  return [
    ...refusals.map(({ message }) => banner("bad", message)),
    toned.length > 0 && notes(toned),
  ];
}

/**
 * Shows what an operation would do, takes a reason, and requests it.
 * @param {string} cluster
 * @param {OperationRequest} body
 * @param {object} options
 * @param {string} options.title
 * @param {string} [options.action] the main button's text
 * @param {boolean} [options.danger]
 * @param {boolean} [options.wide]
 * @param {(preview: Preview) => Child} [options.describe] shown in place of the summary
 * @param {Choice[]} [options.choices] changing one previews again
 * @param {{element: Element, value: () => object}} [options.more] fields that need no new preview
 * @param {(preview: Preview) => object} [options.agreed] preconditions that hold it to what was shown
 * @returns {Promise<Operation | null>} null if the user backed out
 */
export function confirmOperation(cluster, body, options) {
  const { action = "Apply", describe, choices = [], more, agreed, ...frame } = options;
  const wanted = { ...body };
  const findings = el("div", { class: "stack", "aria-live": "polite" });
  const reason = el("input", {
    name: "reason",
    maxlength: 500,
    autocomplete: "off",
    autofocus: true,
  });
  const boxes = choices.map((choice) => {
    const box = el("input", { type: "checkbox", checked: Boolean(body[choice.field]) });
    box.addEventListener("change", () => {
      wanted[choice.field] = box.checked;
      preview();
    });
    return { choice, box, row: el("label", { class: "check", hidden: true }, box, choice.label) };
  });
  let key = newKey();
  let latest = 0;
  let terms = {};

  const dialog = openDialog({
    ...frame,
    cluster,
    action,
    body: [
      findings,
      boxes.map(({ row }) => row),
      more?.element,
      el(
        "label",
        { class: "field" },
        el("span", {}, "Reason"),
        reason,
        el("small", {}, "Optional. Kept in the history under your name."),
      ),
    ],
    submit,
  });

  /** @returns {Promise<Operation>} */
  async function submit() {
    try {
      return await request("POST", clusterPath(cluster, "operations"), {
        body: { ...wanted, ...terms, ...more?.value(), reason: reason.value },
        headers: { "Idempotency-Key": key },
      });
    } catch (error) {
      // Only a refusal proves that nothing was accepted. After any other failure the same key
      // goes out again, so that a second click cannot act twice.
      if (error instanceof Problem && error.status >= 400 && error.status < 500) key = newKey();
      if (agreed && error instanceof Problem && error.status === 409) preview();
      throw error;
    }
  }

  async function preview() {
    const mine = ++latest;
    dialog.button.disabled = true;
    try {
      /** @type {Preview} */
      const answer = await post(clusterPath(cluster, "previews"), wanted);
      if (mine === latest) show(answer);
    } catch (error) {
      if (mine !== latest) return;
      const again = el(
        "button",
        { type: "button", class: "link", onclick: preview },
        "Check again",
      );
      fill(findings, banner("bad", explain(error)), again);
    }
  }

  /** @param {Preview} answer */
  function show(answer) {
    terms = agreed?.(answer) ?? {};
    fill(findings, describe ? describe(answer) : el("p", {}, answer.summary), remarks(answer));
    for (const { choice, box, row } of boxes) row.hidden = !(box.checked || choice.offered(answer));
    const unticked = boxes.some(
      ({ choice, box, row }) => choice.required && !row.hidden && !box.checked,
    );
    dialog.button.disabled = !answer.allowed || unticked;
  }

  fill(findings, el("p", { class: "muted" }, "Checking what would happen…"));
  preview();
  return dialog.closed;
}
