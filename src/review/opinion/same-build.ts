import type { Simulated } from "../../checks/impact.js";
import { objectAt, stringAt } from "../../lib/json.js";
import { isNewerThanKnown } from "../../release/build.js";
import { reportedVersion } from "../../release/choose-build.js";
import { minorOf, printedBuild } from "../../release/version.js";

/**
 * Why the Envoy that printed `printed` cannot speak for the gateway's proxies, if it cannot. Stock builds of one minor
 * version count as one, as they do for the rules. Any other must be of the same commit.
 */
export function buildMismatch(printed: string, { simulation, live }: Simulated): string | undefined {
  const { build, bootstrap } = simulation;
  const { commit, version, labels, tls } = printedBuild(printed);
  const running = [build.version, ...live.proxies.flatMap(({ dump }) => reportedVersion(dump.bootstrap) ?? [])];
  const other = running.find((each) => each !== minorOf(version));
  if (other) return `it is version ${version}, and the gateway's proxies run ${other}`;

  const reported = objectAt(bootstrap, "node", "user_agent_build_version", "metadata");
  const isContrib = reported ? /contrib/.test(stringAt(reported, "build.label") ?? "") : build.unlisted === "contrib";
  // Of a newer Envoy it is not known which extensions are the stock ones.
  const isStock = isNewerThanKnown(build) || (build.extensions === build.stock.extensions && build.unlisted !== "any");
  const isSame =
    isContrib === labels.includes("contrib") &&
    (stringAt(reported, "ssl.version") ?? "BoringSSL") === tls &&
    (isStock || stringAt(reported, "revision.sha") === commit);
  return isSame ? undefined : "the gateway's proxies run another build of Envoy";
}
