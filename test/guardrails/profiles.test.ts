import { describe, expect, test } from "vitest";
import { reviewStored } from "../../src/review/review.js";
import { signal, storing, withBases } from "../review/harness.js";
import { corpus, worldOf } from "../support/corpus.js";
import { add, hcm, patch } from "../support/policies.js";
import { ordinary, takeovers, trespasses } from "./tenant-cases.js";
import {
  admission,
  blueCluster,
  byRed,
  cluster,
  guardedBy,
  judged,
  listener,
  merged,
  route,
  shared,
  table,
} from "./world.js";

const [restricted, baseline] = ["restricted", "baseline"].map((profile) => guardedBy({ profile }));
const onBlue = cluster("/connect_timeout", "1s", blueCluster);

/** A message may repeat the names that its reader wrote. */
const unwritten = (message, patches) =>
  (JSON.stringify(patches).match(/(?<=")[^"]*blue[^"]*(?=")/g) ?? []).reduce(
    (text, name) => text.replaceAll(name, ""),
    message,
  );

describe("restricted", () => {
  test.each([...takeovers, ...trespasses])("denies %s with %s", async (_name, code, patches, more) => {
    const { allowed, codes, all } = await admission(byRed(patches, more), restricted);
    expect(codes, all).toContain(`error ${code}`);
    expect(allowed).toBe(false);
    expect(unwritten(all, patches)).not.toMatch(/blue/i);
  });

  test.each(ordinary)("admits %s", async (_name, patches) => {
    const { allowed, codes, all } = await admission(byRed(patches), restricted);
    expect({ allowed, codes }, all).toEqual({ allowed: true, codes: [] });
    expect(unwritten(all, patches)).not.toMatch(/blue/i);
  });

  test("gives the same verdicts from a proxy's dump alone", async () => {
    const sources = {
      configDump: [corpus("worlds/merged/config-dump.json")],
      resources: [corpus("worlds/merged/stored.yaml")],
    };
    const world = guardedBy({ profile: "restricted" }, await worldOf(sources));
    for (const [name, code, patches, more] of [...takeovers, ...trespasses])
      expect((await judged(byRed(patches, more), world)).codes, name).toContain(`error ${code}`);
    for (const [name, patches] of ordinary) expect((await admission(byRed(patches), world)).allowed, name).toBe(true);
  });

  test("answers a right and a wrong guess at another's value alike", async () => {
    const guess = (value) => byRed(table({ op: "test", path: "/virtual_hosts/0/routes/0/match/prefix", value }));
    expect((await judged(guess("/"), restricted)).all).toBe((await judged(guess("/x"), restricted)).all);
  });

  test("refuses a policy whose gateway's config is unknown, even for a GitOps controller", async () => {
    const blind = withBases(restricted, { current: async () => ({ kind: "unknown", reason: "the twin is down" }) });
    const world = { ...blind, options: { anyOrderRequesters: ["flux"] } };
    const verdict = await judged(byRed(route("/route/timeout", "1s")), world, {
      requester: { username: "flux", groups: [] },
    });
    expect(verdict).toMatchObject({ allowed: false, codes: ["error PW601"] });
  });
});

describe("baseline", () => {
  test.each(takeovers)("denies %s with %s", async (_name, code, patches, more) => {
    const { codes, all } = await judged(byRed(patches, more), baseline);
    expect(codes, all).toContain(`error ${code}`);
  });

  test("leaves listeners and ownership alone", async () => {
    const patches = [onBlue, listener(add(`${hcm}/stream_idle_timeout`, "5s"))];
    expect(await judged(byRed(patches), baseline)).toMatchObject({ allowed: true, codes: [] });
  });
});

test.each([
  ["no guardrail", merged],
  ["privileged", guardedBy({ profile: "privileged" })],
])("with %s, only correctness is checked", async (_name, world) => {
  expect(await judged(byRed(onBlue), world)).toMatchObject({ allowed: true, codes: [] });
});

describe("a stored policy", () => {
  const old = byRed(onBlue, { metadata: { creationTimestamp: "2026-01-01T00:00:00Z" } });
  const world = storing(restricted, old);
  const update = (patches) => ({ before: old, after: { ...old, spec: byRed(patches).spec } });

  test("keeps an old violation as a warning, wherever it moves in the list", async () => {
    const verdict = await judged(update([route("/route/timeout", "1s"), onBlue]), world);
    expect(verdict).toMatchObject({ allowed: true, codes: ["warning PW610"] });
  });

  test("cannot change the value of that violation", async () => {
    expect((await judged(update(cluster("/connect_timeout", "2s", blueCluster)), world)).allowed).toBe(false);
  });

  test("can be deleted, and fails the audit", async () => {
    expect(await judged({ before: old }, world)).toMatchObject({ allowed: true, codes: [] });
    expect((await reviewStored(old, world, signal)).findings).toMatchObject([{ code: "PW610", severity: "error" }]);
  });
});

describe("a position that shifts onto another's route", async () => {
  const { base } = await merged.bases.current("shared", signal);
  const hosts = base.config.get("RouteConfiguration", shared);
  const swapped = { ...hosts, virtual_hosts: hosts.virtual_hosts.toReversed() };
  const after = {
    kind: "found",
    base: { ...base, config: base.config.replace("RouteConfiguration", shared, swapped) },
  };
  const world = withBases(
    storing(
      restricted,
      byRed(patch("RouteConfiguration", shared, add("/virtual_hosts/1/routes/0/route/timeout", "1s"))),
    ),
    {
      whatIf: async () => new Map([["shared", { before: { kind: "found", base }, after }]]),
    },
  );
  const edit = (namespace) => {
    const before = merged.objects.get("HTTPRoute", namespace, "app");
    return { before, after: { ...before, spec: { ...before.spec, hostnames: ["a.example.com"] } } };
  };

  test("is denied to its own namespace", async () => {
    const { allowed, codes, all } = await judged(edit("red"), world);
    expect({ allowed, codes }).toEqual({ allowed: false, codes: ["error PW617", "error PW618"] });
    expect(all).not.toMatch(/blue/);
  });

  test("is a warning to any other, which names the policy", async () => {
    const verdict = await judged(edit("blue"), world);
    expect(verdict).toMatchObject({ allowed: true, codes: ["warning PW617"], text: expect.stringContaining("red/p") });
  });
});
