import type { TaintFlow } from '../flows/findings.ts';
import type { TaintRuleId } from '../interpreter/rules.ts';
import { UNKNOWN_TEXT } from '../interpreter/values.ts';
import { getBaseName, type SourceProgram } from '../program/program.ts';
import type { IrNode } from '../syntax/ir.ts';
import { type SourceRewrite, wrapInHelper } from './edits.ts';
import { bindParameters } from './sql.ts';

/** Returns the tainted operands of the concatenation at the flow's vulnerable site. */
function getTaintedOperands({ site, paths }: TaintFlow): IrNode[] {
  const operands = paths.flatMap(({ taint }) =>
    taint.concatenations.filter(({ node }) => node === site.node).map(({ operand }) => operand),
  );
  return operands.includes(site.node) ? [] : [...new Set(operands)].sort((a, b) => a.start - b.start);
}

/** Returns the sink call and its tainted argument. */
function getSinkArgument({
  paths,
}: TaintFlow): { sink: TaintFlow['paths'][number]['sink']; argument: IrNode } | undefined {
  const [{ sink, value }] = paths as [TaintFlow['paths'][number]];
  const argument =
    sink.node.kind === 'call'
      ? (sink.node.args[sink.args.indexOf(value)] ??
        sink.node.named?.find(([key]) => sink.named.get(key ?? '') === value)?.[1])
      : undefined;
  return argument && { sink, argument };
}

const getTextBefore = (node: IrNode, operand: IrNode) =>
  node.kind === 'concat'
    ? node.parts
        .slice(0, node.parts.indexOf(operand))
        .map((part) => (part.kind === 'text' ? part.value : UNKNOWN_TEXT))
        .join('')
    : '';

/** HTML escaping suffices between tags and inside a quoted attribute, except in a script, a style or a URL. */
function isEscapingSufficient(prefix: string): boolean {
  const rawTextStart = Math.max(...['<script', '<style'].map((tag) => prefix.toLowerCase().lastIndexOf(tag)));
  if (rawTextStart >= 0 && !/<\/(script|style)/i.test(prefix.slice(rawTextStart))) return false;
  const tag = prefix.slice(prefix.lastIndexOf('>') + 1);
  if (!tag.includes('<')) return true;
  const [, attribute = '', , value = ''] = /([\w-]+)=(["'])((?:(?!\2).)*)$/s.exec(tag.slice(-500)) ?? [];
  if (/^(href|src|action|formaction|data)$/i.test(attribute)) return /^(\/\w|\?|#)/.test(value);
  return attribute !== '' && !/^(on|style|srcdoc)/i.test(attribute);
}

function escapeOutput(_: SourceProgram, flow: TaintFlow): SourceRewrite | undefined {
  const { unit, node } = flow.site;
  const wholeArgument =
    flow.paths.every(({ taint }) => taint.concatenations.length === 0) && getSinkArgument(flow)?.argument;
  const values = wholeArgument ? [wholeArgument] : getTaintedOperands(flow);
  const edits =
    values.every((operand) => isEscapingSufficient(getTextBefore(node, operand))) &&
    wrapInHelper(unit, 'escape', values);
  if (!edits) return undefined;
  const explanation = 'The value is now escaped before it is written into the page, so a browser shows it as text.';
  return { unit, edits, title: `Escape request data in the HTML of ${getBaseName(unit.path)}`, explanation };
}

function confinePath(_: SourceProgram, flow: TaintFlow): SourceRewrite | undefined {
  const { unit, node } = flow.site;
  const values = getTaintedOperands(flow);
  // Without a directory prefix there is nothing to confine the path to, and after an unknown prefix its leading slash
  // may be needed.
  const hasDirectoryPrefix = (operand: IrNode) =>
    node.kind === 'concat'
      ? /[^\0]$/.test(getTextBefore(node, operand))
      : node.kind === 'call' && (node.args[0] !== operand || node.args.length === 1);
  const edits = values.every(hasDirectoryPrefix) && wrapInHelper(unit, 'confine', values);
  if (!edits) return undefined;
  const explanation =
    'The value now loses its `..` segments and any leading slash, so the path stays inside its directory. Subdirectories still work.';
  return { unit, edits, title: `Keep a requested path inside its directory in ${getBaseName(unit.path)}`, explanation };
}

function restrictRedirect(_: SourceProgram, flow: TaintFlow): SourceRewrite | undefined {
  const { sink, argument } = getSinkArgument(flow) ?? {};
  const edits = sink && argument && wrapInHelper(sink.unit, 'localPath', [argument]);
  if (!edits) return undefined;
  const explanation =
    'The redirect now follows only a path on this site, and goes to `/` for anything else. If it must reach other sites, add a list of them.';
  return {
    unit: sink.unit,
    edits,
    title: `Redirect only within the site in ${getBaseName(sink.unit.path)}`,
    explanation,
  };
}

/** The rewrite for each rule that has one. It returns undefined if it might change the code's behaviour. */
export const REWRITES: Partial<
  Record<TaintRuleId, (program: SourceProgram, flow: TaintFlow) => SourceRewrite | undefined>
> = {
  'sql-injection': bindParameters,
  'reflected-xss': escapeOutput,
  'path-traversal': confinePath,
  'open-redirect': restrictRedirect,
};
