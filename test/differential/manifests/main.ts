import { Command } from "commander";
import { stopAll } from "../../e2e/stack/index.js";
import { whole } from "../options.js";
import { runManifests } from "./run.js";

const options = new Command("differential:manifests")
  .description("Compares the check of CRDs with a real API server, on Envoy Gateway's test inputs and edits of them")
  .option("--seed <n>", "decides the edits", whole, 1)
  .option("--count <n>", "how many edits", whole, 3000)
  .parse()
  .opts();

try {
  const { upstream, accepted, refused, byRule, unchecked, wrong } = await runManifests(options);
  for (const each of wrong) console.log(JSON.stringify(each));
  console.log(
    `Seed ${options.seed}: of ${upstream} upstream objects and ${options.count} edits, the API server accepts ${accepted} and ` +
      `refuses ${refused}, ${byRule} by CEL alone. ${unchecked} have a rule that was not checked, and ${wrong.length} verdicts differ.`,
  );
  process.exitCode = wrong.length === 0 ? 0 : 1;
} finally {
  await stopAll();
}
