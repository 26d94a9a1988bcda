// npm's `prepare`: builds the command and the schemas that the package ships.
import { execSync } from "node:child_process";

const run = (command) => execSync(command, { stdio: "inherit" });

try {
  import.meta.resolve("esbuild");
} catch {
  // For `npm install --global GIT_URL`, which pre-commit runs, npm puts no dependency in the clone that it prepares.
  run("npm ci --global=false --include=dev --ignore-scripts --no-audit --no-fund");
}
run("npm run build");
run("node dist/cli/main.js schema --to-files schemas");
