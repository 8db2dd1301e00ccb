/** The cluster's feed. The page runs this first, so that the snapshot comes while the rest loads. */

import { Connection } from "../feed/connection.js";
import { Store } from "../feed/store.js";
import { siteUrl } from "../ui/api.js";

export const cluster =
  document.querySelector('meta[name="cluster"]')?.getAttribute("content") ?? "";
export const store = new Store();
export const connection = new Connection(siteUrl(`ws/v1/clusters/${cluster}`), store);

// The cluster was known by a stand-in name until its kubeconfig could be read.
connection.onNotice("gone", () => location.assign(siteUrl("")));
