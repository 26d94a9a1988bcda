import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { packageFile } from "../adapters/package.js";
import { oneLine } from "../findings/finding.js";
import { messageOf } from "../lib/errors.js";

/** Each is loaded only when it is named, since loading is most of a short command's time. */
const commands = new Map<string, () => Promise<Command>>([
  ["check", async () => (await import("./commands/check.js")).checkCommand()],
  ["render", async () => (await import("./commands/render.js")).renderCommand()],
  ["diff", async () => (await import("./commands/diff.js")).diffCommand()],
  ["fix", async () => (await import("./commands/fix.js")).fixCommand()],
  ["migrate", async () => (await import("./commands/migrate.js")).migrateCommand()],
  ["test", async () => (await import("./commands/test.js")).testCommand()],
  ["serve", async () => (await import("./commands/serve.js")).serveCommand()],
  ["status", async () => (await import("./commands/status.js")).statusCommand()],
  ["history", async () => (await import("./commands/history.js")).historyCommand()],
  ["rollback", async () => (await import("./commands/rollback.js")).rollbackCommand()],
  ["snapshot", async () => (await import("./commands/snapshot.js")).snapshotCommand()],
]);

async function program(name = ""): Promise<Command> {
  const { version, description } = JSON.parse(readFileSync(packageFile("package.json"), "utf8")) as Record<
    "version" | "description",
    string
  >;
  const root = new Command("patchwarden").description(description).version(version).exitOverride();
  const named = commands.get(name);
  for (const load of named ? [named] : commands.values()) root.addCommand((await load()).exitOverride());
  return root;
}

/** Sets the exit code to 2 when the command could not run; 1 is kept for a denial. */
export async function run(args: readonly string[]): Promise<void> {
  try {
    await (await program(args[0])).parseAsync(args, { from: "user" });
  } catch (error) {
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
    const message = messageOf(error);
    if (!(error instanceof CommanderError))
      process.stderr.write(`patchwarden: ${message.split("\n").map(oneLine).join("\n")}\n`);
  }
}
