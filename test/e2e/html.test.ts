import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { file, patchwarden } from "../support/cli.js";
import { corpus } from "../support/corpus.js";
import { add, hcm, onCluster, onListener, onRoutes, policy, storeCluster, stored } from "../support/policies.js";

let browser;

beforeAll(async () => {
  const executablePath =
    process.env.PATCHWARDEN_CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath });
});
afterAll(() => browser?.close());

/** The page that a command prints, opened as a file. It must load nothing else, and log no error. */
async function open(...args: string[]) {
  const { stdout, stderr, status } = await patchwarden(...args, "-o", "html");
  expect(status, stderr).not.toBe(2);
  const url = pathToFileURL(file(stdout, "page.html")).href;
  const page = await browser.newPage();
  const surprises = [];
  page.on("request", (request) => request.url() === url || surprises.push(request.url()));
  page.on("console", (message) => surprises.push(message.text()));
  page.on("pageerror", (error) => surprises.push(error.message));
  onTestFinished(async () => {
    await page.close();
    expect(surprises).toEqual([]);
  });
  await page.goto(url);
  return page;
}

const shop = ["--base", corpus("worlds/shop/config-dump.json"), "--resources", corpus("worlds/shop/stored.yaml")];
const shown = (page) => page.locator(".route:not([hidden])").allTextContents();
const route = (name: string, path: string) => ({ name, match: { path }, route: { cluster: storeCluster } });
const denyAll = {
  name: "closed",
  typed_config: { "@type": "type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC", rules: {} },
};

test("a diff marks what is added, rerouted, unprotected, patched and drained, and each mark is a filter", async () => {
  const guard = stored(onListener(add(`${hcm}/http_filters/0`, denyAll)), { name: "guard" });
  const change = policy([
    onRoutes(add("/virtual_hosts/0/routes/0", route("health", "/healthz"))),
    onRoutes({
      op: "replace",
      path: "/virtual_hosts/0/routes/1",
      value: { name: "api", match: { path_separated_prefix: "/api" }, redirect: { https_redirect: true } },
    }),
  ]);
  const page = await open("diff", file(change), "--delete", file(guard), "--resources", file(guard), ...shop);
  expect(await page.locator("strong").allTextContents()).toContainEqual(
    expect.stringContaining("lose authorization rules"),
  );
  expect(await page.locator(".card").allTextContents()).toEqual([
    expect.stringMatching(/HTTP :80.*will drain/),
    expect.not.stringContaining("drain"),
  ]);
  await page.getByLabel("Changed").check();
  expect(await shown(page)).toEqual([
    expect.stringMatching(/\/healthz.*added.*patch shop\/p/),
    expect.stringMatching(/\/api.*changed.*a 301 redirect/),
    expect.stringMatching(/loses RBAC/),
  ]);
  expect(await page.getByRole("heading", { name: "HTTPS :443" }).isVisible()).toBe(false);
  await page.getByLabel("Patched").check();
  expect(await page.locator("output").textContent()).toBe("2 of 5 routes");
});

test("a thousand routes are narrowed by words from the route, its host and its listener", async () => {
  const routes = Array.from({ length: 1000 }, (_, index) => route(`r${index}`, `/page-${index}/`));
  const many = stored([
    onRoutes(add("/virtual_hosts/0/routes", routes)),
    onListener(add(`${hcm}/http_filters/0`, denyAll)),
  ]);
  const page = await open(
    "diff",
    file(policy(onCluster(add("/connect_timeout", "2s")))),
    "--resources",
    file(many),
    ...shop,
  );
  expect(await page.locator("output").textContent()).toBe("1002 of 1002 routes");
  await page.getByLabel("Filter routes").fill("SHOP.example :80 page-987/");
  expect(await shown(page)).toEqual([expect.stringContaining("connect_timeout from 10s to 2s")]);
  await page.getByLabel("Filter routes").fill("");
  await page.getByLabel("No access control").check();
  expect(await page.locator("output").textContent()).toBe("2 of 1002 routes");
});

test("users' text stays text", async () => {
  const text = `"'></code></pre></script><b id=mine>&amp;`;
  const host = { name: text, domains: [text], routes: [{ ...route(text, `/${text}`), route: { cluster: text } }] };
  const page = await open("diff", file(policy(onRoutes(add("/virtual_hosts/-", host)))), ...shop);
  expect(await page.locator("#mine").count()).toBe(0);
  await page.getByLabel("Filter routes").fill("id=mine");
  expect(await shown(page)).toEqual([expect.stringContaining(`/${text} (exact)`)]);
  expect(await page.locator(".route.added").getAttribute("title")).toBe(text);
});

test.each([
  ["draining-unpatched", "draining", /patch esrp\/keep-escaped-slashes.*an older copy drains on 1 pod/],
  ["rejected", "rejected", /its Listener is rejected by 1 pod/],
])("a status marks the listener of the recording %s", async (name, state, mark) => {
  const couchdb = (path: string) => corpus(`worlds/couchdb/${path}`);
  const objects = ["--resources", couchdb("stored.yaml"), "--resources", couchdb("keep-escaped-slashes.yaml")];
  const page = await open(
    "status",
    ...objects,
    "--config-dump",
    couchdb(`${name}.json`),
    "--stats",
    couchdb(`${name}.stats.txt`),
  );
  expect(await page.getByRole("cell", { name: state, exact: true }).isVisible()).toBe(true);
  expect(await page.locator(".card").allTextContents()).toContainEqual(expect.stringMatching(mark));
});
