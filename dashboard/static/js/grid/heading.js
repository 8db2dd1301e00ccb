import { el } from "../ui/dom.js";
import { count, fraction, percent, resourceName } from "../ui/format.js";
import { share, total } from "./load.js";
import { morph } from "./morph.js";

/** A group's name and totals. */
export class Heading {
  element = el("div", { class: "heading" });
  /** @type {import("./layout.js").Group} */
  group = { title: "", nodes: [] };

  /** @param {import("./scene.js").Scene} scene */
  paint({ view }) {
    const { title, nodes } = this.group;
    const resources = [...new Set(["cpu", "memory", view.size])];
    const sum = total(nodes, ["pods", ...resources]);
    morph(
      this.element,
      el("h2", {}, title),
      el("span", {}, `${count(nodes.length, "node")} · ${count(sum.requested.pods ?? 0, "pod")}`),
      resources.map((resource) => {
        const full = share(sum, resource);
        const amounts = fraction(
          resource,
          sum.requested[resource] ?? 0,
          sum.allocatable[resource] ?? 0,
        );
        return (
          full !== null &&
          el(
            "span",
            {},
            `${resourceName(resource)} `,
            el("b", {}, amounts),
            ` · ${percent(full)} of capacity`,
          )
        );
      }),
    );
  }
}
