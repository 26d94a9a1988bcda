import type { DescField, DescMessage, FileRegistry } from "@bufbuild/protobuf";
import { memoised } from "../lib/memo.js";
import { lazyRegistry } from "./lazy-registry.js";
import { resourceTypeNames, typeNameOf, type ResourceType } from "./resource.js";

/** The protobuf types that one release of Envoy Gateway registers. */
export class Schema {
  readonly registry: FileRegistry;
  readonly #resources: Partial<Record<ResourceType, DescMessage>> = {};

  /** `descriptors` is a binary FileDescriptorSet; `version` is the release that it was taken from, such as `v1.9.0`. */
  constructor(
    descriptors: Uint8Array,
    readonly version: string,
  ) {
    this.registry = lazyRegistry(descriptors);
  }

  /** Takes a full name or a type URL. */
  find(type: string): DescMessage | undefined {
    return this.registry.getMessage(typeNameOf(type));
  }

  message(typeName: string): DescMessage {
    const message = this.find(typeName);
    if (!message) throw new Error(`the descriptor set for ${this.version} lacks ${typeName}`);
    return message;
  }

  resource(type: ResourceType): DescMessage {
    return (this.#resources[type] ??= this.message(resourceTypeNames[type]));
  }

  messageNames(): string[] {
    return [...this.registry].flatMap((type) => (type.kind === "message" ? [type.typeName] : []));
  }
}

const fieldsByName = memoised(
  ({ fields }: DescMessage) =>
    new Map([
      ...fields.map((field) => [field.name, field] as const),
      ...fields.map((field) => [field.jsonName, field] as const),
    ]),
);

/** A field by its snake_case or its lowerCamel name, as protojson accepts both. */
export const fieldOf = (message: DescMessage, name: string): DescField | undefined => fieldsByName(message).get(name);

export const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
