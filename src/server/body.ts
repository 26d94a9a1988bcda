import type { IncomingMessage } from "node:http";
import { HttpError } from "./errors.js";
import type { Limits } from "./limits.js";

export interface Body {
  readonly json: unknown;
  readonly bytes: number;
}

export type BodyReader = (request: IncomingMessage) => Promise<Body>;

const [quote, backslash, comma, openList, openObject] = Buffer.from('"\\,[{');

/** An upper bound on the values in a JSON text, at a small part of the cost of parsing it. */
function countValues(json: Buffer): number {
  let count = 1;
  let inString = false;
  for (let index = 0; index < json.length; index++) {
    const byte = json[index];
    if (byte === quote) inString = !inString;
    else if (byte === backslash) index++;
    else if (!inString && (byte === comma || byte === openList || byte === openObject)) count++;
  }
  return count;
}

function parse(body: Buffer, limits: Limits): unknown {
  if (body.length === 0) throw new HttpError(400, "the body is empty: send an AdmissionReview");
  if (body.length > limits.smallBodyBytes && countValues(body) > limits.values)
    throw new HttpError(413, `the body holds more than ${limits.values} JSON values`);
  try {
    return JSON.parse(body.toString());
  } catch {
    // The parser's message is left out: it quotes the body, and errors are logged.
    throw new HttpError(400, "the body is not valid JSON");
  }
}

const tooLarge = (limit: number) => new HttpError(413, `the body is larger than ${limit} bytes`);

/** Express's parsers read an oversized body to its end before they report it, and an endless one has none. */
const receive = (request: IncomingMessage, limit: number): Promise<Buffer> =>
  new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    request.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= limit) return void chunks.push(chunk);
      chunks.length = 0;
      request.removeAllListeners("data");
      reject(tooLarge(limit));
    });
    request.on("end", () => resolve(Buffer.concat(chunks.splice(0))));
    request.on("error", () => reject(new HttpError(400, "the body did not arrive in full")));
  });

/** Reads JSON bodies within `limits`. Rejects only with an HttpError. */
export function bodyReader(limits: Limits): BodyReader {
  let arriving = 0;
  return async (request) => {
    const { headers } = request;
    if (!/^application\/json\s*(;|$)/i.test(headers["content-type"] ?? ""))
      throw new HttpError(415, "the content type must be application/json");
    if ((headers["content-encoding"] ?? "identity") !== "identity")
      throw new HttpError(415, "the body must have no content encoding");
    // A chunked body may turn out to be of any size.
    const announced = Number(headers["content-length"] ?? limits.bodyBytes);
    if (announced > limits.bodyBytes) throw tooLarge(limits.bodyBytes);
    const reserved = announced > limits.smallBodyBytes ? announced : 0;
    if (arriving + reserved > limits.arrivingBytes) throw new HttpError(429, "too many large bodies are arriving");

    arriving += reserved;
    try {
      const body = await receive(request, limits.bodyBytes);
      return { json: parse(body, limits), bytes: body.length };
    } finally {
      arriving -= reserved;
    }
  };
}
