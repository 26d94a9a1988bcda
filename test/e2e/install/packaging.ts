import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { projectRoot, run, scratchDirectory, succeeded } from "../stack/index.js";
import { badPolicy, goodPolicy } from "./release.js";

/**
 * Runs a shell command in `folder`. These tests have no network, so npm takes the locked packages from its cache, where
 * the checkout's own `npm ci` left them. The settings that a surrounding `npm run` exports are about the checkout.
 */
export async function shell(folder: string, command: string, ...args: string[]) {
  const inherited = Object.keys(process.env).filter((name) =>
    /^npm_(package|lifecycle|config_local_prefix)/.test(name),
  );
  const env = {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    PATH: process.env.PATH.split(":")
      .filter((entry) => !entry.includes("node_modules"))
      .join(":"),
    NODE_ENV: undefined,
    npm_config_offline: "true",
    npm_config_audit: "false",
  };
  return succeeded(await run(["env", "--chdir", folder, "sh", "-ec", command, "sh", ...args], { env }));
}

/** A folder with the shop's config dump, a policy that fits it and one that does not. */
export function exampleFolder() {
  const folder = scratchDirectory("example");
  copyFileSync(join(projectRoot, "test/fixtures/corpus/worlds/shop/config-dump.json"), join(folder, "dump.json"));
  writeFileSync(join(folder, "good.json"), JSON.stringify(goodPolicy("good")));
  writeFileSync(join(folder, "bad.json"), JSON.stringify(badPolicy("bad")));
  return folder;
}
