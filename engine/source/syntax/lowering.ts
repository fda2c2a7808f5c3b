import { createAssignmentNode, createIfNode, createNameNode, EMPTY_NODE, type IrNode } from './ir.ts';
import { getField, getFields, type SyntaxNode } from './parser.ts';

/** Helpers that the lowering of every language shares. `lowerNode` is the language-specific function. */
export function createLoweringHelpers(source: string, lowerNode: (node: SyntaxNode | undefined) => IrNode) {
  const getText = (node?: SyntaxNode) => (node ? source.slice(node.start, node.end) : '');
  const lowerField = (node: SyntaxNode, name: string) => lowerNode(getField(node, name));
  return {
    getText,
    lowerField,
    lowerOptionalField: (node: SyntaxNode, name: string) => getField(node, name) && lowerField(node, name),
    lowerAll: (nodes: SyntaxNode[]) => nodes.map(lowerNode).filter((lowered) => lowered !== EMPTY_NODE),
    declareName: (span: SyntaxNode, identifier: string, value: IrNode) =>
      createAssignmentNode(span, createNameNode(span, identifier), value, true),
    /** Returns the span and name of a function or class declaration. */
    getSpanAndName: (node: SyntaxNode) => ({ start: node.start, end: node.end, name: getText(getField(node, 'name')) }),
    /** Lowers an `if` whose `elif` and `else` clauses are a flat list, as in Python and PHP. */
    lowerIfChain: (node: SyntaxNode) =>
      [node, ...getFields(node, 'alternative')].reduceRight((alternate, clause) => {
        const body = lowerNode(getField(clause, 'consequence') ?? getField(clause, 'body'));
        return clause.type === 'else_clause'
          ? body
          : createIfNode(clause, lowerField(clause, 'condition'), body, alternate);
      }, EMPTY_NODE),
  };
}
