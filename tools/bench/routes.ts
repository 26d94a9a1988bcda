import { firstRoutePolicy, manifests, range, route, storedPolicy } from "./gateway.js";
import { percentile } from "./load.js";
import { printTable } from "./table.js";
import { startTwinned } from "./twinned.js";

const routes = 1000;
const atOnce = 200;

/**
 * In turn a new route and an edit of a stored one. A path that is longer than any stored one sorts first, and so takes
 * the place that a stored policy patches; a short one changes nothing for it.
 */
function proposal(serial: number) {
  const takesFirstPlace = serial % 4 < 2;
  const prefix = takesFirstPlace ? `/a-long-path-${serial}` : `/${serial.toString(36)}`;
  const edited = 400 + (serial % 500);
  return serial % 2 === 0
    ? { takesFirstPlace, object: route(routes + serial, prefix) }
    : { takesFirstPlace, object: route(edited, prefix), old: route(edited) };
}

let serial = 0;

async function reviewRoute(server) {
  const { takesFirstPlace, object, old } = proposal(++serial);
  const { ms, verified, codes } = await server.review(object, old);
  return { ms, verified, wrong: verified && codes !== (takesFirstPlace ? "PW402" : "") };
}

async function inTurn(server, count: number) {
  const [reviews, translations] = [[], []];
  for (let turn = 0; turn < count; turn++) {
    const { ms, verified, wrong } = await reviewRoute(server);
    if (wrong || !verified) throw new Error(`route change ${serial} got a wrong or unverified answer`);
    reviews.push(ms);
    translations.push((await server.metric("last_translation_seconds")) * 1000);
  }
  const [review, translation] = [percentile(reviews, 0.5), percentile(translations, 0.5)];
  return { "Review, ms": review, "Translation, ms": translation, Ratio: review / translation };
}

/** Updates of a stored route that leave the config as it is. */
const idleUpdates = {
  Status: (old) => ({ ...old, status: { parents: [] } }),
  Label: (old) => ({ ...old, metadata: { ...old.metadata, labels: { revision: String(++serial) } } }),
  Unchanged: (old) => old,
};

export async function routeChanges({ builds }) {
  const [single, bursts, idle] = [[], [], []];
  const stored = [firstRoutePolicy, ...range(99, (index) => storedPolicy(index, routes))];
  for (const [Build, main] of builds) {
    const server = await startTwinned([...manifests(routes), ...stored], main);
    await inTurn(server, 10);
    const { result, cost } = await server.measure(() => inTurn(server, 40), 40);
    single.push({ Build, ...result, ...cost });

    const burst = await server.measure(() => Promise.all(range(atOnce, () => reviewRoute(server))));
    bursts.push({
      Build,
      Verified: burst.result.filter(({ verified }) => verified).length,
      Wrong: burst.result.filter(({ wrong }) => wrong).length,
      "Slowest, ms": Math.max(...burst.result.map(({ ms }) => ms)),
      ...burst.cost,
    });

    const rounds = { Build };
    for (const [name, update] of Object.entries(idleUpdates)) {
      const { cost } = await server.measure(async () => {
        for (const old of range(10, (index) => route(index))) await server.review(update(old), old);
      });
      rounds[name] = cost.Rounds;
    }
    idle.push(rounds);
    await server.stop();
  }
  printTable("A route change among 1,000 routes and 100 stored policies: medians and mean costs of 40", single);
  printTable(`${atOnce} route changes at once, with a timeout of 10 s`, bursts);
  printTable("Rounds of the twin for 10 updates that alter no config", idle);
}
