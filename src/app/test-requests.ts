import { validateHeaderName, validateHeaderValue } from "node:http";
import { isIP } from "node:net";
import { InputError } from "../adapters/files/text.js";
import type { Expectation, HeaderValues, Probe, StubAnswer } from "../features/requests/probe.js";
import { parseRequest } from "../features/trace/request.js";
import { parseGatewayId } from "../kube/gateway-id.js";
import { numberAt, objectAt, stringAt, stringsAt, type Json, type JsonObject } from "../lib/json.js";
import { quoted } from "../lib/text.js";
import { isHttp } from "../traffic/request/request.js";

// These read what `testFileSchema` has passed, without its nulls, and throw InputError for what a schema cannot tell.

function headersAt(holder: Json | undefined, key: string): HeaderValues | undefined {
  const entries = Object.entries((objectAt(holder, key) ?? {}) as HeaderValues).map(([name, value]) => {
    try {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    } catch (cause) {
      throw new InputError(`the header ${quoted(name)} has a character that HTTP does not allow`, { cause });
    }
    return [name.toLowerCase(), value] as const;
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

const stubsIn = (holder: JsonObject): [string, StubAnswer][] =>
  Object.entries(objectAt(holder, "stubs") ?? {}).map(([name, answer]) => [
    name,
    { ...(answer as StubAnswer), headers: headersAt(answer, "headers") },
  ]);

function expectationOf(written: JsonObject, repeat: number): Expectation {
  const names = (key: string): string[] | undefined =>
    stringsAt(written, key).length > 0 ? stringsAt(written, key).map((name) => name.toLowerCase()) : undefined;
  const expect: Expectation = {
    ...written,
    headers: headersAt(written, "headers"),
    withoutHeaders: names("withoutHeaders"),
    backendHeaders: headersAt(written, "backendHeaders"),
    withoutBackendHeaders: names("withoutBackendHeaders"),
  };
  const { atLeast = 1, ...checks } = expect;
  const count = Object.values(checks).filter((check) => check !== undefined).length;
  if (count === 0) throw new InputError("it expects nothing. Fix: give expect a member such as status");
  if (expect.closed && count > 1) throw new InputError("a closed connection has no answer. Fix: expect only closed");
  if (expect.backend === "none" && (expect.path ?? expect.backendHeaders ?? expect.withoutBackendHeaders))
    throw new InputError("it expects no backend, and also what the backend sees");
  if (atLeast > repeat) throw new InputError(`atLeast is ${atLeast}, but repeat is ${repeat}`);
  return expect;
}

/** One item of the `requests` of `testCase`. */
export function probeOf(written: JsonObject, testCase: JsonObject): Probe {
  const [url = "", method = "GET", from, clientCertificate, gateway] = [
    "url",
    "method",
    "from",
    "clientCertificate",
    "gateway",
  ].map((key) => stringAt(written, key));
  const request = parseRequest(url, method.toUpperCase(), []);
  const [headers = {}, claims] = [headersAt(written, "headers"), objectAt(written, "claims")];
  if (!isHttp(request)) throw new InputError("the URL must start with http:// or https://");
  if (from !== undefined && (!isIP(from) || from.includes("%")))
    throw new InputError(`from: ${quoted(from)} is not an IP address`);
  if (clientCertificate !== undefined && request.scheme !== "https")
    throw new InputError("a client certificate needs an https:// URL");
  if (claims && headers.authorization)
    throw new InputError("claims make the authorization header, so give only one of the two");
  const repeat = numberAt(written, "repeat") ?? 1;
  return {
    request: { ...request, headers: Object.entries(headers), alpn: ["http/1.1"] },
    body: stringAt(written, "body"),
    from,
    claims,
    clientCertificate,
    gateway: gateway === undefined ? undefined : parseGatewayId(gateway),
    repeat,
    parallel: written.parallel === true,
    stubs: new Map([...stubsIn(written), ...stubsIn(testCase).filter(([name]) => !objectAt(written, "stubs", name))]),
    expect: expectationOf(objectAt(written, "expect") ?? {}, repeat),
  };
}
