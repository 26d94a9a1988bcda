import { Command } from "commander";
import { stopAll } from "../../e2e/stack/index.js";
import { whole } from "../options.js";
import { runSequences } from "./run.js";

const { verbose, unguarded, ...options } = new Command("differential:tenants")
  .description(
    "Has two tenants and the platform make random changes under restricted, and asks the real Envoy who was harmed",
  )
  .option("--seed <n>", "decides the sequences", whole, 1)
  .option("--sequences <n>", "how many to run", whole, 500)
  .option("--steps <n>", "how many changes each has", whole, 8)
  .option("--first <n>", "the number of the first", whole, 0)
  .option("--verbose", "prints every step with its object and its errors")
  .option("--unguarded", "runs under the profile privileged, to show what the judge finds without the rules")
  .parse()
  .opts();

function onStep({ what, applied, errors, found, index }) {
  if (verbose) console.log([what, ...applied.map(({ spec }) => JSON.stringify(spec)), ...errors].join("\n  "));
  if (found.length > 0) console.log(`BREACH ${what}\n  ${found.slice(0, 3).join("\n  ")}`);
  if (index % 20 === 0 && what.startsWith(`${index}.0 `))
    console.error(`${Math.round(process.uptime())} s: sequence ${index}`);
}

try {
  const spec = unguarded ? { profile: "privileged" } : {};
  const { admitted, denied, madeWay, codes, breaches, heldUp } = await runSequences({ ...options, spec, onStep });
  for (const line of heldUp) console.log(`DENIED ${line}`);
  console.log(
    Object.entries(codes)
      .sort()
      .map(([code, count]) => `${code}: ${count}`)
      .join(", "),
  );
  console.log(
    `Seed ${options.seed}: ${options.sequences} sequences. Of the tenants' steps ${admitted} were admitted and ${denied} denied. ` +
      `${breaches.length} broke the property, and ${heldUp.length} of the platform's were denied. ` +
      `For ${madeWay}, a tenant's operation was suspended.`,
  );
  process.exitCode = breaches.length + heldUp.length === 0 ? 0 : 1;
} finally {
  await stopAll();
}
