import type { DescMessage } from "@bufbuild/protobuf";

export const anyType = "google.protobuf.Any";

const ownForms = new Set(
  ["Any", "Duration", "Timestamp", "FieldMask", "Struct", "ListValue", "Value", "Empty"]
    .concat(
      ["Bool", "String", "Bytes", "Int32", "Int64", "UInt32", "UInt64", "Float", "Double"].map(
        (type) => `${type}Value`,
      ),
    )
    .map((name) => `google.protobuf.${name}`),
);

/** Whether protojson writes the type in a form of its own, rather than field by field. */
export const hasOwnJsonForm = (message: DescMessage): boolean => ownForms.has(message.typeName);

export const isTypedStruct = (typeName: string): boolean =>
  typeName === "xds.type.v3.TypedStruct" || typeName === "udpa.type.v1.TypedStruct";
