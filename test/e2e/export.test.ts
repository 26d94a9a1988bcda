import { mkdirSync, readdirSync, readlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { policy, shop } from "./install/release.js";
import { eventually, httpGateway, httpRoute, launch, patchwarden, request, scratchDirectory } from "./stack/index.js";
import { startEnvoy, startStack, stopAll, succeeded, tlsSecret, tool, type ApiServer } from "./stack/index.js";

const host = "shop.example.com";
const certificate = tlsSecret("shop", "certificate", host);

/** The first export has no key to give Envoy, which counts that. */
const missingCertificate = ["sds.shop/certificate.update_rejected: 1"];

let api: ApiServer;
let folder: string;

const exportWith = (...policies: object[]) =>
  patchwarden(["render", ...policies.map(() => "-"), "--to-files", folder, "--envoy-gateway", tool("envoy-gateway")], {
    ...api,
    input: JSON.stringify(policies[0]),
  });
const header = (value: string) =>
  policy(
    "header",
    { op: "add", path: "/response_headers_to_add", value: [{ header: { key: "x-stage", value } }] },
    { type: "route.v3.RouteConfiguration" },
  );
const get = (path = "/") => request(`http://127.0.0.1:10080${path}`);
const onDisk = () => [readdirSync(folder), readlinkSync(join(folder, "current"))];
const rejected = async () =>
  (await request("http://127.0.0.1:19900/stats?filter=update_(rejected|failure)")).body.match(/^.*: [1-9]\d*$/gm);

beforeAll(async () => {
  const stack = await startStack();
  api = stack.api;
  folder = join(scratchDirectory("export"), "edge");
  const gateway = httpGateway("shop", "edge");
  const tls = { certificateRefs: [{ name: "certificate" }] };
  gateway.spec.listeners.push({ name: "https", protocol: "HTTPS", port: 443, hostname: host, tls });
  await api.mustApply([shop(stack.backend), certificate]);
  await api.mustApply(gateway);
  const proxy = await startEnvoy(api, "shop/edge");
  await eventually(async () => (await request(proxy.url())).status === 200);
});
afterAll(stopAll);

let firstExport: { stderr: string };

test("a plain Envoy serves traffic from the exported files", async () => {
  firstExport = succeeded(await exportWith());
  // Envoy Gateway has the usual admin port here.
  const admin = JSON.stringify({ admin: { address: { socket_address: { port_value: 19_900 } } } });
  const flags = ["-c", join(folder, "bootstrap.json"), "--config-yaml", admin, "--concurrency", "1"];
  const envoy = launch("a plain Envoy", [tool("envoy"), ...flags, "--disable-hot-restart"]);
  await envoy.until(async () => expect(JSON.parse((await get("/cart")).body).path).toBe("/cart"), 60_000);
  expect(await rejected()).toEqual(missingCertificate);
});

test("it serves TLS once the operator supplies the files that the export names", async () => {
  for (const [file, name] of firstExport.stderr.matchAll(/\/\S+\/(tls\.(?:crt|key))/g)) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, certificate.stringData[name]);
  }
  expect(succeeded(await exportWith()).stderr).not.toContain("supply");
  const options = { servername: host, headers: { host }, ca: certificate.stringData["tls.crt"] };
  await eventually(async () => expect((await request("https://127.0.0.1:10443/", options)).status).toBe(200));
});

test("it takes a good swap under traffic, with no failed request", async () => {
  const statuses = new Set<number>();
  let swapping = true;
  const traffic = eventually(
    async () => (
      statuses.add(
        await get().then(
          ({ status }) => status,
          () => 0,
        ),
      ),
      !swapping
    ),
    { interval: 5 },
  );
  await api.mustApply(httpRoute("shop", "more", { gateway: "edge", service: "web", prefix: "/more" }));
  succeeded(await exportWith(header("staged")));
  await eventually(async () => expect((await get()).headers["x-stage"]).toBe("staged"));
  swapping = false;
  await traffic;
  expect(statuses).toEqual(new Set([200]));
  expect(await rejected()).toEqual(missingCertificate);
});

test("a bad swap is refused before it is written, whether the patch is submitted or stored", async () => {
  const [before, bad] = [onDisk(), header("%NO_SUCH_COMMAND%")];
  const refusal = { code: 1, stderr: expect.stringMatching(/^(?=.*NO_SUCH_COMMAND)(?=.*nothing was exported)/s) };
  expect(await exportWith(bad)).toMatchObject(refusal);
  await api.mustApply(bad);
  expect(await exportWith()).toMatchObject(refusal);
  expect(onDisk()).toEqual(before);
  expect((await get()).headers["x-stage"]).toBe("staged");
  expect(await rejected()).toEqual(missingCertificate);
});
