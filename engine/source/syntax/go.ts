import { createSwitchNode } from './control-flow.ts';
import type { FunctionNode, IrNode, IrParameter, LoweredFile, RecordEntry } from './ir.ts';
import * as ir from './ir.ts';
import { EMPTY_NODE } from './ir.ts';
import { createLoweringHelpers } from './lowering.ts';
import { findChild, getField, getFields, type SyntaxNode } from './parser.ts';

const WRAPPER_TYPES = new Set(
  'expression_statement parenthesized_expression pointer_type literal_element type_assertion_expression expression_list generic_type go_statement defer_statement variadic_argument'.split(
    ' ',
  ),
);
const BLOCK_TYPES = /^(block|statement_list|(import|var|const|type)_declaration|(import|var)_spec_list)$/;

/**
 * Lowers Go to the IR. Only the first of multiple return values is kept, and a method becomes a member of its receiver
 * type.
 */
export function lowerGo(root: SyntaxNode, source: string): LoweredFile {
  const imports: string[] = [];
  const { getText, lowerField, declareName, lowerAll } = createLoweringHelpers(source, lowerNode);

  /** A struct field's tag is kept as its decorator. An embedded field has no name. */
  function lowerParameters(list?: SyntaxNode): IrParameter[] {
    return (list?.children ?? []).flatMap((declaration) => {
      const names = getFields(declaration, 'name').map(getText);
      const commonFields = {
        type: lowerField(declaration, 'type'),
        decorators: getFields(declaration, 'tag').map(lowerNode),
      };
      const rest = declaration.type.startsWith('variadic') ? ('list' as const) : undefined;
      return (names.length ? names : ['']).map((name) => ({
        name,
        target: ir.createNameNode(declaration, name),
        rest,
        ...commonFields,
      }));
    });
  }

  function lowerFunction(node: SyntaxNode): FunctionNode {
    const receiver = lowerParameters(getField(node, 'receiver'));
    const params = [...receiver, ...lowerParameters(getField(node, 'parameters'))];
    const name = getText(getField(node, 'name'));
    return {
      kind: 'function',
      start: node.start,
      end: node.end,
      name,
      params,
      body: lowerField(node, 'body'),
      takesSelf: receiver.length > 0,
    };
  }

  function lowerLiteral(node: SyntaxNode, type?: IrNode): IrNode {
    if (!findChild(node, 'keyed_element') && (node.children.length || !type))
      return ir.createListNode(node, node.children.map(lowerNode));
    const entries = node.children.map(
      (element): RecordEntry => [getText(element.children[0]).replaceAll('"', ''), lowerNode(element.children[1])],
    );
    return ir.createRecordNode(node, entries, type);
  }

  function lowerAssignments(
    node: SyntaxNode,
    targets: SyntaxNode[],
    values: SyntaxNode[],
    isDeclaration: boolean,
  ): IrNode {
    const zeroValue = getField(node, 'type') ? ir.createInstanceNode(node, lowerField(node, 'type')) : EMPTY_NODE;
    return ir.createBlockNode(
      node,
      targets.map((target, index) =>
        ir.createAssignmentNode(
          node,
          lowerNode(target),
          values[index] ? lowerNode(values[index]) : zeroValue,
          isDeclaration,
        ),
      ),
    );
  }

  function lowerNode(node: SyntaxNode | undefined): IrNode {
    if (!node) return EMPTY_NODE;
    const { type, children } = node;
    switch (type) {
      case 'identifier':
      case 'type_identifier':
      case 'package_identifier':
        return ir.createNameNode(node, getText(node));
      case 'selector_expression':
      case 'qualified_type':
        return ir.createMemberNode(node, lowerNode(children[0]), getText(children[1]));
      case 'index_expression':
        return ir.createMemberNode(node, lowerNode(children[0]), lowerNode(children[1]));
      case 'call_expression':
        return ir.createCallNode(
          node,
          lowerField(node, 'function'),
          getField(node, 'arguments')?.children.map(lowerNode) ?? [],
        );
      case 'interpreted_string_literal':
      case 'raw_string_literal':
        return ir.createTextNode(node, getText(node).slice(1, -1));
      case 'binary_expression': {
        const [left, right, operator = ''] = [lowerField(node, 'left'), lowerField(node, 'right'), node.tokens[0]];
        return operator === '+'
          ? ir.createConcatNode(node, [left, right])
          : ir.createBinaryNode(node, operator, left, right);
      }
      case 'unary_expression':
        return node.tokens[0] === '!'
          ? ir.createOperationNode(node, 'not', lowerAll(children))
          : lowerNode(children[0]);
      case 'composite_literal':
        return lowerLiteral(getField(node, 'body') ?? node, lowerField(node, 'type'));
      case 'literal_value':
        return lowerLiteral(node);
      case 'short_var_declaration':
      case 'assignment_statement':
        return lowerAssignments(
          node,
          getField(node, 'left')?.children ?? [],
          getField(node, 'right')?.children ?? [],
          node.tokens[0] === ':=',
        );
      case 'var_spec':
      case 'const_spec':
        return lowerAssignments(node, getFields(node, 'name'), getField(node, 'value')?.children ?? [], true);
      case 'import_spec': {
        const path = getText(getField(node, 'path')).slice(1, -1);
        imports.push(path);
        const name =
          getText(getField(node, 'name')) ||
          (path
            .replace(/\/v\d+$/, '')
            .split('/')
            .at(-1) as string);
        return declareName(node, name === '.' ? '*' : name, ir.createImportNode(node, ir.createTextNode(node, path)));
      }
      case 'type_spec': {
        const members = lowerParameters(findChild(getField(node, 'type'), 'field_declaration_list'));
        const bases = members.flatMap((member) => (member.name ? [] : (member.type ?? [])));
        const name = getText(getField(node, 'name'));
        return declareName(node, name, {
          kind: 'class',
          start: node.start,
          end: node.end,
          name,
          bases,
          methods: [],
          fields: members.filter((member) => member.name),
        });
      }
      case 'function_declaration':
        return declareName(node, getText(getField(node, 'name')), lowerFunction(node));
      case 'method_declaration': {
        const method = lowerFunction(node);
        return ir.createAssignmentNode(
          node,
          ir.createMemberNode(node, method.params[0]?.type ?? EMPTY_NODE, method.name),
          method,
          false,
        );
      }
      case 'func_literal':
        return lowerFunction(node);
      case 'if_statement':
        return ir.createBlockNode(node, [
          lowerField(node, 'initializer'),
          ir.createIfNode(
            node,
            lowerField(node, 'condition'),
            lowerField(node, 'consequence'),
            lowerField(node, 'alternative'),
          ),
        ]);
      case 'expression_switch_statement': {
        const clauses = children.filter((clause) => clause.type.endsWith('_case'));
        const arms = clauses.map((clause) => ({
          values: getField(clause, 'value')?.children.map(lowerNode) ?? [],
          body: [lowerNode(findChild(clause, 'statement_list'))],
        }));
        return createSwitchNode(node, lowerField(node, 'value'), arms);
      }
      case 'for_statement': {
        const range = findChild(node, 'range_clause');
        return ir.createLoopNode(
          node,
          lowerNode(getField(range, 'left')?.children[1]),
          lowerNode(getField(range, 'right')),
          lowerField(node, 'body'),
        );
      }
      case 'communication_case':
      case 'type_case':
      case 'default_case':
        return ir.createIfNode(node, EMPTY_NODE, lowerNode(findChild(node, 'statement_list')));
      case 'return_statement':
        return ir.createExitNode(node, lowerNode(children[0]));
      case 'package_clause':
        return EMPTY_NODE;
    }
    if (WRAPPER_TYPES.has(type)) return lowerNode(children[0]);
    return BLOCK_TYPES.test(type)
      ? ir.createBlockNode(node, lowerAll(children))
      : ir.createOperationNode(node, 'other', lowerAll(children));
  }

  return {
    body: lowerAll(root.children).flatMap((statement) => (statement.kind === 'block' ? statement.body : statement)),
    imports,
  };
}
