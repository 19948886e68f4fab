import type { Component, Level, Message, SarifResult, Rule, RuleReference, SarifRun } from "./schema.ts";

/** SARIF describes rules and kinds of notification in the same way, in two lists. */
type DescriptorList = "rules" | "notifications";

const OVERRIDES = {
  rules: "ruleConfigurationOverrides",
  notifications: "notificationConfigurationOverrides",
} as const;

interface Descriptor {
  component: Component;
  rule?: Rule;
}

/** Returns a function that gives a result's rule id, level and message, with all that the run's rules supply. */
export function readRules(
  run: SarifRun,
): (result: SarifResult) => { rule: string; level: Level; message: string } {
  const lookUp = readDescriptors(run, "rules");
  return (result) => {
    const id = result.ruleId ?? result.rule?.id;
    const { component, rule, level } = lookUp(
      { ...result.rule, id, index: result.rule?.index ?? result.ruleIndex },
      result.provenance?.invocationIndex ?? (run.invocations?.length === 1 ? 0 : -1),
    );
    const name = id || rule?.id || run.tool.driver.name || "sarif";
    return {
      rule: name,
      level: result.level ?? ((result.kind ?? "fail") === "fail" ? level : "none"),
      message: formatMessage(result.message, component, rule) || rule?.shortDescription?.text || name,
    };
  };
}

/** Returns a function that finds what a reference names, and the level that it has in one of the run's invocations. */
export function readDescriptors(
  run: SarifRun,
  list: DescriptorList,
): (reference: RuleReference, invocationIndex: number) => Descriptor & { level: Level } {
  const { driver } = run.tool;
  const extensions = run.tool.extensions ?? [];
  const components = [driver, ...extensions];
  const byName = new Map(components.map((component) => [component, indexRules(component[list] ?? [])]));

  function find({ id, index, guid, toolComponent: named }: RuleReference): Descriptor {
    const component =
      extensions[named?.index ?? -1] ??
      components.find((each) =>
        named?.guid ? each.guid === named.guid : named?.name && each.name === named.name,
      ) ??
      driver;
    const inComponent = (each: Component) => {
      const rules = byName.get(each);
      // An id may have one more level than its rule's, as in CA5350/md5.
      return rules?.get(guid ?? "") ?? rules?.get(id ?? "") ?? rules?.get(id?.replace(/\/[^/]*$/, "") ?? "");
    };
    const rule = component[list]?.[index ?? -1] ?? inComponent(component);
    const other = rule || named ? undefined : extensions.find(inComponent);
    return other ? { component: other, rule: inComponent(other) } : { component, rule };
  }

  const overrides = (run.invocations ?? []).map((invocation) => {
    const each = invocation[OVERRIDES[list]] ?? [];
    return new Map(
      each.map(({ descriptor, configuration }) => [
        find(descriptor).rule ?? descriptor.id,
        configuration.level,
      ]),
    );
  });

  return (reference, invocationIndex) => {
    const { component, rule } = find(reference);
    const overridden = overrides[invocationIndex]?.get(rule ?? reference.id);
    return { component, rule, level: overridden ?? rule?.defaultConfiguration?.level ?? "warning" };
  };
}

function indexRules(rules: Rule[]): Map<string, Rule> {
  return new Map(rules.flatMap((rule) => [rule.id, rule.guid].flatMap((key) => (key ? [[key, rule]] : []))));
}

export function formatMessage(message: Message, component: Component, rule?: Rule): string {
  const id = message.id ?? "";
  const stored = rule?.messageStrings?.[id]?.text ?? component.globalMessageStrings?.[id]?.text;
  const template = message.text ?? stored ?? message.markdown ?? "";
  // Scanners that pass no arguments quote code without doubling its braces.
  const isTemplate = template === stored || Boolean(message.arguments?.length);
  const filled = !isTemplate
    ? template
    : template.replace(/\{\{|\}\}|\{(\d+)\}/g, (whole, at?: string) =>
        at === undefined ? whole.slice(1) : (message.arguments?.[Number(at)] ?? whole),
      );
  // A link to a related location, as in "from [this input](1)", leads nowhere outside the report.
  return filled.replace(/(?<!\w)\[([^[\]]{1,200})\]\(\d+\)/g, "$1").trim();
}
