"""The driver's side of JavaScript and TypeScript. What runs in Node is in `probes/node/calls`."""
