import { localEnvoy } from "../../src/adapters/envoy/local.js";
import { bundledVersions, loadRelease } from "../../src/adapters/files/releases.js";
import { buildOf } from "../../src/release/choose-build.js";
import { metAtLoad } from "../../src/review/opinion/index.js";
import { questionOn } from "../../src/review/opinion/question.js";
import { Snapshot } from "../../src/xds/snapshot.js";
import { gatewayVersion, tool } from "../e2e/stack/tools.js";
import { isRefused } from "../envoy/cases/case.js";
import { casesFor } from "../envoy/cases/index.js";
import { faultsOf, normal } from "../envoy/judge.js";
import { bootstrap, clusters, typeOf } from "../envoy/world.js";

/*
 * Sends each rule case to validate mode as a review would. What a proxy takes must load there, or it would be denied.
 * What a proxy refuses must not load where that would overrule the rules.
 */

const { schema } = loadRelease(bundledVersions.at(-1));
const build = buildOf(loadRelease(gatewayVersion));
const envoy = await localEnvoy(tool("envoy"));
const config = Snapshot.of({ Cluster: clusters });
const cases = casesFor(build.version).filter(({ title }) => title.includes(process.argv[2] ?? ""));
let [asked, wrong] = [0, 0];

for (const one of cases) {
  const resource = normal(one.versions.at(-1), schema);
  const subject = { type: typeOf(resource), name: resource.name, resource };
  const question = questionOn([subject], config, { schema, build, bootstrap, unlisted: [] });
  const [sent] = question.sent;
  const faults = faultsOf(one.versions, { schema, build }).filter(({ code }) => code === one.code);
  const mayOverrule = ({ code, depth, path }) =>
    [...metAtLoad, "PW832", "PW860"].includes(code) && depth !== undefined && sent.settles(path);
  if (!sent || (isRefused(one) && !(faults.length > 0 && faults.every(mayOverrule)))) continue;
  const answer = await envoy.validate(question.bootstrap, new AbortController().signal);
  asked++;
  if (answer.kind !== "unavailable" && (answer.kind === "loads") !== isRefused(one)) continue;
  wrong++;
  console.log(`${one.title} (${one.code}): ${answer.kind} ${(answer.text ?? answer.reason ?? "").slice(0, 300)}`);
}

console.log(`Envoy ${build.version}: ${asked} of ${cases.length} rule cases asked, ${wrong} answered otherwise`);
process.exitCode = wrong === 0 ? 0 : 1;
