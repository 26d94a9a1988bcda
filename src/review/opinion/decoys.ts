import type { DescField } from "@bufbuild/protobuf";
import { objectAt, type Json } from "../../lib/json.js";
import { standIn } from "../../lib/stand-in.js";
import type { EnvoyAnswer } from "../ports.js";
import type { Ask } from "./ask.js";

/*
 * A filter that needs a file, a variable or a module is withheld, and its other faults with it. So Envoy is asked once more,
 * with decoys: names of things that do not exist. What it refuses before it looks for one, it refuses on any proxy.
 */

const missingFile = `/${standIn}/missing`;

/** Envoy fetches a remote module only for some extensions, and refuses it for the rest. */
function missingModule(source: Json): Json {
  if (!objectAt(source, "remote")) return { local: { filename: missingFile } };
  const http_uri = { uri: `http://${standIn}.invalid/`, cluster: standIn, timeout: "1s" };
  return { remote: { http_uri, sha256: standIn } };
}

/** By the names of a message and its field. Envoy must name each decoy as it fails to find it. */
export const decoys: Readonly<Record<string, (value: Json) => Json>> = {
  "DataSource.filename": () => missingFile,
  "DataSource.environment_variable": () => standIn,
  "DynamicModuleConfig.name": () => standIn,
  "DynamicModuleConfig.module": missingModule,
  "FileSystemBufferFilterConfig.storage_buffer_path": () => missingFile,
  "VmConfig.code": () => ({ local: { filename: missingFile } }),
};

export const decoyFor = (value: Json, { parent, name }: DescField): Json | undefined =>
  decoys[`${parent.name}.${name}`]?.(value);

/** A crash does not say what caused it, and Wasm's last words do not name the file. */
const mayBeForDecoy = (answer: EnvoyAnswer): boolean =>
  answer.kind === "aborted" ||
  (answer.kind === "refused" && (answer.text.includes(standIn) || answer.text.includes("Unable to create Wasm")));

/** Takes a failure on a decoy for no fault. */
export const overlookingDecoys =
  (ask: Ask): Ask =>
  async (bootstrap) => {
    const answer = await ask(bootstrap);
    return answer.kind !== "unavailable" && mayBeForDecoy(answer) ? { kind: "loads", build: answer.build } : answer;
  };
