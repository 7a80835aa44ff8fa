"use strict";
// Preloaded into a command's processes. Lists the scripts that they run, by whichever loader.

const { openSync, writeSync } = require("node:fs");
const { fileURLToPath } = require("node:url");

/** @param {string} list @param {string} own The name of the target's package. @returns {void} */
function watch(list, own) {
  const descriptor = openSync(list, "a");
  const session = new (require("node:inspector").Session)();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params: { url } }) => {
    const file = url.startsWith("file:///") ? fileURLToPath(url) : url;
    const isInstalled = file.includes("/node_modules/") && !file.includes(`/node_modules/${own}/`);
    if (file.startsWith("/") && !isInstalled) writeSync(descriptor, `${file}\n`);
  });
  session.post("Debugger.enable");
  session.post("Debugger.setSkipAllPauses", { skip: true });
}

try {
  watch(process.env.EVOLVE_SCRIPTS ?? "", process.env.EVOLVE_PACKAGE ?? "");
} catch {
  // A Node without an inspector, or one that may not write: the command must still run.
}
