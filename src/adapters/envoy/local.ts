import type { RealEnvoy } from "../../review/ports.js";
import { InputError } from "../files/text.js";
import { openSandbox } from "./sandbox.js";
import { realEnvoy } from "./validate.js";

/** A binary on this machine, which runs only in the sandbox. Rejects if it is no Envoy, or cannot be confined. */
export async function localEnvoy(binary: string): Promise<RealEnvoy> {
  const sandbox = await openSandbox(binary);
  const envoy = realEnvoy(async (args, files, signal) => {
    const { kind, code = null, stdout, stderr } = await sandbox.run({ args, files, signal });
    // The sandbox does not tell which signal a crash was by.
    return { code, signal: kind === "exited" ? null : kind === "crashed" ? "SIGABRT" : "SIGKILL", stdout, stderr };
  });
  const identity = await envoy.identify(new AbortController().signal);
  if (identity.kind === "unavailable") throw new InputError(`--envoy ${binary}: ${identity.reason}`);
  return envoy;
}
