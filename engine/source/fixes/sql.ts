import type { TaintFlow } from '../flows/findings.ts';
import type { CallSite } from '../interpreter/values.ts';
import { getBaseName, type SourceProgram, type SourceUnit } from '../program/program.ts';
import { getLastIdentifier, type IrNode } from '../syntax/ir.ts';
import { buildStringExpression, createInsertion, getSourceText, type SourceRewrite, type TextEdit } from './edits.ts';

type PlaceholderStyle = '?' | '$n' | '%s' | ':name' | 'replacements';

/** The placeholder syntax of each database driver. */
const DRIVERS: Record<'javascript' | 'python', [RegExp, PlaceholderStyle][]> = {
  javascript: [
    [/(^|["'])(pg|pg-promise)\b(?!-)/, '$n'],
    [/(^|["'])(node:)?(better-)?(sqlite3?|mysql2?|mariadb|knex)\b/, '?'],
    [/(^|["'])sequelize\b/, 'replacements'],
  ],
  python: [
    [/\b(aio)?sqlite3?\b(?!:)/, '?'],
    [/\b(psycopg2?|pymysql|MySQLdb|mysql|django)\b/, '%s'],
    [/\basyncpg\b/, '$n'],
  ],
};

/**
 * Returns the placeholder style of the library that `sink` calls, or else of the only driver that the repository uses.
 */
function detectPlaceholderStyle(
  { units, files }: SourceProgram,
  sink: CallSite,
  usesTextClause: boolean,
): PlaceholderStyle | undefined {
  const { language } = sink.unit;
  if (language !== 'javascript' && language !== 'python') return undefined;
  if (usesTextClause) return ':name';
  const root = sink.callee.path?.split(/[.(]/)[0] ?? '';
  const calledDriver = DRIVERS[language].find(([pattern]) => pattern.test(root));
  if (calledDriver || /sqlalchemy/.test(root)) return calledDriver?.[1];
  const imported = [...units.values()].flatMap((unit) =>
    unit.language === language ? unit.imports.map((specifier) => `"${specifier}`) : [],
  );
  const manifests =
    language === 'javascript'
      ? [...files].flatMap(([path, text]) => (getBaseName(path) === 'package.json' ? text : []))
      : [];
  const usedDrivers = DRIVERS[language].filter(([pattern]) =>
    [...imported, ...manifests].some((text) => pattern.test(text)),
  );
  return usedDrivers.length === 1 && !imported.some((specifier) => /sqlalchemy/.test(specifier))
    ? usedDrivers[0]?.[1]
    : undefined;
}

/** Matches SQL that ends where a value is expected. An identifier or a list cannot be a bound parameter. */
const BEFORE_VALUE = /(=|<|>|\b(i?like|limit|offset|between))\s*$|\bvalues\s*\(([^()]*,)?\s*$/i;
/** Stands for an expression within the statement's text. */
const EXPRESSION_MARKER = '\0';

function parameteriseStatement(
  unit: SourceUnit,
  parts: IrNode[],
  isInput: (part: IrNode) => boolean,
  style: PlaceholderStyle,
) {
  const expressions = parts.filter((part) => part.kind !== 'text');
  const markedText = parts.map((part) => (part.kind === 'text' ? part.value : EXPRESSION_MARKER)).join('');
  const statement: (string | IrNode)[] = [];
  const values: (string | undefined)[] = [];
  let precedingSql = '';
  for (const token of markedText.match(/'(?:[^']|'')*'|"[^"]*"|\0|[^'"\0]+|['"]/g) ?? []) {
    const tokenExpressions = expressions.splice(0, token.split(EXPRESSION_MARKER).length - 1);
    const [expression] = tokenExpressions;
    if (!expression) {
      if (/^['"]$/.test(token) || (!token.startsWith("'") && /\?|\$\d|%s|(?<!:):\w/.test(token))) return undefined;
      statement.push(style === '%s' ? token.replaceAll('%', '%%') : token);
    } else if (
      token === EXPRESSION_MARKER &&
      (!BEFORE_VALUE.test(precedingSql) || /^[A-Z_]+$/.test(getSourceText(unit, expression)))
    ) {
      if (isInput(expression)) return undefined;
      statement.push(expression);
    } else {
      if (!BEFORE_VALUE.test(precedingSql)) return undefined;
      const texts =
        token === EXPRESSION_MARKER ? ['', ''] : token.slice(1, -1).replaceAll("''", "'").split(EXPRESSION_MARKER);
      const pieces = texts.flatMap((text, index) => [text, ...tokenExpressions.slice(index, index + 1)]);
      const expressionSource = getSourceText(unit, expression);
      const valueSource = /\b(limit|offset)\s*$/i.test(precedingSql)
        ? `${unit.language === 'python' ? 'int' : 'Number'}(${expressionSource})`
        : expressionSource;
      values.push(
        tokenExpressions.length === 1 && texts.join('') === '' ? valueSource : buildStringExpression(unit, pieces),
      );
      statement.push(
        { '?': '?', replacements: '?', '%s': '%s', $n: `$${values.length}`, ':name': `:p${values.length}` }[style],
      );
    }
    precedingSql += token.startsWith("'") ? "''" : token;
  }
  const text = buildStringExpression(unit, statement);
  return text && values.length && values.every((value) => value !== undefined) ? { text, values } : undefined;
}

/** Returns the edit that passes `values` to the sink call, in the form that its driver expects. */
function createArgumentEdit(
  sink: CallSite,
  statement: IrNode,
  values: string[],
  style: PlaceholderStyle,
): TextEdit | undefined {
  const { unit, method, node, args, named } = sink;
  const valueList = values.join(', ');
  const appendArgument = (text: string) => createInsertion(statement.end, `, ${text}`);
  if (named.size || args.slice(1).some((arg) => !arg.fn)) return undefined;
  if (unit.language === 'python') {
    if (!/^(execute|raw|fetch\w*)$/.test(method)) return undefined;
    if (style === ':name')
      return appendArgument(`{${values.map((value, index) => `"p${index + 1}": ${value}`).join(', ')}}`);
    return appendArgument(
      style === '$n'
        ? valueList
        : method === 'raw'
          ? `[${valueList}]`
          : `(${valueList}${values.length === 1 ? ',' : ''})`,
    );
  }
  if (method === 'prepare') {
    const chained = /^\s*\.(get|all|run|iterate)\((?=\))/.exec(unit.text.slice(node.end, node.end + 100));
    return chained ? createInsertion(node.end + chained[0].length, valueList) : undefined;
  }
  if (/^(exec|literal|unsafe|\$.*|\w*[wW]here)$/.test(method)) return undefined;
  return appendArgument(style === 'replacements' ? `{ replacements: [${valueList}] }` : `[${valueList}]`);
}

/** Whether the statement in `variable` is used by the next line of code, and by nothing else nearby. */
function isUsedImmediately({ unit }: CallSite, concatNode: IrNode, variable: string, sink: IrNode): boolean {
  const between = unit.text.slice(concatNode.end, sink.start);
  const rest = unit.text.slice(sink.end, sink.end + 2000).split(/\n(?=\S)/)[0] ?? '';
  const nextUse = new RegExp(`(?<![\\w.])${variable.replaceAll('$', '\\$')}\\b(?!\\s*=[^=])`).exec(rest);
  const redefined =
    nextUse && new RegExp(`\\b${variable.replaceAll('$', '\\$')}\\s*=[^=]`).test(rest.slice(0, nextUse.index));
  const lines = between.split('\n').slice(1, -1);
  return (
    concatNode.end < sink.start &&
    lines.every((line) => /^\s*($|\/\/|#|try\b|with\b|\)|(\w+ )?(cur|conn|db)\w* =)/.test(line)) &&
    (!nextUse || !!redefined)
  );
}

/** Replaces the values that are concatenated into an SQL statement with bound parameters. */
export function bindParameters(program: SourceProgram, { site, paths }: TaintFlow): SourceRewrite | undefined {
  const [{ sink, value }] = paths as [TaintFlow['paths'][number]];
  const { unit, node: concatNode } = site;
  const argument = sink.node.kind === 'call' ? sink.node.args[0] : undefined;
  const isLocalToSink = value.concatSite?.node === concatNode && sink.unit === unit && sink.symbol === site.symbol;
  if (concatNode.kind !== 'concat' || !argument || !isLocalToSink || paths.some((path) => path.sink.node !== sink.node))
    return undefined;
  const usesTextClause = argument.kind === 'call' && getLastIdentifier(argument.callee) === 'text';
  const statementNode = usesTextClause ? argument.args[0] : argument;
  if (
    statementNode !== concatNode &&
    !(statementNode?.kind === 'name' && isUsedImmediately(sink, concatNode, statementNode.name, sink.node))
  )
    return undefined;

  const style = detectPlaceholderStyle(program, sink, usesTextClause);
  const taintedOperands = new Set(paths.flatMap(({ taint }) => taint.concatenations.map(({ operand }) => operand)));
  const parameterised =
    style && parameteriseStatement(unit, concatNode.parts, (part) => taintedOperands.has(part), style);
  const argumentEdit = style && parameterised && createArgumentEdit(sink, argument, parameterised.values, style);
  if (!parameterised || !argumentEdit) return undefined;
  return {
    unit,
    edits: [{ start: concatNode.start, end: concatNode.end, text: parameterised.text }, argumentEdit],
    title: `Bind the values of an SQL statement in ${getBaseName(unit.path)}`,
    explanation:
      'The values now reach the database as bound parameters, apart from the statement, so nothing in them is read as SQL.',
  };
}
