import { constants } from "node:os";
import { within, withTimeout } from "../../lib/deadline.js";
import { messageOf } from "../../lib/errors.js";
import type { EnvoyAnswer, EnvoyIdentity, RealEnvoy, Unavailable } from "../../review/ports.js";
import type { Exit, RunEnvoy } from "./run.js";

const file = "bootstrap.json";

const validateArguments = [
  ...["--mode", "validate", "--config-path", file, "--concurrency", "1", "--disable-hot-restart"],
  // A proxy ignores unknown fields in what it gets over xDS.
  "--allow-unknown-static-fields",
  ...["--log-level", "critical", "--log-format", "%v"],
];

const timeoutMs = 30_000;

const unavailable = (reason: string): Unavailable => ({ kind: "unavailable", reason });

const late = unavailable("Envoy did not answer in time");

const crashes = ["SIGABRT", "SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL", "SIGTRAP"] as const;

/** The limits that it runs under are ours, and say nothing of a proxy. */
const exhausted = /bad_alloc|out of memory|cannot allocate|unable to allocate|tcmalloc|too many open files/i;

export function identityOf({ code, stdout }: Exit): EnvoyIdentity {
  const build = code === 0 ? /version: (\w+\/\d+\.\d+\.\d+\S*)/.exec(stdout)?.[1] : undefined;
  return build ? { kind: "found", build } : unavailable("the binary does not answer --version as Envoy does");
}

export function answerOf({ code, signal, stderr }: Exit, build: string): EnvoyAnswer {
  if (code === 0) return { kind: "loads", build };
  const refusal = `error initializing configuration '${file}': `;
  if (code === 1 && stderr.includes(refusal))
    return { kind: "refused", build, text: stderr.slice(stderr.indexOf(refusal) + refusal.length).trim() };
  if (exhausted.test(stderr)) return unavailable("Envoy ran out of the memory or files that it is allowed");
  // A wrapper passes a signal on as 128 and its number.
  const crash = crashes.find((name) => signal === name || code === 128 + constants.signals[name]);
  if (!crash) return unavailable(`Envoy ended with ${signal ?? `status ${code}`} and no verdict`);
  const [first = ""] = stderr.trim().split("\n", 1);
  return {
    kind: "aborted",
    build,
    text: first || crash,
    isSegfault: crash === "SIGSEGV" || first.includes("Segmentation fault"),
  };
}

/** The port, over any way to run one binary. */
export function realEnvoy(run: RunEnvoy): RealEnvoy {
  const ask = <T>(
    args: readonly string[],
    files: Record<string, string>,
    read: (exit: Exit) => T,
    outer: AbortSignal,
  ): Promise<T | Unavailable> =>
    withTimeout(timeoutMs, outer, async (signal) => {
      const answer = run(args, files, signal).then(read, (error) =>
        unavailable(`Envoy could not be run: ${messageOf(error)}`),
      );
      return (await within(answer, signal)) ?? late;
    });

  let known: EnvoyIdentity | undefined;
  const identify = async (signal: AbortSignal): Promise<EnvoyIdentity> =>
    known?.kind === "found" ? known : (known = await ask(["--version"], {}, identityOf, signal));

  return {
    identify,
    async validate(bootstrap, signal) {
      const identity = await identify(signal);
      if (identity.kind === "unavailable") return identity;
      return ask(validateArguments, { [file]: bootstrap }, (exit) => answerOf(exit, identity.build), signal);
    },
  };
}
