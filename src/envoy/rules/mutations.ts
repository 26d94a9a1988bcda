import {
  all,
  atLeastOne,
  atMostOne,
  exactlyOne,
  inPackage,
  messages,
  must,
  notBuilt,
  strings,
  values,
} from "../compose.js";
import type { Check } from "../compose.js";
import type { Rule, Rules } from "../rule.js";
import { content } from "../values/data-source.js";
import { bodyCommands } from "../values/format-commands.js";
import { eachLeaf, formatWith, modernised, withFormatters } from "../values/format.js";

// These filters give the format strings inside them further commands, so they judge those strings in place of the
// rules for headers and for formats.

const appendedValues = (mutations: string, format: Check<string>): Rule =>
  strings(`${mutations}.*.append.header.value`, notBuilt, (value, context) => format(modernised(value), context));

const queryMutation = (format: Check<string>): Rule =>
  all(
    exactlyOne("append", "remove"),
    messages("append", atLeastOne("record")),
    messages(
      "append.record",
      must((record) => typeof record.value === "string", "a query parameter's value must be a string", "quote it"),
      strings("value", format),
    ),
  );

const headerMutations = withFormatters((format) =>
  all(
    appendedValues(
      "request_mutations|response_mutations|request_trailers_mutations|response_trailers_mutations",
      format,
    ),
    messages("query_parameter_mutations.*", queryMutation(format)),
  ),
);

/** Transformation in source/extensions/filters/http/transform/transform.cc. */
const transformation = all(
  appendedValues("headers_mutations", formatWith([], bodyCommands)),
  messages(
    "body_transformation.body_format",
    withFormatters(
      (format) =>
        all(
          strings("text_format", notBuilt, format),
          values("json_format", notBuilt, eachLeaf(format)),
          messages("text_format_source", content(all(notBuilt, format))),
        ),
      bodyCommands,
    ),
  ),
);

export const mutationRules: Rules = inPackage("envoy.extensions.filters.http", {
  "header_mutation.v3.Mutations": headerMutations,
  "transform.v3.TransformConfig": atMostOne("clear_cluster_cache", "clear_route_cache"),
  "transform.v3.Transformation": transformation,
});
