import { styleText } from "node:util";
import { Command, Option } from "commander";
import { openSandbox, type Sandbox } from "../../adapters/envoy/sandbox.js";
import { InputError } from "../../adapters/files/text.js";
import type { SourceFlags } from "../../app/flags.js";
import { tell } from "../../app/notes.js";
import { openSources, type Sources } from "../../app/sources.js";
import { reviewSubmissions } from "../../app/submissions.js";
import { readSuites, type Case, type Suite } from "../../app/test-suites.js";
import { gatewaysAltered } from "../../features/diff/configs.js";
import { explain, type Finding } from "../../findings/finding.js";
import { guardrailsIn } from "../../guardrails/guardrail.js";
import { servicesFor } from "../../kube/assumed-services.js";
import { proxyImageOf } from "../../kube/proxy-settings.js";
import type { ObjectStore } from "../../kube/store.js";
import { deadline } from "../../lib/deadline.js";
import { objectsAt } from "../../lib/json.js";
import { counted, oneLine, quoted } from "../../lib/text.js";
import { buildOf } from "../../release/choose-build.js";
import { minorOf, printedBuild } from "../../release/version.js";
import { changesStoredBy } from "../../review/commit/index.js";
import { gradeAll } from "../../review/grade.js";
import { faultFacts } from "../../review/guardrail-review.js";
import type { World } from "../../review/ports.js";
import { withReviewOptions } from "../options/sources.js";
import { junit, type TestCase } from "../reporters/ci-formats.js";

function text(cases: readonly TestCase[]): string {
  const failed = cases.filter(({ failures }) => failures.length > 0).length;
  const lines = cases.flatMap(({ name, file, line, failures, output }) =>
    failures.length === 0
      ? `${styleText("green", "pass")} ${oneLine(name)}`
      : [
          `${styleText("red", "FAIL")} ${oneLine(`${name} (${file}:${line})`)}`,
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
    .description("run a team's own cases on verdicts and requests; exits 0 passed, 1 failed, 2 could not run")
    .argument("<dir>", "a folder with *.test.yaml files, or one such file")
    .addOption(new Option("-o, --output <format>").choices(Object.keys(formats)).default("text"));
  return withReviewOptions(command).action(async (path: string, flags: TestFlags) => {
    const cases: TestCase[] = [];
    const suites = readSuites(path);
    const sandbox = flags.envoy === undefined ? undefined : await openSandbox(flags.envoy);
    const wasFound = command.getOptionValueSource("envoyGateway") === "implied";
    for (const suite of suites) {
      // A twin that nobody asked for must not take the place of the config that a file names.
      const hasConfig = Boolean(suite.sources.base?.length || suite.sources.configDump?.length);
      const own = wasFound && hasConfig ? { ...flags, envoyGateway: undefined } : flags;
      cases.push(...(await runSuite(suite, own, sandbox)));
    }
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

/** Requests go through the Envoy that was given, and a pass there proves less for proxies of another version. */
async function noteOtherEnvoy(sources: Sources, file: string): Promise<void> {
  const { envoy, release, objects, controller } = sources.world();
  const identity = await envoy?.identify(deadline());
  if (identity?.kind !== "found") return;
  const own = minorOf(printedBuild(identity.build).version);
  const other = sources
    .gateways()
    .map((gateway) => buildOf(release, { image: proxyImageOf(gateway, objects, controller) }).version)
    .find((version) => version !== own);
  if (other) tell(`${file}: requests go through Envoy ${own}, and the proxies run ${other}`);
}

async function runSuite(
  { file, sources: own, cases }: Suite,
  flags: SourceFlags,
  sandbox?: Sandbox,
): Promise<TestCase[]> {
  const both = (key: keyof typeof own): string[] => [...(flags[key] ?? []), ...(own[key] ?? [])];
  const files = {
    resources: both("resources"),
    base: both("base"),
    configDump: both("configDump"),
    stats: both("stats"),
  };
  const done = new Map<Case, TestCase>();
  const run = async (each: Case, sources: Sources): Promise<void> =>
    void done.set(each, { name: each.name, file, line: each.line, ...(await runCase(each, sources, sandbox)) });
  const shared = await openSources({ ...flags, ...files }, { offline: true });
  try {
    refuseBroken(shared.world(), file);
    if (cases.some(({ probes }) => probes.length > 0)) await noteOtherEnvoy(shared, file);
    for (const each of cases) if (!shared.twin || !namesNewServices(each, shared.objects)) await run(each, shared);
  } finally {
    await shared.close();
  }
  for (const each of cases.filter((one) => !done.has(one))) {
    const commit = { submissions: each.submissions, notes: [] };
    const alone = await openSources({ ...flags, ...files }, { offline: true, commit, reportsNotes: true });
    for (const note of alone.notes) if (!shared.notes.includes(note)) tell(`${each.name}: ${note}`);
    await run(each, alone).finally(() => alone.close());
  }
  return cases.flatMap((each) => done.get(each) ?? []);
}

/** Such a case gets a world of its own, in which Services are assumed as `check` assumes them. */
const namesNewServices = ({ submissions }: Case, objects: ObjectStore): boolean =>
  servicesFor(submissions.map(({ object }) => object)).some(({ metadata, spec }) => {
    const stored = objectsAt(objects.get("Service", metadata.namespace, metadata.name), "spec", "ports");
    return objectsAt(spec, "ports").some(({ port }) => !stored.some((known) => known.port === port));
  });

async function runCase(
  each: Case,
  sources: Sources,
  sandbox?: Sandbox,
): Promise<Pick<TestCase, "failures" | "output">> {
  const world = { ...sources.world(), ...(each.now && { now: Date.parse(each.now) }) };
  const results = await reviewSubmissions(each.submissions, each.flags, world);
  const findings = results.flatMap(({ verdict }) => verdict.findings);
  const allowed = results.every(({ verdict }) => verdict.allowed);
  const changes = changesStoredBy(results);
  const gateways = [...sources.gateways(), ...gatewaysAltered(changes, world)];
  // Loaded late, since its certificate libraries would slow the start of every command.
  const { runProbes } = await import("../../features/requests/index.js");
  const { failures, log } = await runProbes(each.probes, { world, changes, gateways, sandbox });
  return {
    failures: [...failuresOf(each, allowed, findings), ...failures],
    output: [
      ...findings.map((finding) => `${finding.severity} ${explain(finding)}`),
      ...log.map((line) => `Envoy logged: ${line}`),
    ],
  };
}

function failuresOf(
  { verdict, codes, without, message }: Case,
  allowed: boolean,
  findings: readonly Finding[],
): string[] {
  const admitted = verdict !== "denied";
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
    ...(unverified && verdict
      ? [`it could not be verified; give the missing source, or list ${unverified.code} under codes`]
      : []),
  ];
}
