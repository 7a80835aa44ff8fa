"use strict";
// The variables that a function closes over, which only the inspector can see.

const SLOT = "__evolveInspected";
/** @type {import("node:inspector").Session | undefined} */
let session;

/** Within one thread, the answer comes at once. @param {string} method @param {object} parameters @returns {any} */
function ask(method, parameters) {
  if (!session) {
    session = new (require("node:inspector").Session)();
    session.connect();
  }
  /** @type {any} */
  let answer;
  session.post(method, { ...parameters, objectGroup: SLOT }, (_, result) => (answer = result));
  if (!answer) throw new Error(`the inspector refuses ${method}`);
  return answer;
}

/** @param {string} objectId @returns {any} */
function propertiesOf(objectId) {
  return ask("Runtime.getProperties", { objectId, ownProperties: true });
}

/**
 * @param {Function} callback @param {Set<string>} words Those in its text.
 * @returns {Record<string, unknown>}
 */
function closedOver(callback, words) {
  /** @type {Record<string, unknown>} */
  const found = Object.create(null);
  Object.defineProperty(globalThis, SLOT, { value: [callback, found], configurable: true });
  try {
    const [inspected, store] = [0, 1].map(
      (at) => ask("Runtime.evaluate", { expression: `${SLOT}[${at}]` }).result.objectId,
    );
    /** @type {any[]} */
    const internals = propertiesOf(inspected).internalProperties ?? [];
    const scopes = internals.find(({ name }) => name === "[[Scopes]]");
    for (const scope of scopes ? propertiesOf(scopes.value.objectId).result : []) {
      if (!scope.value?.objectId || scope.value.description === "Global") continue;
      for (const { name, value } of propertiesOf(scope.value.objectId).result) {
        if (!words.has(name) || name in found || !value) continue;
        const { objectId, unserializableValue } = value;
        ask("Runtime.callFunctionOn", {
          objectId: store,
          functionDeclaration: "function (name, value) { this[name] = value; }",
          arguments: [{ value: name }, { objectId, unserializableValue, value: value.value }],
        });
      }
    }
    return found;
  } finally {
    Reflect.deleteProperty(globalThis, SLOT);
    ask("Runtime.releaseObjectGroup", {});
  }
}

module.exports = { closedOver };
