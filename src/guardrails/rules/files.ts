import { Buffer } from "node:buffer";
import { ScalarType, type DescField } from "@bufbuild/protobuf";
import { commandsIn, type Use } from "../../envoy/values/format.js";
import { defineCodes } from "../../lib/code.js";
import type { Json } from "../../lib/json.js";
import { nameOfField, type Difference } from "../difference.js";
import { violationsAmong, type Rule, type Violation } from "../rule.js";

const codes = defineCodes({
  PW603: {
    severity: "error",
    category: "guardrail",
    rule: "files",
    title: "reaches the proxy's files",
    detail: "Files, Unix sockets, environment variables or cloud credentials of the proxy.",
  },
});

/** A field that is named like a file is taken for one, so that a newer schema's are caught too. */
const namedLikeFile = /(^|_)(file|filename|filepath|directory)$|_path$|^(file_)?path_prefix$/;

const notFiles = /\.(request_path|post_path)$|^HttpService\.path_prefix$/;

const localFields = new Set([
  "Address.pipe",
  "Address.envoy_internal_address",
  "ConfigSource.path",
  "ConfigSource.path_config_source",
  "CustomTag.environment",
  "DataSource.environment_variable",
  "FileAccessLog.path",
  "GrpcJsonTranscoder.proto_descriptor",
  "GoogleGrpc.call_credentials",
  "GoogleGrpc.channel_credentials_plugin",
  "GoogleGrpc.call_credentials_plugin",
  "TlsKeyLog.path",
  "WatchedDirectory.path",
]);

/** Extensions that use the proxy's disk, environment or cloud identity even with no path given. */
const localTypes =
  /\.(file_system_\w+|file_server|file_content|async_files|environment_variable|resource_detectors|tap|aws|aws_lambda|aws_request_signing|gcp_authn|s2a)\./;

const streams: readonly Json[] = ["/dev/stdout", "/dev/stderr", "/dev/null"];

/** CEL's `xds` holds the node's metadata. */
const isLocalCommand = ({ name, parameter }: Use): boolean =>
  ["ENVIRONMENT", "FILE_CONTENT", "SECRET"].includes(name) ||
  (name.endsWith("CEL") && /\bxds\b(?!\.(cluster|route)_name)/.test(parameter));

function isLocal(field: DescField): boolean {
  const name = nameOfField(field);
  return (
    localFields.has(name) ||
    (field.scalar === ScalarType.STRING && namedLikeFile.test(field.name) && !notFiles.test(name))
  );
}

function textsOf(value: Json, field: DescField | undefined): string[] {
  if (typeof value === "string")
    return [field?.scalar === ScalarType.BYTES ? Buffer.from(value, "base64").toString("latin1") : value];
  return typeof value === "object" && value !== null
    ? Object.values(value).flatMap((item) => textsOf(item, undefined))
    : [];
}

const violation = (cause: string): Violation => ({
  code: codes.PW603,
  cause,
  fix: "give the content inline, or ask the cluster's operator for an exception",
});

/** In a header value, a body or a log format. */
export function formatViolation({ after, kind, trail }: Difference): Violation | undefined {
  if (after === undefined || kind === "reordered") return undefined;
  const last = trail.at(-1);
  return textsOf(after, last).flatMap(commandsIn).some(isLocalCommand)
    ? violation(`a format command in ${nameOfField(last)} reads the proxy's environment, files or secrets`)
    : undefined;
}

function fileViolation(difference: Difference): Violation | undefined {
  const { after, kind, trail, holders } = difference;
  if (after === undefined || kind === "reordered") return undefined;
  const last = trail.at(-1);
  if (nameOfField(last) === "FileAccessLog.path" && streams.includes(after)) return undefined;
  const field = trail.find(isLocal);
  if (field) return violation(`${nameOfField(field)} reaches a file, socket or variable of the proxy's`);
  const type = holders.find(({ message }) => localTypes.test(message.typeName))?.message.name;
  if (type) return violation(`${type} uses the proxy's files, environment or credentials`);
  return formatViolation(difference);
}

export const filesRule: Rule = {
  codes,
  enabledBy: "baseline",
  judgesValueAlone: true,
  edit: ({ differences }) => violationsAmong(differences, fileViolation),
};
