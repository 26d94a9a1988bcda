import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { issuer, jwks } from "../differential/requests/credentials.js";
import { object, route, shop, targeting } from "../twin/objects.js";
import { patchwarden, scratchDirectory, stopAll, tool } from "./stack/index.js";

afterAll(stopAll);

function saved(...items) {
  const path = join(scratchDirectory("traffic"), "objects.yaml");
  writeFileSync(path, items.map((item) => JSON.stringify(item)).join("\n---\n"));
  return path;
}

const login = (audience: string) =>
  object("SecurityPolicy", "shop/login", {
    ...targeting("Gateway", "edge"),
    jwt: { providers: [{ name: "idp", issuer, audiences: [audience], localJWKS: { type: "Inline", inline: jwks } }] },
  });
const cors = object("SecurityPolicy", "shop/cors", {
  ...targeting("HTTPRoute", "admin"),
  cors: { allowOrigins: ["*"] },
});
const stored = [...shop(), route("shop/web"), route("shop/admin", "/admin"), login("store")];

async function run(command: string[], change) {
  const sources = ["--envoy-gateway", tool("envoy-gateway"), "--resources", saved(...stored)];
  return JSON.parse((await patchwarden([...command, saved(change), ...sources, "-o", "json"])).stdout);
}

const warnings = ({ results }) => results[0].findings.map(({ code, message }) => `${code} ${message}`).join("\n");

test("a policy with only CORS takes the Gateway's authentication off its route", async () => {
  const diff = await run(["diff"], cors);
  expect(warnings(diff)).toMatch(/PW410.*JWT authentication of SecurityPolicy shop\/login off \*\/admin/);
  expect(diff.effects.map(({ text, count }) => [text, count])).toEqual([
    ["lose JWT authentication", 1],
    ["now pass the cors filter", 1],
  ]);
  expect(await run(["trace", "http://shop.example.com/admin"], cors)).toMatchObject({
    owner: "shop/admin",
    protections: [],
    backends: [{ name: "Service shop/web:80" }],
    before: { protectionDetails: [{ kind: "jwt", owner: "SecurityPolicy shop/login" }] },
  });
});

test("after an edit of a JWT provider, open connections get 403", async () => {
  const said = warnings(await run(["check"], login("mobile")));
  expect(said).toMatch(/PW503.*403/);
  expect(said).not.toContain("PW410");
});
