import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { Command } from "commander";
import { localEnvoy } from "../../../src/adapters/envoy/local.js";
import { loadRelease } from "../../../src/adapters/files/releases.js";
import { gatewayVersion, tool } from "../../e2e/stack/tools.js";
import { whole } from "../options.js";
import { confirmed } from "./confirm.js";
import { judge } from "./judge.js";
import { recordGenerated } from "./record.js";
import type { Recording } from "./recording.js";
import { describe, isFalseDenial, isMiss, passes, summary } from "./report.js";
import { recordUpstream } from "./upstream.js";

const options = new Command("differential:objects")
  .description("Compares patchwarden with the real Envoy Gateway and Envoy on changes to ordinary objects")
  .option("--seed <n>", "decides the changes", whole, 1)
  .option("--count <n>", "how many to generate", whole, 200)
  .option("--upstream [step]", "takes Envoy Gateway's own test inputs instead: all, or every nth from the seed", whole)
  .option("--recording <file>", "keeps the real outcomes; if the file exists, its cases are judged again")
  .option("--envoy", "lets patchwarden ask the release's Envoy")
  .option("--show <names...>", "judges only these cases, and prints them in full")
  .parse()
  .opts();

// The Go programs then spend far less time on collecting garbage.
process.env.GOGC ??= "400";

const done = new Map<string, number>();
function progress(stage: string) {
  done.set(stage, (done.get(stage) ?? 0) + 1);
  if (done.get(stage)! % 50 === 0)
    console.error(`${Math.round(process.uptime())} s: ${stage} has had ${done.get(stage)}`);
}
const run = {
  release: loadRelease(gatewayVersion),
  progress,
  envoy: options.envoy && (await localEnvoy(tool("envoy"))),
};

async function realOutcomes(): Promise<Recording> {
  if (options.recording && existsSync(options.recording)) return JSON.parse(readFileSync(options.recording, "utf8"));
  const recording = await (options.upstream
    ? recordUpstream(run, { first: options.seed, step: Number(options.upstream) })
    : recordGenerated(run, options.seed, [...Array(options.count).keys()]));
  if (options.recording) writeFileSync(options.recording, JSON.stringify(recording));
  return recording;
}

const { release, source, scenarios } = await realOutcomes();
if (release !== gatewayVersion) throw new Error(`the recording is of ${release}: set PATCHWARDEN_RELEASE to that`);
const chosen = scenarios.map(({ stored, cases }) => ({
  stored,
  cases: cases.filter(({ name }) => options.show?.includes(name) ?? true),
}));
const first = await judge(chosen, run);
const seed = options.show ? undefined : /^seed (\d+)/.exec(source)?.[1];
const { results, note = "" } = seed ? await confirmed(first, run, Number(seed)) : { results: first };

const lines = options.show
  ? results.map(
      (result) => `${describe(result)}\n  ${JSON.stringify(result.change.after?.spec ?? result.change.after?.data)}`,
    )
  : [
      ...[isFalseDenial, isMiss].flatMap((is) => results.filter(is).map(describe)),
      `\n${release}, ${source}\n`,
      summary(results),
      note,
    ];
console.log(lines.join("\n"));
process.exitCode = passes(results) ? 0 : 1;
