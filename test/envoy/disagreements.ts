import { isRefused } from "./cases/case.js";
import { casesFor } from "./cases/index.js";
import { Oracle } from "./oracle.js";

/** The rule cases that the real Envoy of PATCHWARDEN_RELEASE answers otherwise than their rows say. */
export async function disagreements(version: string): Promise<string[]> {
  const envoy = new Oracle();
  const found: string[] = [];
  try {
    for (const one of casesFor(version)) {
      const refusal = await envoy.refusal(...one.versions).catch(String);
      if ((refusal !== undefined) !== isRefused(one))
        found.push(`${one.title}: ${refusal?.slice(0, 300) ?? "it loads"}`);
    }
    return found;
  } finally {
    await envoy.close();
  }
}
