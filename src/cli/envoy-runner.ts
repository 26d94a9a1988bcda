// What runs in the chart's Envoy pod: `install FOLDER` in the init container, then `serve BINARY` in Envoy's own image.
import { fileURLToPath } from "node:url";
import { installRunner } from "../adapters/envoy/pod/install.js";
import { runnerFor, runnerPort } from "../adapters/envoy/pod/runner.js";
import { runDirectly } from "../adapters/envoy/run.js";
import { realEnvoy } from "../adapters/envoy/validate.js";

const [command, path] = process.argv.slice(2);
if (command === "install" && path) installRunner(fileURLToPath(import.meta.url), path);
else if (command === "serve" && path) {
  runnerFor(realEnvoy(runDirectly(path))).listen(runnerPort, "127.0.0.1", () => console.log(`serving ${path}`));
  // Process 1 ignores a signal that it has no handler for.
  process.on("SIGTERM", () => process.exit());
} else throw new Error("the arguments are install FOLDER, or serve BINARY");
