import { once } from "node:events";
import http from "node:http";
import https from "node:https";

/** One Envoy's admin port, however it is reached. */
export interface Admin {
  readonly name: string;
  readonly terminating?: boolean;
  readonly drainSeconds?: number;
  /** The admin port changes things only on POST, so GET is all that there is. */
  get(path: string, limits: Limits): AsyncIterable<Buffer>;
}

export interface Limits {
  readonly bytes: number;
  readonly signal: AbortSignal;
}

/** A proxy cannot be read. The message is fit to show to the author of a change; the `cause` may not be. */
export class Unreadable extends Error {}

/** The body of a 200 answer. Redirects are not followed. */
export async function* getBody(url: URL, limits: Limits, options: http.RequestOptions = {}): AsyncGenerator<Buffer> {
  const request = (url.protocol === "https:" ? https : http).get(url, { ...options, signal: limits.signal });
  try {
    const [response] = (await once(request, "response")) as [http.IncomingMessage];
    if (response.statusCode !== 200)
      throw new Unreadable(`${url.pathname} answered with status ${response.statusCode}`);
    let size = 0;
    for await (const chunk of response as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > limits.bytes)
        throw new Unreadable(`${url.pathname} is larger than the limit of ${limits.bytes / 2 ** 20} MiB`);
      yield chunk;
    }
  } finally {
    // The answer, or the reason for having none, is already in hand.
    request.on("error", () => {}).destroy();
  }
}

/** An admin port that the operator has made reachable. Its name leaves out any credentials in the URL. */
export function adminAt(base: URL): Admin {
  const prefix = base.pathname.replace(/\/$/, "");
  return { name: base.host + prefix, get: (path, limits) => getBody(new URL(prefix + path, base), limits) };
}
