import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import supertest from "supertest";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { file, patchwarden } from "../support/cli.js";
import { corpus } from "../support/corpus.js";
import { admissionReview, policy } from "./harness.js";

const main = fileURLToPath(new URL("../../src/cli/main.ts", import.meta.url));
const sources = ["--base", corpus("worlds/shop/config-dump.json"), "--resources", corpus("worlds/shop/stored.yaml")];
const certs = mkdtempSync(join(tmpdir(), "patchwarden-"));
const lines = [];
let server;
let port: number;

const client = () => supertest.agent(`https://127.0.0.1:${port}`).ca(readFileSync(join(certs, "ca.crt")));

const patching = (operations, namespace = "shop") =>
  policy(namespace, {
    type: "JSONPatch",
    targetRef: { group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" },
    jsonPatches: operations.map((operation) => ({
      type: "type.googleapis.com/envoy.config.listener.v3.Listener",
      name: "shop/edge/http",
      operation,
    })),
  });

const good = patching([{ op: "replace", path: "/per_connection_buffer_limit_bytes", value: 65_536 }]);
const metadata = (value) => ({ op: "add", path: "/metadata", value: { filter_metadata: { a: value } } });

/** `$DEEP` in the request becomes a nesting that JSON.stringify could not write. */
async function answer(request, path = "/validate") {
  const deep = `${'{"a":'.repeat(9000)}1${"}".repeat(9000)}`;
  const body = JSON.stringify(admissionReview(request)).replaceAll('"$DEEP"', deep);
  return (await client().post(`${path}?timeout=30s`).type("json").send(body).expect(200)).body.response;
}

beforeAll(async () => {
  // The cap turns input that takes too much memory into a failed test.
  const node = ["--import", "tsx", "--max-old-space-size=400"];
  server = spawn(process.execPath, [...node, main, "serve", "--port=0", "--cert-dir", certs, ...sources], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  createInterface(server.stdout).on("line", (line) => lines.push(JSON.parse(line)));
  port = await vi.waitFor(() => lines.find(({ msg }) => msg === "serving").port, 55_000);
});
afterAll(() => {
  server.kill("SIGKILL");
  rmSync(certs, { recursive: true });
});

test("a policy is judged on the files given, over TLS with certificates made for it", async () => {
  expect(await answer({ object: good })).toMatchObject({ uid: "7f0b", allowed: true });
  expect(await answer({ object: patching([{ op: "remove", path: "/filter_chains/0" }]) })).toMatchObject({
    allowed: false,
    status: { code: 403, message: expect.stringContaining("default_filter_chain") },
  });
  await client().get("/readyz").expect(200);
});

describe("hostile objects get a verdict", () => {
  const copy = (index) => ({
    op: "copy",
    from: "/metadata/filter_metadata/a",
    path: `/metadata/filter_metadata/a/${index}x`,
  });
  const doubling = (times: number) => [
    metadata({ seed: "x" }),
    ...Array.from({ length: times }, (_, index) => copy(index)),
  ];

  test.each([
    ["a doubling chain of copies", doubling(60)],
    ["deep nesting", [metadata("$DEEP")]],
    ["a __proto__ in a path", [{ op: "add", path: "/__proto__/allowed", value: true }]],
    ["a __proto__ in a value", [{ op: "add", path: "/address", value: JSON.parse('{"__proto__":{"pipe":{}}}') }]],
    ["a constructor in a path", [{ op: "add", path: "/constructor/prototype/allowed", value: true }]],
  ])("%s", async (_name, operations) => {
    const object = patching(operations);
    expect(await answer({ object })).toMatchObject({ allowed: false });
    const optedIn = {
      ...object,
      metadata: { ...object.metadata, annotations: { "patchwarden.dev/rewrite": "repair,pin" } },
    };
    expect((await answer({ object: optedIn }, "/mutate")).auditAnnotations.outcome).not.toBe("failed");
    expect(await answer({ object: good, dryRun: true })).toMatchObject({ allowed: true });
  });

  test("a policy that was stored too deep to review can be fixed", async () => {
    const request = { operation: "UPDATE", oldObject: patching([metadata("$DEEP")]), object: good };
    expect(await answer(request)).toMatchObject({ allowed: true });
  });

  test.each([null, 7, "x", { jsonPatches: [null, 7, { operation: [] }], targetRef: 7 }])(
    "the mutator, which runs before the CRD's schema is checked, takes the spec %j",
    async (spec) => {
      const annotations = { "patchwarden.dev/rewrite": "repair,pin" };
      const object = { ...good, spec, metadata: { ...good.metadata, annotations } };
      expect((await answer({ object }, "/mutate")).auditAnnotations.outcome).toBe("allowed");
    },
  );

  test("a flood of them holds up neither another namespace nor a probe", async () => {
    let left = 40;
    const flood = Array.from({ length: left }, () => answer({ object: patching(doubling(12)) }).then(() => left--));
    await Promise.race(flood);
    await Promise.all([answer({ object: patching([], "blog") }), client().get("/healthz").expect(200)]);
    expect(left).toBeGreaterThan(0);
    await Promise.all(flood);
  });
});

test.each([
  ["a port that is taken", () => ["--port", String(port)], /port \d+ is in use/],
  ["a port that cannot be", () => ["--port", "70000"], /from 0 to 65535/],
  ["a client CA that is no certificate", () => ["--client-ca", file("text")], /not a readable PEM certificate/],
  ["a client name with no CA", () => ["--client-name", "apiserver"], /needs --client-ca/],
])("%s stops it from starting", async (_name, flags, cause) => {
  const { status, stderr } = await patchwarden("serve", "--cert-dir", certs, ...sources, ...flags());
  expect([status, stderr]).toEqual([2, expect.stringMatching(cause)]);
});

test("SIGTERM ends it cleanly, and no review failed", async () => {
  server.kill("SIGTERM");
  expect(await once(server, "close")).toEqual([0, null]);
  expect(lines.at(-1).msg).toBe("shutting down");
  expect(lines.filter(({ level }) => level === "error")).toEqual([]);
});
