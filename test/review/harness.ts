import { explain } from "../../src/findings/finding.js";
import { withChanges } from "../../src/kube/store.js";
import { review } from "../../src/review/review.js";
import { corpus, worldOf } from "../support/corpus.js";

export const { signal } = new AbortController();

const dump = corpus("worlds/shop/config-dump.json");

/** The shop world with its base and no proxies, so that stored policies make no drift. */
export const shop = await worldOf({ base: [dump], resources: [corpus("worlds/shop/stored.yaml")] });

export const storing = (world, ...objects) => ({
  ...world,
  objects: withChanges(
    world.objects,
    objects.map((after) => ({ after })),
  ),
});

export const withBases = (world, bases) => ({ ...world, bases: { ...world.bases, ...bases } });

export const shopBase = (await shop.bases.current("shop/edge", signal)).base;

/** A verdict, with `codes` and `text` for what is neither a drain nor advice on native settings. */
export async function verdictOn(change, world = shop, request = {}) {
  const verdict = await review({ change: change.kind ? { after: change } : change, ...request }, world, signal);
  const said = verdict.findings.filter(({ code }) => code !== "PW501" && !code.startsWith("PW7"));
  return {
    ...verdict,
    codes: said.map((finding) => `${finding.severity} ${finding.code}`),
    text: said.map(explain).join("\n"),
  };
}
