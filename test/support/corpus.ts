import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { pino } from "pino";
import { openSources } from "../../src/app/sources.js";

export const corpus = (path: string) => fileURLToPath(new URL(`../fixtures/corpus/${path}`, import.meta.url));

export const readCorpus = (path: string) => JSON.parse(readFileSync(corpus(path), "utf8"));

/** What a review knows, given these source flags. */
export const worldOf = async (flags) => (await openSources(flags, { log: pino({ enabled: false }) })).world();

/** A recorded world with no patches: its dump is both the live proxy and the base. */
export const recordedWorld = (name: string, dump = "config-dump.json") =>
  worldOf({
    base: [corpus(`worlds/${name}/${dump}`)],
    configDump: [corpus(`worlds/${name}/${dump}`)],
    resources: [corpus(`worlds/${name}/stored.yaml`)],
  });
