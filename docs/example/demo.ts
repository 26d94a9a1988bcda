// Starts the webhook on the example's config, sends it two policies as an API server would, and stops it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { parse } from "yaml";

interface Response {
  readonly allowed: boolean;
  readonly status?: { readonly message: string };
  readonly warnings?: readonly string[];
}

async function portIn(log: Readable): Promise<number> {
  for await (const line of createInterface(log)) {
    const { msg, port } = JSON.parse(line) as { msg: string; port: number };
    if (msg === "serving") return port;
  }
  throw new Error("the webhook did not start");
}

async function validate(file: string, port: number): Promise<Response> {
  const object: unknown = parse(readFileSync(file, "utf8"));
  const review = {
    apiVersion: "admission.k8s.io/v1",
    kind: "AdmissionReview",
    request: { uid: file, operation: "CREATE", object },
  };
  const options = { method: "POST", ca: readFileSync("certs/ca.crt"), headers: { "content-type": "application/json" } };
  const sent = request(`https://127.0.0.1:${port}/validate`, { ...options, agent: false });
  const [answer] = (await once(sent.end(JSON.stringify(review)), "response")) as [IncomingMessage];
  return ((await json(answer)) as { response: Response }).response;
}

const serve = ["serve", "--port", "0", "--config-dump", "docs/example/config-dump.json"];
console.log(`$ patchwarden ${serve.join(" ")}`);
const webhook = spawn(process.execPath, ["dist/cli/main.js", ...serve], { stdio: ["ignore", "pipe", "inherit"] });
try {
  const port = await portIn(webhook.stdout);
  for (const file of ["docs/example/denied.yaml", "docs/example/admitted.yaml"]) {
    const { allowed, status, warnings = [] } = await validate(file, port);
    console.log(`\nPOST /validate with ${file}: ${allowed ? "admitted" : "denied"}`);
    if (status) console.log(status.message);
    for (const warning of warnings) console.log(`Warning: ${warning}`);
  }
} finally {
  webhook.kill();
}
