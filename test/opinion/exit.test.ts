import { expect, test } from "vitest";
import { answerOf, identityOf, realEnvoy } from "../../src/adapters/envoy/validate.js";

const build = "6eb0d2d9/1.39.3/Clean/RELEASE/BoringSSL";
const exit = (more) => ({ code: null, signal: null, stdout: "", stderr: "", ...more });

test("the build is read from --version, and another program is no Envoy", () => {
  expect(identityOf(exit({ code: 0, stdout: `\nenvoy  version: ${build}\n\n` }))).toEqual({ kind: "found", build });
  expect(identityOf(exit({ code: 0, stdout: "v20.20.0\n" })).kind).toBe("unavailable");
});

test.each([
  [{ code: 0 }, { kind: "loads" }],
  [
    { code: 1, stderr: "error initializing configuration 'bootstrap.json': duplicate cluster 'a'\n" },
    { kind: "refused", text: "duplicate cluster 'a'" },
  ],
  [
    { signal: "SIGABRT", stderr: "panic: corrupted enum\nBacktrace" },
    { kind: "aborted", text: "panic: corrupted enum" },
  ],
  [{ code: 139 }, { kind: "aborted", text: "SIGSEGV", isSegfault: true }],
  [{ signal: "SIGABRT", stderr: "what(): std::bad_alloc" }, { kind: "unavailable" }],
  [{ signal: "SIGKILL" }, { kind: "unavailable" }],
  [{ code: 1, stderr: "unshare: Operation not permitted" }, { kind: "unavailable" }],
])("%j is read as %j", (ended, answer) => {
  expect(answerOf(exit(ended), build)).toMatchObject(answer);
});

test("an Envoy that cannot start, or is late, is unavailable", async () => {
  const broken = realEnvoy(() => Promise.reject(new Error("ENOENT")));
  expect(await broken.validate("{}", new AbortController().signal)).toEqual({
    kind: "unavailable",
    reason: "Envoy could not be run: ENOENT",
  });
  const silent = realEnvoy(() => new Promise(() => undefined));
  expect((await silent.validate("{}", AbortSignal.abort())).kind).toBe("unavailable");
});
