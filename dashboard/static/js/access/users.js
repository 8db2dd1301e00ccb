/** The page on which an admin manages users. */

import { explain, post, request, siteUrl } from "../ui/api.js";
import { openDialog } from "../ui/dialog.js";
import { byId, el } from "../ui/dom.js";
import { toast } from "../ui/toast.js";
import * as parts from "./parts.js";

/**
 * @typedef {object} User
 * @property {number} id
 * @property {string} name
 * @property {boolean} active
 * @property {parts.Grant[]} grants
 * @property {keyof typeof WAYS} sign_in
 * @property {string | null} last_sign_in
 */

const WAYS = { oidc: "Single sign-on", password: "Password", link: "No password yet" };
const HEADS = ["Name", "Access", "Signs in with", "Last sign-in"];
const me = Number(byId("list").dataset.me);

const refresh = () => parts.showList("users", HEADS, row, "There are no users.");

/** @param {User} user */
function row(user) {
  const isLocal = user.sign_in !== "oidc";
  /** @type {(text: string, act: (user: User) => Promise<unknown>) => HTMLElement} */
  const button = (text, act) =>
    parts.rowButton(text, user.name, () =>
      act(user).then(refresh, (error) => toast("bad", explain(error))),
    );
  const history = siteUrl(`history?${new URLSearchParams({ actor: user.name })}`);
  return el(
    "tr",
    { class: !user.active && "ended" },
    el(
      "th",
      { scope: "row" },
      el("a", { href: history, title: "What they have done" }, user.name),
      " ",
      user.id === me && el("span", { class: "badge" }, "you"),
      !user.active && el("span", { class: "badge" }, "disabled"),
    ),
    el("td", {}, parts.showGrants(user.grants)),
    el("td", {}, WAYS[user.sign_in]),
    el("td", {}, parts.showPast(user.last_sign_in)),
    el(
      "td",
      { class: "actions" },
      user.id !== me && [
        isLocal && button("Change access", change),
        isLocal && user.active && button("Sign-in link", showLink),
        user.active ? button("Disable", disable) : button("Enable", enable),
        button("Delete", remove),
      ],
    ),
  );
}

async function add() {
  const name = parts.nameInput();
  const grants = parts.grantsEditor();
  const user = await openDialog({
    title: "Add a user",
    body: [parts.field("Name", name), grants.element],
    action: "Add user",
    submit: () => post("users", { name: name.value, grants: grants.read() }),
  }).closed;
  if (!user) return;
  await refresh();
  await showLink(user).catch((error) => toast("bad", explain(error)));
}

/** @param {User} user */
async function showLink(user) {
  const { url } = await post(`users/${user.id}/link`);
  parts.showSecret(
    `Sign-in link for ${user.name}`,
    url,
    "It works once, within 24 hours, and lets them set a password. Send it to them alone, and " +
      "where no preview will open it first.",
  );
}

/**
 * @param {User} user
 * @param {object} body
 */
const patch = (user, body) => request("PATCH", `users/${user.id}`, { body });

/** @param {User} user */
function change(user) {
  const grants = parts.grantsEditor(user.grants);
  return openDialog({
    title: `Change the access of ${user.name}`,
    body: grants.element,
    action: "Save",
    submit: () => patch(user, { grants: grants.read() }),
  }).closed;
}

/** @param {User} user */
const enable = (user) => patch(user, { active: true });

/** @param {User} user */
const disable = (user) =>
  parts.confirmed(
    `Disable ${user.name}?`,
    "They are signed out everywhere, and operations that they have queued will not start. " +
      "Tokens that they made go on working until you revoke them.",
    "Disable",
    () => patch(user, { active: false }),
  );

/** @param {User} user */
const remove = (user) =>
  parts.confirmed(
    `Delete ${user.name}?`,
    user.sign_in === "oidc"
      ? "The account comes back when they next sign in. To keep them out, disable it instead."
      : "They are signed out everywhere. What they did stays in the history.",
    "Delete",
    () => request("DELETE", `users/${user.id}`),
  );

byId("add").addEventListener("click", add);
refresh();
