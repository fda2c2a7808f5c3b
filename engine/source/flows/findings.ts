import type { SourceFinding, SourceLocation, TaintPath } from '../../../contracts/source.ts';
import { isHtmlText, isSqlText, TAINT_RULES, type TaintRuleId } from '../interpreter/rules.ts';
import { isMitigated } from '../interpreter/sinks.ts';
import type { ExecutionTrace } from '../interpreter/state.ts';
import type { CodeSite } from '../interpreter/values.ts';
import { getLineText, getSourceLocation } from '../program/program.ts';
import { getInputPosition } from '../routes/describe.ts';
import type { EntryPoint } from '../routes/index.ts';
import { countEnclosingBranches } from '../syntax/ir.ts';

type FlowPath = ExecutionTrace['flows'][number];

/** All the paths by which inputs reach one vulnerable site. */
export interface TaintFlow {
  rule: TaintRuleId;
  /** The vulnerable site: where the input is concatenated into the sink's argument, or else the sink call. */
  site: CodeSite;
  /** True if every path validates or sanitizes the input, as far as the rules can tell. */
  mitigated: boolean;
  paths: (FlowPath & { entryPoint: EntryPoint })[];
}

/** A sink within this many lines after the concatenation is included in the reported line range. */
const MAX_SINK_DISTANCE_LINES = 12;
const MAX_TAINT_PATHS = 100;

export function getVulnerableSite({ rule, taint: { concatenations }, sink }: FlowPath): CodeSite {
  const isSinkSyntax = rule === 'sql-injection' ? isSqlText : rule === 'reflected-xss' ? isHtmlText : undefined;
  return (isSinkSyntax && concatenations.find(({ text }) => isSinkSyntax(text))) ?? concatenations[0] ?? sink;
}

export function collectFlows(entryPoints: EntryPoint[]): TaintFlow[] {
  const allPaths = entryPoints.flatMap((entryPoint) => entryPoint.trace.flows.map((path) => ({ ...path, entryPoint })));
  // Unconditional paths come first, because the first path is the one that is described.
  allPaths.sort((a, b) => Number(a.when.length > 0) - Number(b.when.length > 0));
  const groups = Map.groupBy(
    allPaths,
    (path) => `${path.rule} ${getVulnerableSite(path).node.start} ${getVulnerableSite(path).unit.path}`,
  );
  return [...groups.values()].map((paths) => {
    const unmitigated = paths.filter(({ rule, taint }) => !isMitigated(rule as TaintRuleId, taint));
    const first = (unmitigated[0] ?? paths[0]) as FlowPath;
    return {
      rule: first.rule as TaintRuleId,
      site: getVulnerableSite(first),
      mitigated: unmitigated.length === 0,
      paths: unmitigated.length ? unmitigated : paths,
    };
  });
}

/**
 * Sorts flows by the number of enclosing branches. Of several that match a live finding, the least nested most likely
 * ran.
 */
export const sortByLikelihood = (flows: TaintFlow[]) =>
  flows
    .map((flow) => ({
      flow,
      depth: countEnclosingBranches(flow.site.unit.body, flow.site.node),
      offset: flow.site.node.start,
    }))
    .sort((a, b) => a.depth - b.depth || a.offset - b.offset)
    .map(({ flow }) => flow);

export const getFlowIdentity = ({ rule, site }: TaintFlow) => JSON.stringify([rule, site.unit.path, site.symbol]);

function getFlowLocation({ site, paths }: TaintFlow): SourceLocation {
  const location = getSourceLocation(site.unit, site.node);
  const sink = paths[0]?.sink;
  const end =
    sink?.unit === site.unit && sink.symbol === site.symbol ? getSourceLocation(sink.unit, sink.node).endLine : 0;
  return end > location.endLine && end - location.endLine <= MAX_SINK_DISTANCE_LINES
    ? { ...location, endLine: end }
    : location;
}

function getTaintPaths({ paths }: TaintFlow): TaintPath[] {
  const taintPaths = paths.flatMap(({ entryPoint, taint, when }) => {
    const input = taint.name === null ? null : { position: getInputPosition(taint, entryPoint), name: taint.name };
    const routes = entryPoint.methods.length
      ? entryPoint.methods.map((method) => ({ method, path: entryPoint.path }))
      : [null];
    return routes.map((route) => ({ route, input, when: [...taint.when, ...when] }));
  });
  return [...new Map(taintPaths.map((taintPath) => [JSON.stringify(taintPath), taintPath])).values()].slice(
    0,
    MAX_TAINT_PATHS,
  );
}

function formatFlowEvidence({ site, paths }: TaintFlow, maskLine: (line: string) => string): string {
  const { taint, sink } = paths[0] as FlowPath;
  const steps = [
    ['Read', taint.readSite],
    ['Concatenated', site],
    ['Used', sink],
  ] as const;
  const lines = steps.map(([verb, { unit, node }]) => ({
    verb,
    line: getLineText(unit, node.start),
    ...getSourceLocation(unit, node),
  }));
  return lines
    .filter((step, index) => step.file !== lines[index + 1]?.file || step.startLine !== lines[index + 1]?.startLine)
    .map(({ verb, file, startLine, line }) => `${verb} at ${file}:${startLine}: ${maskLine(line)}`)
    .join('\n');
}

export function describeFlow(flow: TaintFlow, maskLine: (line: string) => string): SourceFinding {
  const { rule, site, mitigated } = flow;
  const { title, sinkDescription: sinkLabel, cwe, severity, remediation } = TAINT_RULES[rule];
  const taintPaths = getTaintPaths(flow);
  const [{ route, input }] = taintPaths as [TaintPath];
  const subject = input ? `The ${input.position} input "${input.name}"` : 'Request data';
  return {
    ...{ kind: 'flow', rule, cwe, severity, remediation, reaches: taintPaths, mitigated, fix: null },
    place: getFlowLocation(flow),
    symbol: site.symbol,
    name: `${title} in ${site.unit.path}${site.symbol && ` (${site.symbol})`}`,
    description: `${subject}${route ? ` of ${route.method} ${route.path}` : ''} reaches ${sinkLabel}. This was found by static analysis and has not been proven on the running application, so it needs manual review.`,
    evidence: formatFlowEvidence(flow, maskLine),
  };
}
