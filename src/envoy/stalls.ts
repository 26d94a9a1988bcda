import type { Json } from "../lib/json.js";
import { messages, unless, when } from "./compose.js";
import type { Rule } from "./rule.js";
import { millisecondsAt } from "./values/duration.js";

/** Envoy waits 15 s by default, which is only warned of. A new proxy serves nothing meanwhile. */
const stallMilliseconds = 20_000;

/** How long a config source holds up its listener or cluster when no answer comes, if that is too long. */
export function stallOf(source: Json | undefined): string | undefined {
  const timeout = millisecondsAt(source, "initial_fetch_timeout");
  if (timeout === 0) return "for ever";
  return timeout !== undefined && timeout >= stallMilliseconds ? `for ${timeout / 1000}s` : undefined;
}

/** For the config source of a kind of resource that Envoy Gateway has none of. It does not answer a request for one. */
export const neverServed = (what: string): Rule =>
  when("ads", (source, { report }) => {
    const stall = stallOf(source);
    if (!stall) return;
    const cause = `Envoy Gateway serves no ${what}, so a new proxy waits ${stall} before it is ready`;
    report("PW258", [], cause, "give the config in the patch itself, or name a server that has it");
  });

/** An ExtensionConfigSource. */
export const discoveredFilter: Rule = unless(
  "apply_default_config_without_warming",
  messages("config_source", neverServed("filter config over ECDS")),
);
