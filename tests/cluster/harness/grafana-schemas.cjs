// Turns Grafana's published TypeScript types into one JSON Schema each. tests/cluster/install runs this in the
// folder that has the npm packages, and harness/grafana.py reads the result from there.
const fs = require("node:fs");
const { createGenerator } = require("ts-json-schema-generator");

const types = "./node_modules/@grafana/schema/dist/types";
const panel = (name) => `${types}/raw/composable/${name}/panelcfg/x/types.gen`;
const wanted = {
  dashboard: ["Dashboard", types],
  stat_options: ["Options", panel("stat")],
  table_options: ["Options", panel("table")],
  table_custom: ["TableFieldOptions", types],
  timeseries_options: ["Options", panel("timeseries")],
  timeseries_custom: ["GraphFieldConfig", types],
};

const lines = Object.entries(wanted).map(
  ([name, [type, file]]) => `import { ${type} as Their_${name} } from "${file}"; export type ${name} = Their_${name};`,
);
fs.writeFileSync("wanted.ts", lines.join("\n"));
// Exposing the inner types fails, because two of them have the same name.
const generator = createGenerator({ path: "wanted.ts", expose: "none", skipTypeCheck: true });
const schemas = Object.keys(wanted).map((name) => [name, generator.createSchema(name)]);
fs.writeFileSync("schemas.json", JSON.stringify(Object.fromEntries(schemas)));
