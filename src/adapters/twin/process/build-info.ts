import { createReadStream } from "node:fs";

const mainModule = "\nmod\tgithub.com/envoyproxy/gateway\t";
const overlap = 100;

/** The version in the Go build information of an envoy-gateway binary, which is all that `go install` leaves. */
export async function moduleVersionOf(binary: string): Promise<string | undefined> {
  let tail = Buffer.alloc(0);
  for await (const chunk of createReadStream(binary, { highWaterMark: 2 ** 20 })) {
    const bytes = Buffer.concat([tail, chunk as Buffer]);
    const at = bytes.indexOf(mainModule);
    const version = at < 0 ? undefined : /\tv(\d+\.\d+\.\d+)\t/.exec(bytes.toString("latin1", at, at + overlap))?.[1];
    if (version) return `v${version}`;
    tail = bytes.subarray(-overlap);
  }
  return undefined;
}
