import http from "node:http";
import https from "node:https";
import { authorityOf, type Request } from "../../../src/traffic/request/request.js";
import { clientCertificate, issuer } from "./credentials.js";

/** Node sends a list as one line for each value. */
function grouped(headers: Request["headers"]) {
  const all = {};
  for (const [name, value] of headers) all[name] = name in all ? [all[name], value].flat() : value;
  return all;
}

/** Sends requests to the Envoy on this machine, on connections that it keeps. */
export function client() {
  const secure = { keepAlive: true, rejectUnauthorized: false, ALPNProtocols: ["http/1.1"], maxCachedSessions: 0 };
  const agents = {
    plain: new http.Agent({ keepAlive: true }),
    named: new https.Agent({ ...secure, ...clientCertificate }),
    anonymous: new https.Agent(secure),
  };

  /** `changes` replace headers, or with undefined remove them. Undefined if the connection is closed. */
  function send(request: Request, changes = {}, agent = request.scheme === "https" ? agents.named : agents.plain) {
    const { scheme, hostname: servername, port, path, method } = request;
    const headers = JSON.parse(JSON.stringify({ host: authorityOf(request), ...grouped(request.headers), ...changes }));
    const options = {
      host: "127.0.0.1",
      port: port < 1024 ? port + 10_000 : port,
      servername,
      path,
      method,
      headers,
      agent,
    };
    return new Promise<Record<string, string> | undefined>((resolve) => {
      const sent = (scheme === "https" ? https : http).request({ ...options, timeout: 20_000 }, (response) =>
        response.resume().on("end", () => resolve({ ...response.headers, status: String(response.statusCode) })),
      );
      sent
        .on("timeout", () => sent.destroy())
        .on("error", () => resolve(undefined))
        .end();
    });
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
    if (isTerminated && !(await send(request, {}, agents.anonymous))) found.push("client-certificate");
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
      const isTerminated = request.scheme === "https" && answer?.["x-service"] !== "secure";
      return { answer, protections: answer ? await protections(request, isTerminated) : [] };
    },
    close: () => Object.values(agents).forEach((agent) => agent.destroy()),
  };
}
