/** Whether the page can be trusted, and what it cannot do: loading, stale, forbidden, empty. */

import { clusterPath, explain, get } from "../ui/api.js";
import { byId, el, fill, prose } from "../ui/dom.js";
import { banner } from "../ui/notes.js";
import { morph } from "./morph.js";

/** @import { Connection } from "../feed/connection.js" */
/** @import { Scene } from "./scene.js" */

/** `podyard install` and a takeover happen outside the page, and no notice tells of them. */
const STATUS_EVERY_MS = 15_000;

/**
 * @param {Scene} scene
 * @param {Connection} connection
 */
export function watchHealth(scene, connection) {
  /** @type {Date | null} When the picture stopped being current, if that is known. */
  let staleSince = null;
  let wasLive = false;

  function paint() {
    const { state, cause, denied } = connection.status;
    const { store, search, view } = scene;
    const word = { connecting: "Connecting", live: "Live", stale: denied ? "No access" : "Stale" }[
      state
    ];
    morph(byId("connection"), el("span", { class: `connection ${state}` }, word));

    const stale = state === "stale" && store.loaded && !denied;
    const since = staleSince ? ` since ${moment(staleSince)}` : "";
    byId("stage").classList.toggle("stale", stale);
    morph(byId("stale"), stale && banner("warn", `Not current${since}. ${cause}`));

    /** @type {[string, string] | undefined} */
    let blank;
    if (denied)
      blank = [
        "You cannot see this cluster",
        cause || "Sign in again, or ask an admin for access.",
      ];
    else if (!store.loaded && cause) blank = ["The cluster cannot be shown yet", cause];
    else if (!store.loaded) blank = ["Loading the cluster…", ""];
    else if (!store.nodes.size)
      blank = ["This cluster has no nodes", "They will appear here as they join."];
    else if (view.only && search.active && !search.nodes.size) {
      blank = ["No node matches", "Change the search, or show the other nodes again."];
    }
    byId("blank").hidden = !blank;
    byId("main").classList.toggle("denied", denied);
    morph(
      byId("blank"),
      blank && [el("h2", {}, blank[0]), el("p", {}, prose(blank[1]))],
      denied && el("a", { class: "button", href: location.href }, "Reload"),
    );
  }

  let shown = "";
  async function askStatus() {
    await scene.drawn;
    if (connection.status.state !== "live" || document.hidden) return;
    // Where the request fails, the stale banner has more to say than its error would.
    const status = await get(clusterPath(scene.cluster, "status")).catch(
      (error) => void explain(error),
    );
    if (!status) return;
    const limit = [status.writes, status.moves].find(({ available }) => !available)?.message ?? "";
    if (limit !== shown) fill(byId("limits"), limit && banner("info", limit));
    shown = limit;
  }

  /** A page that opens on a stale cluster has not seen it go stale. */
  async function askSince() {
    const listed = await get("clusters").catch((error) => void explain(error));
    /** @type {{name: string, last_current: string | null}[]} */
    const items = listed?.items ?? [];
    const then = items.find(({ name }) => name === scene.cluster)?.last_current;
    if (!then || wasLive) return;
    staleSince = new Date(then);
    paint();
  }

  connection.onStatus(({ state }) => {
    if (state === "live") [wasLive, staleSince] = [true, null];
    else if (wasLive) staleSince ??= new Date();
    else if (state === "stale") askSince();
    paint();
    askStatus();
  });
  scene.subscribeSlowly(paint);
  setInterval(askStatus, STATUS_EVERY_MS);
}

/** @param {Date} time */
const moment = (time) =>
  time.toDateString() === new Date().toDateString()
    ? time.toLocaleTimeString()
    : time.toLocaleString();
