// Writes the types that the scripts import as `#protocol`, from the snapshot of `crs schema`.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";

const ROOT = new URL("../../../", import.meta.url);

/** The TypeScript type of the values that fit a JSON Schema. */
function typeOf(schema) {
  if (typeof schema === "boolean") return schema ? "unknown" : "never";
  if (schema.$ref) {
    const name = schema.$ref.split("/").at(-1);
    return schema.properties ? `(${name} & ${objectType(schema)})` : name;
  }
  if ("const" in schema) return JSON.stringify(schema.const);
  if (schema.enum) return union(schema.enum.map((value) => JSON.stringify(value)));
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return union(choices.map(typeOf));
  if (!schema.type) return "unknown";
  return union([schema.type].flat().map((name) => typeNamed(name, schema)));
}

function typeNamed(name, schema) {
  switch (name) {
    case "integer":
      return "number";
    case "object":
      return objectType(schema);
    case "array":
      if (schema.prefixItems) return `[${schema.prefixItems.map(typeOf).join(", ")}]`;
      return `${typeOf(schema.items ?? true)}[]`;
    default:
      return name;
  }
}

function objectType({ properties, required = [], additionalProperties = true }) {
  if (!properties) return `Record<string, ${typeOf(additionalProperties)}>`;
  const fields = Object.entries(properties).map(([name, field]) => {
    const optional = required.includes(name) ? "" : "?";
    return `${commentOn(field)}${JSON.stringify(name)}${optional}: ${typeOf(field)};\n`;
  });
  return `{\n${fields.join("")}}`;
}

function union(types) {
  return types.length === 1 ? types[0] : `(${types.join(" | ")})`;
}

function commentOn({ description }) {
  return description ? `/** ${description.replaceAll("*/", "*\\/")} */\n` : "";
}

function declarations({ methods, notifications, $defs }) {
  const methodFields = Object.entries(methods).map(([name, method]) => {
    const type = `{ params: ${typeOf(method.params)}; result: ${typeOf(method.result)} }`;
    return `${commentOn(method)}${name}: ${type};`;
  });
  const notificationFields = Object.entries(notifications).map(
    ([name, notification]) => `${commentOn(notification)}${name}: ${typeOf(notification.params)};`,
  );
  const namedTypes = Object.entries($defs).map(
    ([name, schema]) => `${commentOn(schema)}export type ${name} = ${typeOf(schema)};`,
  );
  return [
    `export interface Methods {\n${methodFields.join("\n")}\n}`,
    `export interface Notifications {\n${notificationFields.join("\n")}\n}`,
    ...namedTypes,
  ].join("\n\n");
}

const snapshot = JSON.parse(readFileSync(new URL("fixtures/protocol.schema.json", ROOT), "utf8"));
mkdirSync(new URL("target", ROOT), { recursive: true });
writeFileSync(new URL("target/protocol.d.ts", ROOT), declarations(snapshot));
