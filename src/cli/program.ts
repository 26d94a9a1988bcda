import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { packageFile } from "../adapters/package.js";
import { messageOf } from "../lib/errors.js";
import { oneLine } from "../lib/text.js";
import { findBinaries } from "./binaries.js";
import { checkCommand } from "./commands/check.js";
import { completionCommand } from "./commands/completion.js";
import { diffCommand } from "./commands/diff.js";
import { explainCommand } from "./commands/explain.js";
import { fixCommand } from "./commands/fix.js";
import { historyCommand } from "./commands/history.js";
import { lsCommand } from "./commands/ls.js";
import { migrateCommand } from "./commands/migrate.js";
import { renderCommand } from "./commands/render.js";
import { rollbackCommand } from "./commands/rollback.js";
import { schemaCommand } from "./commands/schema.js";
import { serveCommand } from "./commands/serve.js";
import { snapshotCommand } from "./commands/snapshot.js";
import { statusCommand } from "./commands/status.js";
import { testCommand } from "./commands/test.js";
import { traceCommand } from "./commands/trace.js";
import { upgradeCommand } from "./commands/upgrade.js";
import { rootHelp, withHelp } from "./help.js";

const commands = [
  checkCommand,
  lsCommand,
  renderCommand,
  diffCommand,
  traceCommand,
  fixCommand,
  migrateCommand,
  upgradeCommand,
  testCommand,
  serveCommand,
  statusCommand,
  historyCommand,
  rollbackCommand,
  snapshotCommand,
  explainCommand,
  schemaCommand,
  completionCommand,
];

export function program(): Command {
  const { version, description } = JSON.parse(readFileSync(packageFile("package.json"), "utf8")) as Record<
    "version" | "description",
    string
  >;
  const root = new Command("patchwarden").description(description).version(version).exitOverride();
  for (const command of commands) root.addCommand(withHelp(command()).exitOverride());
  return root.addHelpText("after", rootHelp).hook("preAction", (_root, command) => findBinaries(command));
}

/** Sets the exit code to 2 when the command could not run; 1 is kept for a denial. */
export async function run(args: readonly string[]): Promise<void> {
  try {
    await program().parseAsync(args, { from: "user" });
  } catch (error) {
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
    const message = messageOf(error);
    if (!(error instanceof CommanderError))
      process.stderr.write(`patchwarden: ${message.split("\n").map(oneLine).join("\n")}\n`);
  }
}
