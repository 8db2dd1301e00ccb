import { el } from "../../ui/dom.js";
import { whole } from "../../ui/format.js";
import { icon } from "../../ui/icons.js";
import { concerns } from "../attention.js";
import { link, listing } from "./parts.js";

/** @import { Node, Pod } from "../../feed/model.js" */

/**
 * @param {import("./parts.js").Context} context
 * @returns {import("./parts.js").Panel}
 */
export function attentionPanel({ scene }) {
  function render() {
    const found = concerns(scene);
    if (!found.length)
      return [el("div", { class: "empty" }, icon("good"), "Nothing needs attention.")];
    return found.map(({ tone, title, items, detail }) =>
      el(
        "section",
        {},
        el(
          "h3",
          {},
          el("span", { class: `badge ${tone}` }, icon(tone), whole(items.length)),
          title,
        ),
        listing(
          /** @type {(Node | Pod)[]} */ (items),
          (item) => [
            link("key" in item ? `pod/${item.key}` : `node/${item.name}`, item.name),
            el("span", { class: "number" }, detail(item)),
          ],
          25,
        ),
      ),
    );
  }
  return { kind: "Cluster", title: "Needs attention", render };
}
