#!/usr/bin/env node
import { hasCode } from "../adapters/files/disk.js";
import { run } from "./program.js";

// A reader such as `head` may close the pipe early.
process.stdout.on("error", (error) => {
  if (!hasCode(error, "EPIPE")) throw error;
});

await run(process.argv.slice(2));
