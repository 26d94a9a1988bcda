import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { openSandbox, SandboxError } from "../../src/adapters/envoy/sandbox.js";
import { any } from "../traffic/configs.js";
import { eventually, listen, projectRoot, scratchDirectory, stopAll, tool } from "./stack/index.js";

afterAll(stopAll);

const sandbox = await openSandbox(tool("envoy"));
const filters = "envoy.extensions.filters";

/** Envoy runs a script's top level even when it only validates. */
function luaJob(script: string, more = {}) {
  const manager = any(`${filters}.network.http_connection_manager.v3.HttpConnectionManager`, {
    stat_prefix: "test",
    route_config: {},
    http_filters: [
      { name: "lua", typed_config: any(`${filters}.http.lua.v3.Lua`, { default_source_code: { filename: "a.lua" } }) },
      { name: "router", typed_config: any(`${filters}.http.router.v3.Router`, {}) },
    ],
  });
  const listener = {
    address: { socket_address: { address: "127.0.0.1", port_value: 10080 } },
    filter_chains: [{ filters: [{ name: "manager", typed_config: manager }] }],
  };
  return {
    args: ["--mode", "validate", "--log-level", "error", "-c", "envoy.json"],
    files: { "envoy.json": JSON.stringify({ static_resources: { listeners: [listener] } }), "a.lua": script },
    ...more,
  };
}

async function valueOf(expression: string, prelude = "") {
  const { stderr } = await sandbox.run(luaJob(`${prelude}\nerror("<<" .. tostring((${expression})) .. ">>")`));
  return /<<(.*?)>>/s.exec(stderr)?.[1] ?? stderr;
}

test("Envoy gets its files and arguments, and its exit code and output come back", async () => {
  expect(await sandbox.run(luaJob(""))).toMatchObject({
    kind: "exited",
    code: 0,
    stdout: expect.stringContaining("OK"),
  });
  const odd = "it's $(a) `b`\n.json";
  expect(await sandbox.run({ args: ["--mode", "validate", "-c", odd], files: { [odd]: "{}" } })).toMatchObject({
    code: 0,
  });
  expect(await sandbox.run(luaJob("not lua"))).toMatchObject({ kind: "exited", code: 1 });
});

test("a script sees no file, program or variable of the machine, and leaves nothing", async () => {
  const folder = scratchDirectory("canary");
  const [canary, dropped] = [join(folder, "canary"), join(folder, "dropped")];
  writeFileSync(canary, "canary");
  vi.stubEnv("CANARY", "canary");
  expect(await valueOf('io.open("a.lua") ~= nil')).toBe("true");
  expect(await valueOf(`io.open("${canary}") or io.open("../../..${canary}")`)).toBe("nil");
  expect(await valueOf('os.getenv("CANARY") or os.getenv("PATH")')).toBe("nil");
  await valueOf(`os.execute("touch ${dropped}")`, `io.open("${dropped}", "w")`);
  expect(existsSync(dropped)).toBe(false);
  expect(await valueOf('io.open("/tmp/kept", "w") ~= nil')).toBe("true");
  expect(await valueOf('io.open("/tmp/kept")')).toBe("nil");
});

test("the libraries are read-only, and Envoy has no capability", async () => {
  expect(await valueOf('select(2, io.open("/lib/libc.so.6", "r+"))')).toMatch(/Read-only|denied/);
  const ffi = 'local ffi = require("ffi") ffi.cdef("int chroot(const char *);")';
  expect(await valueOf('ffi.C.chroot("/tmp")', ffi)).toBe("-1");
});

test("a script cannot reach a server on our loopback", async () => {
  const connected = vi.fn();
  const { port } = await listen(createServer(connected), "127.0.0.1");
  const prelude = `local ffi = require("ffi")
    ffi.cdef("int socket(int, int, int); int connect(int, const void *, int);")
    local address = ffi.new("uint8_t[16]", {2, 0, ${port >> 8}, ${port & 255}, 127, 0, 0, 1})`;
  expect(await valueOf("ffi.C.connect(ffi.C.socket(2, 1, 0), address, 16)", prelude)).toBe("-1");
  expect(connected).not.toHaveBeenCalled();
});

test("time, memory and output are limited, and a crash is told from a refusal", async () => {
  const spin = "while true do end";
  expect(await sandbox.run(luaJob(spin, { timeoutMs: 300 }))).toMatchObject({ kind: "timeout" });
  expect(await sandbox.run(luaJob(spin, { signal: AbortSignal.timeout(100) }))).toMatchObject({ kind: "stopped" });
  const hog = 'local all = {} for i = 1, 600 do all[i] = string.rep("x", 2^20) .. i end';
  expect((await sandbox.run(luaJob(hog, { memoryBytes: 2 ** 28 }))).stderr).toMatch(/memory/);
  const loud = await sandbox.run(luaJob('io.stderr:write(string.rep("x", 2^22), "end")', { outputBytes: 1000 }));
  expect(loud.stderr).toMatch(/^x{500}\n\[…\]\nx{497}end$/);
  const abort = 'local ffi = require("ffi") ffi.cdef("void abort();") ffi.C.abort()';
  expect(await sandbox.run(luaJob(abort))).toMatchObject({ kind: "crashed" });
});

test("Envoy ends when we are killed", async () => {
  const mark = `sandbox-test-${process.pid}`;
  const job = luaJob("while true do end");
  const program = `const { openSandbox } = await import("./src/adapters/envoy/sandbox.ts");
    await (await openSandbox(process.env.ENVOY)).run(JSON.parse(process.env.JOB));`;
  const owner = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "-e", program], {
    cwd: projectRoot,
    env: {
      ...process.env,
      ENVOY: tool("envoy"),
      JOB: JSON.stringify({ ...job, args: [...job.args, "--service-node", mark] }),
    },
  });
  const isMarked = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(mark);
    } catch {
      return false;
    }
  };
  await eventually(async () => expect(readdirSync("/proc").some(isMarked)).toBe(true));
  owner.kill("SIGKILL");
  await once(owner, "close");
  await eventually(async () => expect(readdirSync("/proc").some(isMarked)).toBe(false));
});

test("a wrong binary, or a machine without user namespaces, gets an error that says so", async () => {
  const folder = scratchDirectory("tools");
  const refusing = join(folder, "unshare");
  writeFileSync(refusing, "#!/bin/sh\necho 'unshare: unshare failed: Operation not permitted' >&2\nexit 1\n");
  chmodSync(refusing, 0o755);
  await expect(openSandbox(folder)).rejects.toThrow("is not an executable file");
  await expect(openSandbox(refusing)).rejects.toThrow("is not a Linux binary");
  vi.stubEnv("PATH", `${folder}:${process.env.PATH}`);
  const error = await sandbox.run(luaJob("")).catch((error) => error);
  vi.unstubAllEnvs();
  expect(error).toBeInstanceOf(SandboxError);
  expect(error.message).toMatch(/Operation not permitted.*user namespaces/);
});
