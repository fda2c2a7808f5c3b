// Lowers switch, while and try statements to the IR's branches and loops.
import {
  createBlockNode,
  createIfNode,
  createLoopNode,
  createOperationNode,
  EMPTY_NODE,
  type IrNode,
  isTerminator,
  type SourceSpan,
} from './ir.ts';
import { walkNodes } from './traversal.ts';

export interface SwitchClause {
  /** Empty for the default clause. */
  values: IrNode[];
  body: IrNode[];
  /** A further condition, as in Python's `case 1 if ready`. */
  guard?: IrNode;
}

const flattenBlocks = (nodes: IrNode[]): IrNode[] =>
  nodes.flatMap((node) => (node.kind === 'block' ? flattenBlocks(node.body) : node));

const isBreak = (node?: IrNode) => node?.kind === 'jump' && node.keyword === 'break';

/** Lowers a switch to a chain of ifs. With `fallsThrough`, a clause that does not end in a jump continues in the next. */
export function createSwitchNode(
  span: SourceSpan,
  subject: IrNode,
  clauses: SwitchClause[],
  { fallsThrough = false } = {},
): IrNode {
  const bodies: IrNode[] = [];
  let hasInnerBreak = false;
  for (const [index, clause] of [...clauses.entries()].toReversed()) {
    const statements = flattenBlocks(clause.body);
    const last = statements.at(-1) ?? EMPTY_NODE;
    if (fallsThrough && isBreak(last)) statements.pop();
    if (fallsThrough) for (const statement of statements) hasInnerBreak ||= walkNodes(statement).some(isBreak);
    const next = (fallsThrough && !isTerminator(last) && bodies[index + 1]) || [];
    bodies[index] = createBlockNode(span, statements.concat(next));
  }
  let chain = bodies[clauses.findIndex(({ values, guard }) => values.length === 0 && !guard)] ?? EMPTY_NODE;
  for (const [index, { values, guard }] of [...clauses.entries()].toReversed()) {
    const comparisons = values.map((value) => createOperationNode(span, 'equals', [subject, value]));
    const tests = guard && !values.length ? [guard] : comparisons;
    for (const test of tests) {
      const guardedTest = guard && test !== guard ? createOperationNode(span, 'and', [test, guard]) : test;
      chain = createIfNode(span, guardedTest, bodies[index] ?? EMPTY_NODE, chain);
    }
  }
  return hasInnerBreak ? { kind: 'breakable', start: span.start, end: span.end, body: chain } : chain;
}

/** Lowers a loop that runs `body` while `test` holds. */
export const createWhileNode = (span: SourceSpan, test: IrNode, body: IrNode[]): IrNode =>
  createLoopNode(span, EMPTY_NODE, EMPTY_NODE, createIfNode(span, test, createBlockNode(span, body)));

/**
 * Lowers try/catch to branches: a handler may run instead of the rest of `body`, so an exit in one does not end the
 * other.
 */
export const createTryNode = (span: SourceSpan, body: IrNode, handlers: IrNode[], finalizers: IrNode[]): IrNode =>
  createBlockNode(span, [
    handlers.reduce((rest, handler) => createIfNode(span, EMPTY_NODE, rest, handler), body),
    ...finalizers,
  ]);
