import { Command, Option } from "commander";
import colors from "picocolors";
import { InputError } from "../../adapters/files/text.js";
import type { SourceFlags } from "../../app/flags.js";
import { openSources } from "../../app/sources.js";
import { reviewSubmissions } from "../../app/submissions.js";
import { readSuites, type Case, type Suite } from "../../app/test-suites.js";
import { explain, type Finding } from "../../findings/finding.js";
import { guardrailsIn } from "../../guardrails/guardrail.js";
import { counted, oneLine, quoted } from "../../lib/text.js";
import { gradeAll } from "../../review/grade.js";
import { faultFacts } from "../../review/guardrail-review.js";
import type { World } from "../../review/ports.js";
import { withReviewOptions } from "../options/sources.js";
import { junit, type TestCase } from "../reporters/ci-formats.js";

function text(cases: readonly TestCase[]): string {
  const failed = cases.filter(({ failures }) => failures.length > 0).length;
  const lines = cases.flatMap(({ name, file, line, failures, output }) =>
    failures.length === 0
      ? `${colors.green("pass")} ${oneLine(name)}`
      : [
          `${colors.red("FAIL")} ${oneLine(`${name} (${file}:${line})`)}`,
          ...[...failures, ...output].map((each) => `  ${oneLine(each)}`),
        ],
  );
  return `${lines.join("\n")}\n${counted(cases.length, "case")}, ${failed} failed\n`;
}

const formats = { text, junit: (cases: readonly TestCase[]) => junit("patchwarden test", cases) };

interface TestFlags extends SourceFlags {
  readonly output: keyof typeof formats;
}

export function testCommand(): Command {
  const command = new Command("test")
    .description("run a team's own guardrail cases; exits 0 passed, 1 failed, 2 could not run")
    .argument("<dir>", "a folder with *.test.yaml files, or one such file")
    .addOption(new Option("-o, --output <format>").choices(Object.keys(formats)).default("text"));
  return withReviewOptions(command).action(async (path: string, flags: TestFlags) => {
    const cases: TestCase[] = [];
    for (const suite of readSuites(path)) cases.push(...(await runSuite(suite, flags)));
    process.stdout.write(formats[flags.output](cases));
    process.exitCode = cases.every(({ failures }) => failures.length === 0) ? 0 : 1;
  });
}

/** A broken guardrail denies everything, which would pass every case that expects a denial. */
function refuseBroken({ objects, schema }: World, file: string): void {
  for (const guardrail of guardrailsIn(objects)) {
    const [fault] = gradeAll(faultFacts(guardrail, schema));
    if (fault) throw new InputError(`${file}: guardrail ${guardrail.name}: ${explain(fault)}`);
  }
}

async function runSuite({ file, sources: own, cases }: Suite, flags: SourceFlags): Promise<TestCase[]> {
  const both = (key: keyof typeof own): string[] => [...(flags[key] ?? []), ...(own[key] ?? [])];
  const files = {
    resources: both("resources"),
    base: both("base"),
    configDump: both("configDump"),
    stats: both("stats"),
  };
  const sources = await openSources({ ...flags, ...files }, { offline: true });
  try {
    refuseBroken(sources.world(), file);
    const done: TestCase[] = [];
    for (const each of cases) {
      const verdicts = (await reviewSubmissions(each.submissions, each.flags, sources.world())).map(
        ({ verdict }) => verdict,
      );
      const findings = verdicts.flatMap((verdict) => verdict.findings);
      done.push({
        name: each.name,
        file,
        line: each.line,
        failures: failuresOf(
          each,
          verdicts.every(({ allowed }) => allowed),
          findings,
        ),
        output: findings.map((finding) => `${finding.severity} ${explain(finding)}`),
      });
    }
    return done;
  } finally {
    await sources.close();
  }
}

function failuresOf(
  { admitted, codes, without, message }: Case,
  allowed: boolean,
  findings: readonly Finding[],
): string[] {
  const reported = new Set<string>(findings.map(({ code }) => code));
  const unverified = findings.find(
    (finding) => finding.category === "unverified" && finding.severity !== "info" && !codes.includes(finding.code),
  );
  return [
    ...(allowed === admitted
      ? []
      : [`expected ${admitted ? "admitted" : "denied"}, but it was ${allowed ? "admitted" : "denied"}`]),
    ...codes.filter((code) => !reported.has(code)).map((code) => `expected ${code}, which was not reported`),
    ...without.filter((code) => reported.has(code)).map((code) => `did not expect ${code}`),
    ...(!message || findings.some((finding) => explain(finding).includes(message))
      ? []
      : [`no message has ${quoted(message)}`]),
    ...(unverified
      ? [`it could not be verified; give the missing source, or list ${unverified.code} under codes`]
      : []),
  ];
}
