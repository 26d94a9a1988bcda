import { request, startWebhook, tool } from "../../test/e2e/stack/index.js";
import { firstRoutePolicy, manifests, range, route, saved, storedPolicy } from "./gateway.js";
import { admissionReview, percentile } from "./load.js";
import { printTable } from "./table.js";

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

async function reviewRoute(webhook) {
  const { takesFirstPlace, object, old } = proposal(++serial);
  const start = performance.now();
  const { status, body } = await request(`${webhook.url}/validate?timeout=10s`, {
    method: "POST",
    ca: webhook.ca(),
    headers: { "content-type": "application/json" },
    body: JSON.stringify(admissionReview(object, serial, { old, dryRun: true })),
  });
  const codes = status === 200 ? (JSON.parse(body).response.auditAnnotations.codes ?? "") : "failed";
  const verified = !/PW8|failed/.test(codes);
  return { ms: performance.now() - start, verified, wrong: verified && codes !== (takesFirstPlace ? "PW402" : "") };
}

async function translationMs(webhook) {
  const { body } = await webhook.get("/metrics");
  return Number(/^\w+twin_last_translation_seconds (.*)/m.exec(body)[1]) * 1000;
}

export async function routeChanges() {
  const [single, bursts] = [[], []];
  for (const policies of [1, 100]) {
    const stored = [firstRoutePolicy, ...range(policies - 1, (index) => storedPolicy(index, routes))];
    const resources = saved("all.yaml", [...manifests(routes), ...stored]);
    const webhook = await startWebhook(["--envoy-gateway", tool("envoy-gateway"), "--resources", resources]);

    const [reviews, translations] = [[], []];
    for (let turn = -5; turn < 20; turn++) {
      const { ms, verified, wrong } = await reviewRoute(webhook);
      if (turn < 0) continue;
      if (wrong || !verified) throw new Error(`route change ${serial} got a wrong or unverified answer`);
      reviews.push(ms);
      translations.push(await translationMs(webhook));
    }
    const [review, translation] = [percentile(reviews, 0.5), percentile(translations, 0.5)];
    single.push({
      "Stored policies": policies,
      "Review, ms": review,
      "Translation, ms": translation,
      Ratio: review / translation,
    });

    const answers = await Promise.all(range(atOnce, () => reviewRoute(webhook)));
    bursts.push({
      "Stored policies": policies,
      Verified: answers.filter(({ verified }) => verified).length,
      Wrong: answers.filter(({ wrong }) => wrong).length,
      "Slowest, ms": Math.max(...answers.map(({ ms }) => ms)),
    });
    await webhook.stop();
  }
  printTable("A route change among 1,000 routes, medians of 20", single);
  printTable(`${atOnce} route changes at once, with a timeout of 10 s`, bursts);
}
