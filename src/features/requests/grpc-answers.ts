import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import type { StubAnswer } from "./probe.js";

// The services' own messages are not in Envoy Gateway's schema, so the few fields that a stub sets are written by number.

type Field = readonly [number: number, value: number | string | readonly Field[]];

function encoded(fields: readonly Field[]): Uint8Array {
  const writer = new BinaryWriter();
  for (const [number, value] of fields) {
    if (typeof value === "number") writer.tag(number, WireType.Varint).uint32(value);
    else
      writer
        .tag(number, WireType.LengthDelimited)
        .bytes(typeof value === "string" ? Buffer.from(value) : encoded(value));
  }
  return writer.finish();
}

const permissionDenied = 7;

/** envoy.service.auth.v3.CheckResponse: `status`, and `ok_response` or `denied_response`. */
function checkResponse({ status = 200, headers = {}, body = "" }: StubAnswer): Field[] {
  const options = Object.entries(headers).map(([key, value]): Field => [
    2,
    [
      [
        1,
        [
          [1, key],
          [2, value],
        ],
      ],
    ],
  ]);
  if (status === 200)
    return [
      [1, []],
      [3, options],
    ];
  return [
    [1, [[1, permissionDenied]]],
    [2, [[1, [[1, status]]], ...options, [3, body]]],
  ];
}

export const rateLimitMethod = "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit";

/** The framed message with which a gRPC stub answers a call. Undefined where it fails the call, as for a status from 500. */
export function grpcAnswer(method: string, answer: StubAnswer): Buffer | undefined {
  const { status = 200 } = answer;
  if (status >= 500) return undefined;
  // envoy.service.ratelimit.v3.RateLimitResponse: `overall_code` is OK or OVER_LIMIT.
  const limit: Field[] = method === rateLimitMethod ? [[1, status === 429 ? 2 : 1]] : [];
  const message = encoded(method.endsWith(".Authorization/Check") ? checkResponse(answer) : limit);
  const frame = Buffer.concat([Buffer.alloc(5), message]);
  frame.writeUInt32BE(message.length, 1);
  return frame;
}
