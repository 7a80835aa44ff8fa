"use strict";
// Notices that a program reads a data file from outside the project's copy.

const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { fileURLToPath } = require("node:url");
const { attempt } = require("../values/names.cjs");

const { realpathSync, statSync, writeFileSync } = fs;
const READERS = ["open", "openSync", "readFile", "readFileSync", "createReadStream"];

/** @param {ReadWatch} watch @returns {void} */
function watchReads({ mark, own_folders: own, not_data: pattern }) {
  const notData = new RegExp(pattern);
  let isMarked = false;
  /** @param {any} file @returns {void} */
  const look = (file) => {
    const path = realpathSync(file instanceof URL ? fileURLToPath(file) : String(file));
    if (own.some((each) => path.startsWith(`${each}/`)) || notData.test(path)) return;
    isMarked = statSync(path).isFile();
    if (isMarked) writeFileSync(mark, "");
  };
  for (const holder of /** @type {any[]} */ ([fs, fs.promises])) {
    for (const name of READERS.filter((each) => holder[each])) {
      holder[name] = new Proxy(holder[name], {
        apply: (read, self, args) => {
          if (!isMarked && typeof args[0] !== "number") attempt(() => look(args[0]));
          return Reflect.apply(read, self, args);
        },
      });
    }
  }
  syncBuiltinESMExports();
}

module.exports = { watchReads };
