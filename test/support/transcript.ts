import { readFileSync } from "node:fs";

/** The commands in a page's `console` blocks, each with the output that the page shows for it. */
export const transcriptOf = (page: string) =>
  [...readFileSync(page, "utf8").matchAll(/```console\n([^]*?)```/g)].flatMap(([, block]) =>
    [...block.matchAll(/^\$ (.*)\n((?:(?!\$ ).*\n)*)/gm)].map(([, command, shown]) => ({ command, shown })),
  );
