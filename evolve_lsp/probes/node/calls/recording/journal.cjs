"use strict";
// The file in which one module's calls are left for the driver.

// Taken now, before a test can replace them.
const { appendFileSync } = require("node:fs");
const { randomUUID } = require("node:crypto");
const path = require("node:path");

const now = process.hrtime.bigint;

class Journal {
  /** @param {string} folder */
  constructor(folder) {
    this.file = path.join(folder, `${now()}-${randomUUID()}`);
  }

  /**
   * @param {import("../values/table.cjs").Row[]} rows
   * @param {string | null} stranger What in it has no copy.
   * @param {unknown} history The class of its `this`, and the calls that made that.
   * @returns {void}
   */
  write(rows, stranger = null, history = null) {
    appendFileSync(this.file, `${JSON.stringify({ case: rows, stranger, history })}\n`);
  }
}

module.exports = { Journal };
