import { once } from "node:events";
import { createServer } from "node:net";
import { afterEach, expect, onTestFinished, test } from "vitest";
import { configOf, controllerWith, gateway, object, pathsIn, route, shop, targeting } from "../twin/objects.js";
import { isRunning, ownTwinPid } from "../twin/processes.js";
import { realTwin } from "../twin/real-twin.js";
import { eventually, stopAll } from "./stack/index.js";

afterEach(stopAll);

const site = () => [...shop(), route("shop/a", "/a")];
const pathsAfter = async (whatIf) => pathsIn(configOf((await whatIf({ after: route("shop/b", "/bb") })).after));

/** Accepts connections, and never answers. */
async function silentServer() {
  const sockets = [];
  const server = createServer((socket) => sockets.push(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => [server.close(), ...sockets.map((socket) => socket.destroy())]);
  return { sockets, host: `localhost:${server.address().port}` };
}

const onRoute = (kind: string, spec) => object(kind, "shop/p", { ...targeting("HTTPRoute", "a"), ...spec });

// Envoy Gateway drops the filter of a call that failed or a script that ran out of time, so its presence is the proof.
test.each([
  [
    "a hanging OIDC issuer",
    "envoy.filters.http.oauth2",
    (host) =>
      onRoute("SecurityPolicy", {
        oidc: { provider: { issuer: `https://${host}` }, clientID: "shop", clientSecret: { name: "oidc" } },
      }),
  ],
  [
    "a hanging Wasm URL",
    "envoy.filters.http.wasm",
    (host) =>
      onRoute("EnvoyExtensionPolicy", { wasm: [{ code: { type: "HTTP", http: { url: `http://${host}/a.wasm` } } }] }),
  ],
  [
    "a looping Lua script",
    "envoy.filters.http.lua",
    () =>
      onRoute("EnvoyExtensionPolicy", {
        lua: [{ type: "Inline", inline: "while true do end\nfunction envoy_on_request(handle) end" }],
      }),
  ],
])("%s keeps its filter, and holds up no other proposal", async (_, filter, policyFor) => {
  const { host, sockets } = await silentServer();
  const controller = controllerWith({ extensionApis: { enableEnvoyPatchPolicy: true, enableLua: true } });
  // Each field that has scripts run, in the releases that know it.
  const strict = object("EnvoyProxy", "shop/strict", { luaValidation: "Strict", lua: { validationType: "Strict" } });
  const parametersRef = { group: "gateway.envoyproxy.io", kind: "EnvoyProxy", name: "strict" };
  const objects = [...site(), strict, gateway("shop/edge", { infrastructure: { parametersRef } })];
  const { twin, whatIf } = await realTwin(objects, { controller: () => controller });
  const [{ after }, paths] = await Promise.all([whatIf({ after: policyFor(host) }), pathsAfter(whatIf)]);
  expect(JSON.stringify(configOf(after).all("Listener"))).toContain(filter);
  expect(paths).toEqual(["/bb", "/a"]);
  expect([sockets, twin.health()]).toMatchObject([[], { restarts: 0, failedRounds: 0 }]);
});

test("a twin that is killed is replaced, and the cached base serves meanwhile", async () => {
  const { twin, current, whatIf } = await realTwin(site());
  const base = await current();
  process.kill(ownTwinPid(), "SIGKILL");
  expect(await current()).toBe(base);
  await eventually(async () => expect(await pathsAfter(whatIf)).toEqual(["/bb", "/a"]));
  expect(twin.health().restarts).toBe(1);
});

test("a twin that hangs gives no answer by the deadline, and is replaced", async () => {
  const { current, whatIf } = await realTwin(site(), { roundTimeoutMs: 5000 });
  await current();
  const pid = ownTwinPid();
  process.kill(pid, "SIGSTOP");
  const { after } = await whatIf({ after: route("shop/c", "/c") }, "shop/edge", AbortSignal.timeout(200));
  expect(after).toEqual({ kind: "unknown", reason: "the twin did not answer in time" });
  await eventually(async () => expect(await pathsAfter(whatIf)).toEqual(["/bb", "/a"]));
  expect(isRunning(pid)).toBe(false);
});

test("closing leaves no process behind", async () => {
  const { stop } = await realTwin(site());
  const pid = ownTwinPid();
  await stop();
  await eventually(() => !isRunning(pid));
});
