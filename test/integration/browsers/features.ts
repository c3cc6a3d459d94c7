// Finds what a script or a style sheet uses that some browsers lack, by MDN's data.
import { createRequire } from "node:module";
import { parse as parseScript } from "acorn";
import { full } from "acorn-walk";
import { parse as parseStyles, walk } from "css-tree";

const { api, css, html, javascript } = createRequire(import.meta.url)("@mdn/browser-compat-data");

const membersOf = (feature) => Object.entries(feature ?? {}).filter(([name]) => name !== "__compat");
const allUnder = (feature) => membersOf(feature).flatMap((member) => [member, ...allUnder(member[1])]);
const named = (members, name) => members.filter(([key]) => key === name).map(([, feature]) => feature);

const GLOBALS = { ...api, ...javascript.builtins };
const INSTANCES = {
  window: "Window",
  globalThis: "Window",
  document: "Document",
  navigator: "Navigator",
  crypto: "Crypto",
  performance: "Performance",
};
const METHODS = [...Object.values(GLOBALS), ...membersOf(GLOBALS.Intl).map(([, feature]) => feature)].flatMap(
  membersOf,
);
const INTL_OPTIONS = allUnder(GLOBALS.Intl);
const CSS_FUNCTIONS = [...allUnder(css.types), ...allUnder(css.properties)];

/** `browsers` gives the oldest version of each, by MDN's name for it. */
export function featuresLackedBy(browsers) {
  function has(browser, feature) {
    const isOldEnough = (version) => version && Number(version.replace("≤", "")) <= browsers[browser];
    const isUsable = (support) => !(support.flags || support.prefix || support.alternative_name);
    return [feature.__compat.support[browser]]
      .flat()
      .some(
        (support) =>
          support && isUsable(support) && isOldEnough(support.version_added) && !isOldEnough(support.version_removed),
      );
  }

  /** Runs `find`, which tells of each use: its name, and the features that it may be. */
  function lacking(find) {
    const found = new Set();
    find((name, ...features) => {
      const known = features.filter((feature) => feature?.__compat);
      const isLackedBy = (browser) => !known.some((feature) => has(browser, feature));
      if (known.length > 0 && Object.keys(browsers).some(isLackedBy)) found.add(name);
    });
    return [...found].sort();
  }
  return {
    inScript: (code) => lacking((use) => scanScript(code, use)),
    inStyles: (code) => lacking((use) => scanStyles(code, use)),
  };
}

/** A bundle has no types, so a method counts as lacking only if a browser has none of that name, on any object. */
function scanScript(code, use) {
  const nodes = [];
  full(parseScript(code, { ecmaVersion: "latest", sourceType: "module" }), (node) => nodes.push(node));
  const ownNames = new Set(nodes.map((node) => node.key?.name ?? node.left?.property?.name));

  for (const { type, name, object, property, computed, callee, key, value, regex, arguments: args } of nodes) {
    if (type === "Identifier") use(name, GLOBALS[name], api.Window[name]);
    if (type === "MemberExpression" && !computed) {
      const owner = GLOBALS[INSTANCES[object.name] ?? object.name];
      use(`${object.name}.${property.name}`, owner?.[property.name], owner?.[`${property.name}_static`]);
    }
    const method = type === "CallExpression" && !callee.computed && callee.property?.name;
    if (method && !ownNames.has(method))
      use(`.${method}()`, ...named(METHODS, method), ...named(METHODS, `${method}_static`));
    // JSX becomes a call with the element's name and its attributes.
    if (args?.[1]?.type === "ObjectExpression") use(`<${args[0].value}>`, html.elements[args[0].value]);
    if (type === "Property" && key.name === "type")
      use(`<input type=${value.value}>`, html.elements.input[`type_${value.value}`]);
    if (type === "Property") use(`Intl's ${key.name}`, ...named(INTL_OPTIONS, `options_${key.name}_parameter`));
    const pattern = regex?.pattern ?? (callee?.name === "RegExp" && args[0].value);
    if (/\(\?<[=!]/.test(pattern)) use("lookbehind", javascript.regular_expressions.lookbehind_assertion);
  }
}

function scanStyles(code, use) {
  walk(parseStyles(code, { parseCustomProperty: true }), function ({ type, name, property, unit }) {
    if (type === "Declaration") use(property, css.properties[property]);
    if (type === "Identifier" && this.declaration) {
      use(`${this.declaration.property}: ${name}`, css.properties[this.declaration.property]?.[name]);
    }
    if (type === "PseudoClassSelector" || type === "PseudoElementSelector") use(`:${name}`, css.selectors[name]);
    if (type === "Atrule") use(`@${name}`, css["at-rules"][name]);
    if (type === "Feature") use(`@media (${name})`, css["at-rules"].media[name]);
    if (type === "Function") use(`${name}()`, ...named(CSS_FUNCTIONS, name));
    if (type === "Dimension") {
      // MDN has one entry for all of dvh, svw, cqi and their like.
      const family = /^[dsl]v/.test(unit)
        ? "viewport_percentage_units_dynamic"
        : unit.replace(/^cq.*/, "container_query_length_units");
      use(`the unit ${unit}`, css.types.length[family]);
    }
  });
}
