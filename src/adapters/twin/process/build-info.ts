import { execFile } from "node:child_process";
import { createReadStream } from "node:fs";
import { resolve } from "node:path";
import { promisify } from "node:util";

const mainModule = "\nmod\tgithub.com/envoyproxy/gateway\t";
const overlap = 100;

/** The version in the Go build information of an envoy-gateway binary, which is all that `go install` leaves. */
export async function moduleVersionOf(binary: string): Promise<string | undefined> {
  let tail = Buffer.alloc(0);
  for await (const chunk of createReadStream(binary, { highWaterMark: 2 ** 20 })) {
    const bytes = Buffer.concat([tail, chunk as Buffer]);
    const at = bytes.indexOf(mainModule);
    // A build from a checkout has `(devel)` here, and the next line has some other module's version.
    const rest = at < 0 ? "" : bytes.toString("latin1", at + mainModule.length, at + overlap);
    const version = /^(v\d+\.\d+\.\d+)(?:-rc\.\d+)?(?:\+dirty)?\t/.exec(rest)?.[1];
    if (version) return version;
    tail = bytes.subarray(-overlap);
  }
  return undefined;
}

/** A binary that was built from a checkout has no module version, but prints the one that it was linked with. */
async function printedVersionOf(binary: string): Promise<string | undefined> {
  const { stdout } = await promisify(execFile)(resolve(binary), ["version"], { timeout: 30_000 });
  return /^ENVOY_GATEWAY_VERSION:\s*(v\d+\.\d+\.\d+)/m.exec(stdout)?.[1];
}

/** Undefined too for a file that cannot be read or run: starting it as a twin gives the better error. */
export async function binaryVersionOf(binary: string): Promise<string | undefined> {
  try {
    return (await moduleVersionOf(binary)) ?? (await printedVersionOf(binary));
  } catch {
    return undefined;
  }
}
