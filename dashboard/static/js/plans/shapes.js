/**
 * A plan as the API gives it. docs/plans.md describes the fields.
 *
 * @typedef {{goal: string} & Record<string, any>} Goal
 * @typedef {{node: string, resource: string, before: number | null, after: number | null}} SlotChange
 *
 * @typedef {object} Step
 * @property {number} number
 * @property {"move" | "cordon" | "uncordon" | "set-resource"} kind
 * @property {string} node
 * @property {SlotChange[]} slots
 * @property {string} namespace
 * @property {string} pod
 * @property {string} source
 * @property {string} strategy
 * @property {boolean} downtime
 * @property {string} why
 * @property {string[]} warnings
 * @property {boolean} detour
 * @property {string | null} operation
 * @property {string | null} state
 * @property {string} message
 *
 * @typedef {object} Plan
 * @property {string} id
 * @property {"planning" | "ready" | "failed" | "cancelled"} state
 * @property {string} summary
 * @property {string} message
 * @property {string} created
 * @property {Goal} goal
 * @property {Goal | null} remainder
 * @property {boolean} met
 * @property {boolean} proven
 * @property {string[]} blockers
 * @property {string[]} warnings
 * @property {Step[]} steps
 * @property {{node: string, capacity: number, before: number, after: number}[]} loads
 * @property {{id: string, state: string, message: string, paused: boolean, stopping: boolean} | null} operation
 */

/** @param {Plan} plan */
export const isRunning = ({ operation }) =>
  operation?.state === "queued" || operation?.state === "running";

/** @param {{namespace: string, pod: string}} move */
export const podKey = ({ namespace, pod }) => `${namespace}/${pod}`;
