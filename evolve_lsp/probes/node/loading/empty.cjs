"use strict";
// Stands for a stylesheet, an image or a font.

module.exports = {};
