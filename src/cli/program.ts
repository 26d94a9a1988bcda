import { readFileSync } from "node:fs";
import { Command } from "commander";
import { checkCommand } from "./check.js";
import { renderCommand } from "./render.js";

const commands = [checkCommand, renderCommand];

/** Usage errors are thrown as CommanderError, so that the caller chooses the exit code. */
export function program(): Command {
  const { version, description } = JSON.parse(
    readFileSync(new URL("../../package.json", import.meta.url), "utf8"),
  ) as Record<"version" | "description", string>;
  const root = new Command("patchwarden").description(description).version(version).exitOverride();
  for (const create of commands) root.addCommand(create().exitOverride());
  return root;
}
