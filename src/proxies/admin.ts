import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";

/** One Envoy's admin port, however it is reached. */
export interface Admin {
  readonly name: string;
  readonly terminating?: boolean;
  readonly drainSeconds?: number;
  /** The admin port changes things only on POST, so GET is all that there is. */
  get(path: string, limits: Limits): Promise<string>;
}

export interface Limits {
  readonly bytes: number;
  readonly signal: AbortSignal;
}

/** A proxy cannot be read. The message is fit to show to the author of a change; the `cause` may not be. */
export class Unreadable extends Error {}

/** The body of a 200 answer. Redirects are not followed. */
export async function getText(url: URL, { bytes, signal }: Limits, options: http.RequestOptions = {}): Promise<string> {
  const request = (url.protocol === "https:" ? https : http).get(url, { ...options, signal });
  try {
    const [response] = (await once(request, "response")) as [http.IncomingMessage];
    if (response.statusCode !== 200)
      throw new Unreadable(`${url.pathname} answered with status ${response.statusCode}`);
    return await text(atMost(bytes, response, url.pathname));
  } finally {
    // The answer, or the reason for having none, is already in hand.
    request.on("error", () => {}).destroy();
  }
}

async function* atMost(bytes: number, chunks: AsyncIterable<Buffer>, what: string): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > bytes) throw new Unreadable(`${what} is larger than the limit of ${bytes / 2 ** 20} MiB`);
    yield chunk;
  }
}

/** An admin port that the operator has made reachable. Its name leaves out any credentials in the URL. */
export function adminAt(base: URL): Admin {
  const prefix = base.pathname.replace(/\/$/, "");
  return { name: base.host + prefix, get: (path, limits) => getText(new URL(prefix + path, base), limits) };
}
