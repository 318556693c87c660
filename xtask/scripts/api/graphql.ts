// GraphQL operations and replies against GitHub's schema.

import { readFileSync } from "node:fs";
import {
  buildSchema,
  type DocumentNode,
  type FieldNode,
  type FragmentDefinitionNode,
  type GraphQLObjectType,
  type GraphQLOutputType,
  getOperationAST,
  getVariableValues,
  isAbstractType,
  isLeafType,
  isListType,
  isNonNullType,
  Kind,
  parse,
  validate,
} from "graphql";
import { collectFields, collectSubfields } from "graphql/execution/collectFields.js";

interface Request {
  query: string;
  variables?: Record<string, unknown> | null;
  operationName?: string;
}

type Fields = Map<string, readonly FieldNode[]>;
type Data = Record<string, unknown>;

const source = new URL("schema.graphql", import.meta.resolve("@octokit/graphql-schema"));
const schema = buildSchema(readFileSync(source, "utf8"), { assumeValid: true, assumeValidSDL: true });

export function checkQueryText(text: string): string[] {
  try {
    return validate(schema, parse(text)).map((error) => error.message);
  } catch (error) {
    return [String(error)];
  }
}

export function checkOperation(request: unknown, reply: unknown): string[] {
  const { query, variables, operationName } = request as Request;
  const { data, errors = [] } = (reply ?? {}) as { data?: Data; errors?: { type?: string; message: string }[] };
  const invalid = checkQueryText(query);
  if (invalid.length > 0) {
    return invalid;
  }
  const document = parse(query);
  const operation = getOperationAST(document, operationName);
  const root = operation && schema.getRootType(operation.operation);
  if (!operation || !root) {
    return ["it names no operation"];
  }
  const values = getVariableValues(schema, operation.variableDefinitions ?? [], variables ?? {});
  if (values.errors) {
    return values.errors.map((error) => error.message);
  }
  if (errors.length > 0 || !data) {
    // A field that only the twin lacks is a gap in it.
    return errors.filter((error) => error.type === "UNDEFINED_FIELD").map((error) => error.message);
  }
  const reader = new ReplyReader(document, values.coerced);
  return reader.object(
    root,
    collectFields(schema, reader.fragments, values.coerced, root, operation.selectionSet),
    data,
  );
}

/** Compares a reply with what its query selects. */
class ReplyReader {
  readonly fragments: Record<string, FragmentDefinitionNode>;
  readonly variables: Data;

  constructor(document: DocumentNode, variables: Data) {
    const fragments = document.definitions.filter((definition) => definition.kind === Kind.FRAGMENT_DEFINITION);
    this.fragments = Object.fromEntries(fragments.map((fragment) => [fragment.name.value, fragment]));
    this.variables = variables;
  }

  object(type: GraphQLObjectType, fields: Fields, data: Data): string[] {
    const unasked = Object.keys(data).filter((key) => !fields.has(key));
    const found = [...fields].flatMap(([key, nodes]) => {
      const name = nodes[0].name.value;
      if (name.startsWith("__")) {
        return name === "__typename" && data[key] !== type.name ? [`${data[key]} should be ${type.name}`] : [];
      }
      return this.value(`${type.name}.${name}`, type.getFields()[name].type, nodes, data[key]);
    });
    return [...found, ...unasked.map((key) => `${type.name} has ${key}, which was not selected`)];
  }

  value(where: string, type: GraphQLOutputType, nodes: readonly FieldNode[], value: unknown): string[] {
    if (value === undefined || value === null) {
      return value === undefined || isNonNullType(type) ? [`${where} is ${value}`] : [];
    }
    if (isNonNullType(type)) {
      return this.value(where, type.ofType, nodes, value);
    }
    if (isListType(type)) {
      return Array.isArray(value)
        ? value.flatMap((item) => this.value(where, type.ofType, nodes, item))
        : [`${where} is no list`];
    }
    if (isLeafType(type)) {
      try {
        type.parseValue(value);
        return [];
      } catch {
        return [`${where} is not a ${type.name}: ${JSON.stringify(value)}`];
      }
    }
    // An object of an abstract type is right if it is right as any of that type's members.
    const members = isAbstractType(type) ? schema.getPossibleTypes(type) : [type];
    const readings = members.map((member) =>
      this.object(member, collectSubfields(schema, this.fragments, this.variables, member, nodes), value as Data),
    );
    return readings.reduce((best, reading) => (reading.length < best.length ? reading : best));
  }
}
