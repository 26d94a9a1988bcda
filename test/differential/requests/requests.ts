import type { Request } from "../../../src/traffic/request/request.js";
import type { Entry } from "../../../src/traffic/table/types.js";
import type { Random } from "../generate/random.js";
import { credentials } from "./credentials.js";
import { paths, someOf } from "./objects.js";

const names = [
  "a.example.com",
  "a.example.com",
  "b.example.com",
  "x.b.example.com",
  "c-b.example.com",
  "shop.test",
  "a.org",
];
const tails = ["/", "/x", "x", "/x/y.json", "/v2", "/users"];
const oddTails = [
  "/a%2Fb",
  "%2fx",
  "/%5C",
  "//x",
  "/../admin",
  "/./x",
  "/%2e%2e/api",
  "/..;p/db",
  ";p=1",
  ";p/users",
  "/%41|",
  "\\x",
  "/%00",
  "/%",
];

function path(random: Random) {
  const base = random.pick(paths);
  const tail = random.weighted([
    [4, ""],
    [4, random.pick(tails)],
    [3, random.pick(oddTails)],
  ]);
  const text = base === "/" && tail[0] === "/" ? tail : base + tail;
  const spelt = random.weighted([
    [20, text],
    [1, text.toUpperCase()],
    [1, text.toLowerCase()],
    [1, `/${text}`],
    [1, text.replace("a", "%61")],
  ]);
  return (
    spelt +
    (random.chance(0.25) ? random.pick(["?q=one", "?q=two", "?a&q=one&q=x", "?q", "?q=%6fne", "?r=/../%2F"]) : "")
  );
}

/** It has every credential, and is sent to a port that is open. */
export function generateRequest(random: Random, entries: readonly Entry[]): Request {
  const { port } = random.pick(entries);
  const hostname = random.pick(names);
  const host = random.pick([`${hostname}:${port}`, hostname.toUpperCase(), `${hostname}.`, random.pick(names)]);
  const isPreflight = random.chance(0.06);
  const headers = {
    ...credentials,
    ...someOf(random, 0.35, { "x-team": random.pick(["one", "one", "two", "One", "7"]) }),
    ...someOf(random, 0.12, { host }),
    ...someOf(random, 0.04, {
      under_score: "1",
      cookie: random.pick(["c=one", 'b=1; c="one"', "c=two"]),
      "x-forwarded-proto": "https",
      "content-type": "application/grpc",
    }),
    ...(isPreflight && {
      origin: random.pick(["https://app.test", "https://else.test"]),
      "access-control-request-method": "GET",
    }),
  };
  return {
    scheme: port === 443 ? "https" : "http",
    hostname,
    port,
    path: path(random),
    method: isPreflight ? "OPTIONS" : random.pick(["GET", "GET", "GET", "POST", "PUT"]),
    headers: [
      ...Object.entries(headers),
      ...Object.entries(someOf(random, 0.08, { "x-team": random.pick(["one", "two"]) })),
    ],
    alpn: ["http/1.1"],
  };
}
