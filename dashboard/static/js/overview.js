// Keeps the table of clusters current, from the page that the server draws.

import { byId } from "./ui/dom.js";

const REFRESH_MS = 5000;

async function refresh() {
  const rows = byId("clusters");
  const page = await fetch(location.href).then(
    (response) => (response.ok ? response.text() : ""),
    () => "",
  );
  const fresh = new DOMParser().parseFromString(page, "text/html").getElementById("clusters");
  byId("out-of-date").hidden = fresh !== null;
  // Never from under somebody who is tabbing through the links.
  if (fresh && !fresh.isEqualNode(rows) && !rows.contains(document.activeElement)) {
    rows.replaceWith(fresh);
  }
  setTimeout(refresh, REFRESH_MS);
}

setTimeout(refresh, REFRESH_MS);
