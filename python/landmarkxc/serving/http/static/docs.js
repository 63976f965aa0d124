import { answer, byId, call, element } from "./shared.js";

const JSON_TYPE = "application/json";
const code = (text) => element("code", {}, text);
const nameOf = (schema) => schema.$ref.split("/").pop();

function typeOf(schema) {
  if (schema.$ref) return nameOf(schema);
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" | ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" or ");
  if (schema.prefixItems) return `[${schema.prefixItems.map(typeOf).join(", ")}]`;
  if (schema.items) {
    return `list of ${typeOf(schema.items)}${schema.maxItems ? ` (up to ${schema.maxItems})` : ""}`;
  }
  return "maximum" in schema ? `${schema.type} up to ${schema.maximum}` : schema.type;
}

function fieldTable(fields) {
  const rows = fields.map(([name, schema, place = ""]) => {
    const usual = (schema.default ?? null) === null ? "" : ` Default: ${schema.default}.`;
    const cells = [code(name), place, typeOf(schema), (schema.description ?? "") + usual];
    return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
  });
  return element("table", { className: "schema" }, ...rows);
}

function trial(path, projects, body) {
  const options = (projects ?? []).map((name) => element("option", { value: name }, name));
  const project = element("select", { ariaLabel: "project_id", hidden: !projects }, ...options);
  const examples = body?.required.map((name) => [name, body.properties[name].examples[0]]) ?? [];
  const value = JSON.stringify(Object.fromEntries(examples), null, 2);
  const input = element("textarea", { ariaLabel: "Body", rows: 6, value, hidden: !body });
  input.spellcheck = false;
  const output = element("pre", { hidden: true });
  async function send() {
    const address = "." + path.replace("{project_id}", encodeURIComponent(project.value));
    try {
      const reply = await call(address, body && input.value);
      const isJson = reply.headers.get("Content-Type")?.includes("json");
      const content = isJson ? JSON.stringify(await reply.json(), null, 2) : await reply.text();
      output.textContent = `${reply.status} ${reply.statusText}\n${content}`;
    } catch (error) {
      output.textContent = error.message;
    }
    output.hidden = false;
  }
  const button = element("button", { onclick: send }, "Send");
  return [input, element("div", { className: "fields" }, project, button), output];
}

function describe(path, method, operation, schemas) {
  const kinds = operation.requestBody?.content;
  const given = kinds?.[JSON_TYPE].schema;
  const body = given?.$ref ? schemas[nameOf(given)] : given;
  const fields = [
    ...Object.entries(body?.properties ?? {}).map((field) => [...field, "body"]),
    ...operation.parameters.map(({ name, schema, description, in: place }) => [
      name,
      { description, ...schema },
      place,
    ]),
  ];
  const reply = typeOf(Object.values(operation.responses["200"].content)[0].schema);
  const takes = kinds ? `Takes ${Object.keys(kinds).join(", ")}. ` : "";
  const verb = element("b", {}, method.toUpperCase());
  return element(
    "details",
    { className: "card", open: path.endsWith("/suggest") },
    element("summary", {}, verb, code(path), operation.summary),
    fieldTable(fields),
    element("p", { className: "quiet" }, `${takes}Gives ${reply}, or Problem.`),
    ...trial(path, operation.parameters.find((each) => each.in === "path")?.schema.enum, body),
  );
}

try {
  const { info, paths, components } = await answer("v1/openapi.json");
  byId("about").textContent = `Version ${info.version}. ${info.description}`;
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, operation] of Object.entries(methods)) {
      byId("calls").append(describe(path, method, operation, components.schemas));
    }
  }
  for (const [name, schema] of Object.entries(components.schemas)) {
    const summary = element("summary", {}, code(name), schema.description.replaceAll("`", ""));
    const table = fieldTable(Object.entries(schema.properties));
    byId("schemas").append(element("details", { className: "card" }, summary, table));
  }
} catch (error) {
  Object.assign(byId("about"), { textContent: error.message, className: "error" });
}
