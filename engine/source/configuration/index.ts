import type { SourceFinding } from '../../../contracts/source.ts';
import { getLineText, getSourceLocation, type SourceProgram } from '../program/program.ts';
import { CONFIGURATION_RULES, type ConfigurationRule } from './rules.ts';
import { listUsages, type Usage } from './usages.ts';

type MaskLine = (line: string) => string;

function describeViolation(rule: ConfigurationRule, { unit, node, symbol }: Usage, maskLine: MaskLine): SourceFinding {
  const { id, title, cwe, severity, description, remediation } = rule;
  const place = getSourceLocation(unit, node);
  return {
    ...{
      kind: 'configuration',
      rule: id,
      cwe,
      severity,
      remediation,
      place,
      symbol,
      reaches: [],
      mitigated: false,
      fix: null,
    },
    name: `${title} in ${unit.path}${symbol && ` (${symbol})`}`,
    description: `${description} This was found by static analysis, so it needs manual review.`,
    evidence: `${unit.path}:${place.startLine}: ${maskLine(getLineText(unit, node.start))}`,
  };
}

/** Returns one finding for each rule that a function violates, at its first violation. */
export function findConfigurationFlaws({ units }: SourceProgram, maskLine: MaskLine): SourceFinding[] {
  return [...units.values()].flatMap((unit) => {
    const rules = CONFIGURATION_RULES.filter(({ trigger }) => trigger.test(unit.text));
    if (rules.length === 0 || unit.language === 'go' || unit.language === 'java') return [];
    const usages = listUsages(unit);
    return rules.flatMap((rule) =>
      [...Map.groupBy(usages.filter(rule.isViolation), ({ symbol }) => symbol).values()].flatMap(([first]) =>
        first ? describeViolation(rule, first, maskLine) : [],
      ),
    );
  });
}
