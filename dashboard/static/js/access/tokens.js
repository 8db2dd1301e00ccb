/** The page on which an admin manages tokens. */

import { post, request, siteUrl } from "../ui/api.js";
import { openDialog } from "../ui/dialog.js";
import { byId, el } from "../ui/dom.js";
import * as parts from "./parts.js";

/**
 * @typedef {object} Token
 * @property {number} id
 * @property {string} name
 * @property {"active" | "expired" | "revoked"} state
 * @property {parts.Grant[]} grants
 * @property {string} created
 * @property {string} created_by
 * @property {string | null} expires
 * @property {string | null} last_used
 */

const HEADS = ["Name", "Access", "Made", "Last used", "Expires"];
const LIFETIMES = [7, 30, 90, 365];
const DAY_MS = 86_400_000;
const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

const refresh = () => parts.showList("tokens", HEADS, row, "There are no tokens yet.");

/** @param {Token} token */
function row(token) {
  const isActive = token.state === "active";
  const history = siteUrl(`history?${new URLSearchParams({ actor: `token:${token.name}` })}`);
  return el(
    "tr",
    { class: !isActive && "ended" },
    el(
      "th",
      { scope: "row" },
      el("a", { href: history, title: "What it has done" }, token.name),
      " ",
      !isActive && el("span", { class: "badge" }, token.state),
    ),
    el("td", {}, parts.showGrants(token.grants)),
    el(
      "td",
      {},
      parts.showPast(token.created),
      el("span", { class: "muted" }, ` by ${token.created_by}`),
    ),
    el("td", {}, parts.showPast(token.last_used)),
    el("td", {}, token.expires ? dates.format(new Date(token.expires)) : "Never"),
    el(
      "td",
      { class: "actions" },
      isActive && parts.rowButton("Revoke", token.name, () => revoke(token)),
    ),
  );
}

async function add() {
  const name = parts.nameInput();
  const grants = parts.grantsEditor();
  const lifetime = el(
    "select",
    {},
    LIFETIMES.map((days) =>
      el("option", { value: days, selected: days === 90 }, `In ${days} days`),
    ),
    el("option", { value: "" }, "Never"),
  );
  const expires = () =>
    lifetime.value ? new Date(Date.now() + Number(lifetime.value) * DAY_MS) : null;
  const token = await openDialog({
    title: "New token",
    body: [
      parts.field("Name", name, "The history shows this name for all that the token does."),
      parts.field("Expires", lifetime),
      grants.element,
    ],
    action: "Make token",
    submit: () => post("tokens", { name: name.value, grants: grants.read(), expires: expires() }),
  }).closed;
  if (!token) return;
  parts.showSecret(
    `The token ${token.name}`,
    token.secret,
    "Copy it now. Podyard keeps only a hash, and cannot show it again.",
  );
  await refresh();
}

/** @param {Token} token */
async function revoke(token) {
  await parts.confirmed(
    `Revoke ${token.name}?`,
    "It stops working at once, and operations that it has queued will not start.",
    "Revoke",
    () => request("DELETE", `tokens/${token.id}`),
  );
  await refresh();
}

byId("add").addEventListener("click", add);
refresh();
