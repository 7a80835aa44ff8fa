/** Text from a model or a repository must not become a link or an icon. */

const ZERO_WIDTH_SPACE = "\u200b";

/** For labels, titles and notifications, which expand `$(icon)` or `[words](command:…)`. */
export function inert(text: string): string {
  return text.replace(/\s+/g, " ").replace(/([$\]])\(/g, `$1${ZERO_WIDTH_SPACE}(`);
}

/** For a problem's peek, which does not wrap. A long line is broken between its sentences first. */
export function wrapped(text: string, width: number): string {
  const row = new RegExp(`.{1,${width}}(?: +|$)|.{${width}}`, "gu");
  return text
    .split("\n")
    .flatMap((line) => (line.length > width ? line.split(/(?<=\.) (?=[A-Z])/) : line))
    .map((line) => (line.match(row) ?? []).map((part) => part.trimEnd()).join("\n  "))
    .join("\n");
}

/** For tooltips and diagnostics, which show a plain string as it is. */
export function paragraphs(...parts: (string | null | undefined)[]): string {
  return parts.filter(Boolean).join("\n\n");
}
