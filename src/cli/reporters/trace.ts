import { styleText } from "node:util";
import type { Trace } from "../../features/trace/index.js";
import type { Way } from "../../features/trace/way.js";
import { listed, oneLine } from "../../lib/text.js";
import { isHttp, urlOf, type Request } from "../../traffic/request/request.js";
import { backendsText } from "../../traffic/table/backends.js";
import { protectionText } from "../../traffic/table/text.js";

function outcomeLines(way: Way): [label: string, text: string][] {
  const { outcome, status, location, reason, upstreamPath, upstreamHost } = way;
  if (outcome === "answer") return [["Answer", `${status}${location ? ` to ${location}` : ""}: ${reason}`]];
  if (outcome !== "forward") return [[outcome === "closed" ? "Closed" : "Unknown", reason ?? ""]];
  const sent = `${upstreamPath ?? "a path that Envoy works out"}${upstreamHost ? `, with host ${upstreamHost}` : ""}`;
  return [
    ["Cluster", way.clusters.join(", ")],
    ["Backend", backendsText(way.backends)],
    ...(way.path === null ? [] : [["Sent as", sent] as [string, string]]),
  ];
}

function wayText(title: string, way: Way, request: Request): string {
  const { listener, filterChain, path, virtualHost, route, match, owner, ownerKind, protectionDetails } = way;
  const protections = protectionDetails.map((each) => `${protectionText(each)}${each.owner ? ` (${each.owner})` : ""}`);
  const rows: [label: string, texts: readonly (string | null)[]][] = [
    [
      "Listener",
      [listener && `${listener}${filterChain && filterChain !== listener ? `, filter chain ${filterChain}` : ""}`],
    ],
    ["Path", [path === request.path ? null : path && `normalised to ${path}`]],
    ["Host", [virtualHost]],
    ["Route", [match === null ? route : `${route ?? "one without a name"}, for ${match}`]],
    ["Owner", [owner && `${ownerKind} ${owner}`]],
    ["Filters", way.filters],
    [
      "Protected",
      protections.length === 0 && way.outcome === "forward" ? ["by nothing"] : protections.map((each) => `by ${each}`),
    ],
    ["Patches", way.patches.map(({ policy, place, resource }) => `${policy} ${place}, on ${resource}`)],
    ...outcomeLines(way).map(([label, text]): [string, string[]] => [label, [text]]),
    ["Unless", way.undecided],
  ];
  const lines = rows.flatMap(([label, texts]) =>
    texts
      .filter((text) => text !== null)
      .map((text, index) => `  ${(index === 0 ? label : "").padEnd(10)} ${oneLine(text)}\n`),
  );
  return `${title && `\n${styleText("bold", oneLine(`${title}:`))}\n`}${lines.join("")}`;
}

function text(trace: Trace, request: Request): string {
  const { gateway, before, draining, live, caveats } = trace;
  const hasOthers = draining.length + live.length > 0;
  const title = before ? "After the change" : hasOthers ? "New connections" : "";
  return [
    `${oneLine(`${isHttp(request) ? `${request.method} ` : ""}${urlOf(request)} on ${gateway}`)}\n`,
    before ? wayText("Before the change", before, request) : "",
    wayText(before && draining.length > 0 ? `${title}, on new connections` : title, trace, request),
    ...draining.map((way) => {
      const which =
        way.proxies.length > 0
          ? `the draining listener of ${listed(way.proxies, 3)}`
          : "the listener that the change drains";
      return wayText(`Old connections, to ${which}`, way, request);
    }),
    ...live.map((way) => wayText(`Now, on ${listed(way.proxies, 3)}, whose config differs`, way, request)),
    ...caveats.map((caveat) => `\nNote: ${oneLine(caveat)}.\n`),
  ].join("");
}

export const traceReports = { text, json: (trace: Trace): string => `${JSON.stringify(trace, null, 2)}\n` };
