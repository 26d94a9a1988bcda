import { existsSync } from "node:fs";
import { Command, Option } from "commander";
import { localEnvoy } from "../../src/adapters/envoy/local.js";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { gatewayVersion, tool } from "../e2e/stack/tools.js";
import { judge, type Result } from "./judge.js";
import { whole } from "./options.js";
import { record } from "./record.js";
import { readRecording, writeRecording, type Recording } from "./recording.js";
import { details, disagreements, isUndenied, passes, summary } from "./report.js";
import { worlds } from "./worlds.js";

const options = new Command("differential")
  .description("Compares patchwarden with the real Envoy Gateway and Envoy on generated patches")
  .option("--seed <n>", "decides the patches", whole, 1)
  .option("--count <n>", "how many to generate", whole, 200)
  .addOption(
    new Option("--worlds <names...>", "what to patch").choices(Object.keys(worlds)).default(Object.keys(worlds)),
  )
  .option(
    "--recording <file>",
    "keeps the real outcomes; if the file exists, only patchwarden runs, on the cases in it",
  )
  .option("--show <numbers...>", "prints these cases in full", (text, earlier: number[] = []) => [
    ...earlier,
    whole(text),
  ])
  .option("--envoy [binary]", "lets patchwarden ask a real Envoy, by default that of the release")
  .option("--details", "prints in full each case that disagrees, or fails in Envoy and is not denied")
  .parse()
  .opts();

async function realOutcomes(): Promise<Recording> {
  if (options.recording && existsSync(options.recording)) return readRecording(options.recording);
  let done = 0;
  const progress = () => ++done % 100 === 0 && console.error(`recorded ${done} of ${options.count}`);
  const recording = await record(
    { release: loadRelease(gatewayVersion), seed: options.seed, progress },
    options.worlds,
    options.count,
  );
  if (options.recording) writeRecording(options.recording, recording);
  return recording;
}

const recording = await realOutcomes();
const envoy = options.envoy && (await localEnvoy(options.envoy === true ? tool("envoy") : options.envoy));
const results: Result[] = [];
for (const world of recording.worlds) {
  const cases = world.cases.filter(({ number }) => options.show?.includes(number) ?? true);
  results.push(...(await judge({ ...world, cases }, loadRelease(recording.release), envoy)));
}

const shown = results.filter(
  (result) => options.show || (options.details && (result.disagreements.length > 0 || isUndenied(result))),
);
const overview = options.show
  ? []
  : [...disagreements(results), `\n${recording.release}, seed ${recording.seed}\n`, summary(results)];
console.log([...shown.map(details), ...overview].join("\n"));
process.exitCode = passes(results) ? 0 : 1;
