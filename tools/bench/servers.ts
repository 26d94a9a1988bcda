import { join } from "node:path";
import { freePort, launch, projectRoot, request, selfSigned, startWebhook, tool } from "../../test/e2e/stack/index.js";
import { saved } from "./gateway.js";

async function startBaseline(
  name: string,
  path: string,
  command: (port: number, cert: string, key: string) => string[],
) {
  const [port, { cert, key }] = [await freePort(), selfSigned("localhost")];
  const program = launch(name, command(port, saved("tls.crt", cert), saved("tls.key", key)));
  const url = `https://127.0.0.1:${port}${path}`;
  await program.until(() => request(url, { ca: cert, servername: "localhost" }));
  return { url, ca: cert };
}

export const startFloor = () =>
  startBaseline("floor", "/validate", (port, cert, key) => [
    process.execPath,
    join(projectRoot, "tools/bench/floor.js"),
    String(port),
    cert,
    key,
  ]);

const textRule = `package system

denied if {
  some patch in input.request.object.spec.jsonPatches
  contains(patch.operation.path, "http_filters")
}

default allowed := false

allowed if not denied

main := {"apiVersion": input.apiVersion, "kind": input.kind, "response": {"uid": input.request.uid, "allowed": allowed}}
`;

export const startOpa = () =>
  startBaseline("opa", "/", (port, cert, key) => [
    tool("opa"),
    "run",
    "--server",
    "--skip-version-check",
    "--log-level=error",
    `--addr=127.0.0.1:${port}`,
    `--tls-cert-file=${cert}`,
    `--tls-private-key-file=${key}`,
    saved("rule.rego", textRule),
  ]);

export async function startPatchwarden(sources: string[], main?: string) {
  const webhook = await startWebhook(sources, { main });
  return { url: `${webhook.url}/validate`, ca: webhook.ca(), stop: webhook.stop };
}
