import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { historyInFolder } from "../../src/features/history/index.js";
import { stateOf } from "../history/states.js";
import { check, file, folder, patchwarden } from "../support/cli.js";
import { corpus, worldOf } from "../support/corpus.js";
import { onListener, policy } from "../support/policies.js";

async function recorded(...states) {
  const path = folder();
  for (const state of states) await historyInFolder(path).record(state, { now: Date.now() - 7_300_000, keep: 5 });
  return ["--history-dir", path];
}

const documentsIn = ({ stdout }) => parseAllDocuments(stdout).map((document) => document.toJS());

test("history lists the states, newest first, and prints the parts of one", async () => {
  const place = await recorded(stateOf(1), stateOf(2));
  expect((await patchwarden("history", ...place)).stdout).toMatch(/\nshop\/edge +2 .* 2 hours +1 +2\nshop\/edge +1 /);
  const first = ["history", "shop/edge", "--revision=1", ...place];
  expect(documentsIn(await patchwarden(...first))).toEqual([stateOf(1).policies[0].manifest]);
  expect((await patchwarden(...first, "--show=config")).stdout).toContain("httproute/shop/r0/rule/0");
});

test("history --diff shows what changed in the policies, and names the other objects that changed", async () => {
  const inputs = [{ "SecurityPolicy shop/cors": "a/1", "Gateway shop/edge": "b/1" }, { "Gateway shop/edge": "b/1" }];
  const place = await recorded(...inputs.map((inputs, index) => ({ ...stateOf(index + 1), inputs })));
  const { stdout } = await patchwarden("history", "shop/edge", "--diff=1", ...place);
  expect(stdout).toMatch(/^EnvoyPatchPolicy shop\/\S+: changed\n[^]*\n- +value: 1\n\+ +value: 2\n/);
  expect(stdout).toMatch(/\nSecurityPolicy shop\/cors: removed\n$/);
});

test("rollback --print gives the policies for git, but none that lacks its secret values", async () => {
  const state = stateOf(1);
  const policies = [
    ...state.policies,
    { manifest: policy([], { name: "keys" }), withheld: { uid: "", generation: 1 } },
  ];
  const printed = await patchwarden("rollback", "shop/edge", "--print", ...(await recorded({ ...state, policies })));
  expect(documentsIn(printed)).toEqual([state.policies[0].manifest]);
  expect(printed).toMatchObject({ status: 1, stderr: expect.stringContaining("shop/keys holds secret values") });
});

test("a review with no other config falls back on the newest state, and only warns", async () => {
  const sources = ["--resources", corpus("worlds/shop/stored.yaml"), ...(await recorded(stateOf(1)))];
  const [{ allowed, findings }] = await check(file(policy(onListener({ op: "remove", path: "/name" }))), ...sources);
  expect(allowed).toBe(true);
  expect(findings).toContainEqual(
    expect.objectContaining({ code: "PW802", message: expect.stringContaining("last known good state, 2 hours old") }),
  );
});

test("a recorded config can be exported with no other source", async () => {
  const dump = corpus("worlds/couchdb/unpatched.json");
  const { bases } = await worldOf({ base: [dump] });
  const { config } = (await bases.current("esrp/couchdb")).base;
  const place = await recorded({ gateway: "esrp/couchdb", policies: [], config, proxies: 1 });
  const shown = file((await patchwarden("history", "esrp/couchdb", "--show=config", ...place)).stdout);
  const exported = await patchwarden(
    "render",
    "--release",
    "v1.9",
    "--config-dump",
    `esrp/couchdb=${shown}`,
    "--to-files",
    folder(),
  );
  expect(exported).toMatchObject({ status: 0, stderr: "" });
});

test.each([
  [["rollback", "shop/other", "--print"], "holds no recorded state of shop/other"],
  [["rollback", "shop/edge", "--print", "--to-revision=7"], "has no revision 7"],
  [["history", "--revision=1"], "name the gateway"],
  [["history", "shop/edge", "--revision=x"], "a whole number"],
])("%j cannot run", async (args, message) => {
  const result = await patchwarden(...args, ...(await recorded(stateOf(1))));
  expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});
