#!/usr/bin/env node
import { CommanderError } from "commander";
import { oneLine } from "../checks/finding.js";
import { hasCode } from "../files/disk.js";
import { program } from "./program.js";

// A reader such as `head` may close the pipe early.
process.stdout.on("error", (error) => {
  if (!hasCode(error, "EPIPE")) throw error;
});

try {
  await program().parseAsync();
} catch (error) {
  // Exit code 1 is kept for a denial.
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
  const message = error instanceof Error ? error.message : String(error);
  if (!(error instanceof CommanderError))
    process.stderr.write(`patchwarden: ${message.split("\n").map(oneLine).join("\n")}\n`);
}
