import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const firstReleaseFolder = fileURLToPath(new URL("../fixtures/format-1/history", import.meta.url));

/** That record as release 0.1.0 kept it in a cluster: two shards, then the head. */
export function configMapsOfFirstRelease(namespace: string) {
  const [key] = readdirSync(firstReleaseFolder);
  const record = readFileSync(join(firstReleaseFolder, key, "1.record"));
  const [head, body] = [record.subarray(0, record.indexOf("\n")), record.subarray(record.indexOf("\n") + 1)];
  const [name, write] = [`patchwarden-history-${key}-1`, "0a1b2c3d4e5f"];
  const labels = { "patchwarden.dev/gateway": key, "patchwarden.dev/revision": "1", "patchwarden.dev/write": write };
  const part = (name: string, part: string, content: object) => ({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name, namespace, labels: { ...labels, "patchwarden.dev/history": part } },
    immutable: true,
    ...content,
  });
  return [
    ...[body.subarray(0, 100), body.subarray(100)].map((shard, index) =>
      part(`${name}-${write}-${index}`, "shard", { binaryData: { shard: shard.toString("base64") } }),
    ),
    part(name, "head", { data: { head: head.toString(), shards: "2" } }),
  ];
}
