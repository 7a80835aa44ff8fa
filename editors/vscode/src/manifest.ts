/** The lists that package.json has to hold anyway, read from there so that each exists once. */

import manifest from "../package.json";

export const SECTION = "evolve";
export const EXTENSION_ID = `${manifest.publisher}.${manifest.name}`;

export const LANGUAGES = manifest.activationEvents.flatMap(
  (event) => /^onLanguage:(.+)/.exec(event)?.[1] ?? [],
);

/** A run's settings are those that can differ by folder. The rest are the extension's own. */
export const RUN_SETTINGS = manifest.contributes.configuration
  .flatMap((group) => Object.entries<{ scope: string } | undefined>(group.properties))
  .filter(([, setting]) => setting?.scope === "resource")
  .map(([key]) => key.slice(SECTION.length + 1));
