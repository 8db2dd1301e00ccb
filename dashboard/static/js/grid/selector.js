/** Label selectors in kubectl's syntax, so that a search stays live without asking the server. */

export class SelectorError extends Error {}

const NAME = "[A-Za-z0-9](?:[-\\w.]{0,61}[A-Za-z0-9])?";
const KEY = new RegExp(`^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?${NAME}$`);
const VALUE = new RegExp(`^(?:${NAME})?$`);
const INTEGER = /^\d+$/;
const LONGEST = 2000;

/** @typedef {{key: string, test: (value: string | undefined) => boolean}} Requirement */

/**
 * @param {string} text such as `app=web,tier notin (cache, db),!canary`
 * @throws {SelectorError}
 */
export function parseSelector(text) {
  if (text.length > LONGEST)
    throw new SelectorError(`A selector has at most ${LONGEST} characters.`);
  const terms = text.trim() ? text.split(/,(?![^()]*\))/) : [];
  const requirements = terms.map((term) => parseTerm(term.trim()));
  return {
    keys: requirements.map(({ key }) => key),
    /** @param {Readonly<Record<string, string>>} labels */
    matches: (labels) =>
      requirements.every(({ key, test }) =>
        test(Object.hasOwn(labels, key) ? labels[key] : undefined),
      ),
  };
}

/**
 * @param {string} term
 * @returns {Requirement}
 */
function parseTerm(term) {
  const [, not, key = "", rest = ""] = /^(!?)\s*([^\s=!<>(),]*)\s*(.*)$/s.exec(term) ?? [];
  const [, operator, operand = ""] = /^(==|=|!=|<|>|in\b|notin\b)\s*(.*)$/s.exec(rest) ?? [];
  const isSet = operator === "in" || operator === "notin";
  if (!key || (rest && (not || !operator)) || (isSet && !/^\(.*\)$/s.test(operand))) {
    throw new SelectorError("Write a selector as app=web, app!=web, tier in (a, b), app or !app.");
  }
  if (!KEY.test(key)) throw new SelectorError(`"${key}" is not a label key.`);
  if (!operator) return { key, test: (value) => (value === undefined) === Boolean(not) };

  if (operator === "<" || operator === ">") {
    if (!INTEGER.test(operand)) throw new SelectorError(`${operator} needs a whole number.`);
    const sign = operator === "<" ? -1 : 1;
    return {
      key,
      test: (value = "") => INTEGER.test(value) && sign * (Number(value) - Number(operand)) > 0,
    };
  }
  const values = (isSet ? operand.slice(1, -1).split(",") : [operand]).map((value) => value.trim());
  const wrong = values.find((value) => !VALUE.test(value));
  if (wrong !== undefined) throw new SelectorError(`"${wrong}" is not a label value.`);
  const wanted = operator !== "!=" && operator !== "notin";
  return { key, test: (value) => (value !== undefined && values.includes(value)) === wanted };
}
