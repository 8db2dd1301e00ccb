// The browser's connection against a socket and a clock that the test controls.

import assert from "node:assert/strict";
import { afterEach, beforeEach, mock, test } from "node:test";
import { Connection } from "../../dashboard/static/js/feed/connection.js";
import { Store } from "../../dashboard/static/js/feed/store.js";

let sockets;
let connection;
let asked;
let clusters;

globalThis.WebSocket = class {
  constructor(url) {
    this.url = String(url);
    sockets.push(this);
  }
  close() {}
};
globalThis.fetch = async (url) => {
  asked = url;
  return clusters;
};

const receive = (frame) => sockets.at(-1).onmessage({ data: JSON.stringify(frame) });
const drop = (code = 1006, reason = "") => sockets.at(-1).onclose({ code, reason });
const settled = () => new Promise(setImmediate);

function open() {
  receive({ type: "snapshot", epoch: "a", seq: 1 });
  receive({ type: "heartbeat", epoch: "a", seq: 1, stale: null });
  assert.equal(connection.status.state, "live");
}

beforeEach(() => {
  mock.timers.enable({ apis: ["setTimeout"] });
  sockets = [];
  clusters = null;
  connection = new Connection("https://127.0.0.1/tools/ws/v1/clusters/prod", new Store());
});
afterEach(() => mock.timers.reset());

test("a closed socket is stale at once, and is dialled again until it is live", () => {
  assert.equal(sockets[0].url, "wss://127.0.0.1/tools/ws/v1/clusters/prod");
  open();
  for (let failures = 1; failures <= 10; failures++) {
    drop();
    assert.equal(connection.status.state, "stale");
    mock.timers.tick(3000);
    assert.equal(sockets.length, failures + 1);
  }
  open();
});

test("a silent socket is stale after 4 s, and replaced after 20", () => {
  open();
  mock.timers.tick(4000);
  assert.match(connection.status.cause, /not answering/);
  mock.timers.tick(16000);
  mock.timers.tick(3000);
  assert.equal(sockets.length, 2);
});

test("the watcher's cause is shown until a heartbeat has none", () => {
  open();
  receive({ type: "heartbeat", epoch: "a", seq: 1, stale: "The token expired." });
  assert.equal(connection.status.cause, "The token expired.");
  open();
});

test("a revoked viewer is told so, and does not dial again", () => {
  drop(4401, "You are signed out.");
  mock.timers.tick(60000);
  assert.deepEqual(connection.status, {
    state: "stale",
    cause: "You are signed out.",
    denied: true,
  });
  assert.equal(sockets.length, 1);
});

test("a session that ended while the socket was down is found out through the API", async () => {
  clusters = new Response("", { status: 401 });
  drop();
  mock.timers.tick(3000);
  drop();
  await settled();
  assert.equal(asked, "https://127.0.0.1/tools/api/v1/clusters");
  assert.equal(connection.status.denied, true);
});

test("a page on a stand-in name learns that the cluster now has another", async () => {
  clusters = { ok: true, json: async () => ({ items: [{ name: "staging" }] }) };
  const gone = mock.fn();
  connection.onNotice("gone", gone);
  receive({ type: "heartbeat", epoch: "", seq: 0, stale: "The watcher is not running." });
  await settled();
  assert.equal(gone.mock.callCount(), 1);
});
