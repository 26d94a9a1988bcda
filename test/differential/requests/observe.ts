import type { Sandbox } from "../../../src/adapters/envoy/sandbox.js";
import { withPasswords } from "../../../src/features/requests/passwords.js";
import { serve } from "../../../src/features/requests/served.js";
import type { Request } from "../../../src/traffic/request/request.js";
import type { Schema } from "../../../src/xds/schema.js";
import type { Snapshot } from "../../../src/xds/snapshot.js";
import { issuer } from "./credentials.js";
import { fixedObjects } from "./objects.js";

const telling = Object.entries({
  "x-route": "%ROUTE_NAME%",
  "x-cluster": "%UPSTREAM_CLUSTER_RAW%",
  "x-details": "%RESPONSE_CODE_DETAILS%",
}).map(([key, value]) => ({ header: { key, value } }));

/** Has each answer say what Envoy did. No match or filter changes. */
const told = (config: Snapshot) =>
  config
    .all("RouteConfiguration")
    .reduce((all, table) => all.add("RouteConfiguration", { ...table, response_headers_to_add: telling }), config);

/** The auth service denies, or breaks down, when a header asks it to. */
const answerTo = ({ isRouted }, { headers }) => ({
  status: isRouted ? 200 : ({ deny: 403, break: 500 }[headers["x-auth"]] ?? 200),
});

/** Sends requests to a new Envoy, served as `patchwarden test` serves it. */
export async function client(sandbox: Sandbox, config: Snapshot, schema: Schema) {
  const secrets = fixedObjects.filter(({ kind }) => kind === "Secret");
  const named = { clientCertificate: "client" };
  const subject = { config: withPasswords(told(config), secrets), schema };
  const envoy = await serve(sandbox, subject, { clients: [named], answerTo });

  /** `changes` replace headers, or with undefined remove them. Undefined if the connection is closed. */
  async function send(request: Request, changes = {}, identity: object = named) {
    const headers = [...request.headers.filter(([name]) => !(name in changes)), ...Object.entries<string>(changes)];
    const seen = await envoy.send({
      request: { ...request, headers: headers.filter(([, value]) => value) },
      ...identity,
    });
    if (seen.kind === "unknown") throw new Error(seen.reason);
    if (seen.kind !== "answered") return undefined;
    const { backend, path, headers: arrived } = seen.arrival ?? {};
    return {
      ...seen.headers,
      status: String(seen.status),
      "x-service": backend,
      "x-path": path,
      "x-host": arrived?.host,
    };
  }

  /** Each protection shows by refusing the request once that lacks what it alone asks for. */
  async function protections(request: Request, isTerminated: boolean) {
    const refusal = async (changes) => {
      const answer = await send(request, changes);
      // Envoy adds the table's headers only where there is a route, so the status has to tell too.
      return answer?.["x-service"]
        ? ""
        : `${answer?.["grpc-status"] ?? ""}:${answer?.status} ${answer?.location ?? ""} ${answer?.["x-details"]}`;
    };
    const usual = await refusal({});
    const refuses = async (changes, pattern = /./) => {
      const found = await refusal(changes);
      return found !== usual && pattern.test(found);
    };
    const found: string[] = [];
    if (isTerminated) found.push("tls");
    if (isTerminated && !(await send(request, {}, {}))) found.push("client-certificate");
    const oidc = await refuses({ "x-token": undefined }, new RegExp(`${issuer}/login`));
    if (oidc) found.push("oidc");
    if (await refuses({ "x-token": "a.b.c" }))
      found.push(oidc || (await refuses({ "x-token": undefined })) ? "jwt" : "jwt optional");
    if (await refuses({ authorization: undefined })) found.push("basic-auth");
    if (await refuses({ "x-api-key": undefined })) found.push("api-key");
    if (await refuses({ "x-auth": "deny" }))
      found.push((await refuses({ "x-auth": "break" })) ? "ext-auth" : "ext-auth fails-open");
    if (await refuses({ "x-banned": "yes" })) found.push("rbac");
    if ((await refuses({ "x-flood": "yes" })) || (await refuses({ "x-flood": "yes" }))) found.push("local-rate-limit");
    if (await refuses({ "x-global": "yes" })) found.push("global-rate-limit");
    return found.sort();
  }

  return {
    async observe(request: Request) {
      const answer = await send(request);
      const isTerminated = request.scheme === "https" && answer?.["x-service"] !== "Service shop/secure:80";
      return { answer, protections: answer ? await protections(request, isTerminated) : [] };
    },
    close: () => envoy.stop(),
  };
}
