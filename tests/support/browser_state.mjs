// Plays histories from standard input through the browser's real connection and store.
// Prints, for each step that ends with a heartbeat, what they hold beside a fresh store.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Connection } from "../../dashboard/static/js/feed/connection.js";
import { Store } from "../../dashboard/static/js/feed/store.js";

let socket;
globalThis.WebSocket = class {
  asked = 0;
  constructor() {
    socket = this;
  }
  send() {
    this.asked += 1;
  }
};

const keys = (pods) => [...pods].map((pod) => pod.key).sort();
const podState = (pod) => {
  const { node, status, requests, limits, labels, isStatic } = pod;
  return { node, status, requests, limits, labels, isStatic, workload: pod.workload.key };
};
const nodeState = (node) => ({ ...node, pods: keys(node.pods), hidden: node.hidden });
const each = (map, state) => Object.fromEntries([...map].map(([key, one]) => [key, state(one)]));
const stateOf = (store) => ({
  nodes: each(store.nodes, nodeState),
  pods: each(store.pods, podState),
  pending: keys(store.pending),
  workloads: each(store.workloads, (workload) => keys(workload.pods)),
  usageUnavailable: store.usageUnavailable,
});

/** A page that draws again only what it is told of. */
function follow(store) {
  const drawn = { nodes: {}, pods: {}, pending: [] };
  const redraw = (part, names, state) => {
    for (const name of names) {
      if (store[part].has(name)) drawn[part][name] = state(store[part].get(name));
      else delete drawn[part][name];
    }
  };
  store.subscribe((changes) => {
    if (changes.snapshot) {
      const { nodes, pods } = stateOf(store);
      Object.assign(drawn, { nodes, pods });
    }
    const before = Object.keys(drawn.nodes).sort();
    redraw("nodes", changes.nodes, nodeState);
    redraw("pods", changes.pods, podState);
    if (!changes.layout) assert.deepEqual(Object.keys(drawn.nodes).sort(), before);
    if (changes.pending) drawn.pending = keys(store.pending);
  });
  return drawn;
}

function play(steps) {
  const store = new Store();
  const drawn = follow(store);
  const connection = new Connection("ws://127.0.0.1/ws/v1/clusters/test", store);
  const checks = [];
  let answered = 0;
  for (const { frames, opening, fresh } of steps) {
    for (const data of frames) socket.onmessage({ data });
    if (socket.asked > answered && opening) {
      answered = socket.asked;
      for (const data of opening) socket.onmessage({ data });
    }
    if (!fresh) continue;
    const anew = new Store();
    anew.apply(JSON.parse(fresh));
    const { state } = connection.status;
    checks.push(JSON.stringify({ state, held: stateOf(store), fresh: stateOf(anew), drawn }));
  }
  return { checks: checks.map((check) => JSON.parse(check)), resyncs: socket.asked };
}

const results = JSON.parse(readFileSync(0, "utf8")).map(play);
// The connections' timers would keep the process alive.
process.stdout.write(JSON.stringify(results), () => process.exit(0));
