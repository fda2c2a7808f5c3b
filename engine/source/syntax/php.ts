import { createSwitchNode, createTryNode, createWhileNode } from './control-flow.ts';
import type { ClassNode, FunctionNode, IrNode, IrParameter, LoweredFile, RecordEntry } from './ir.ts';
import * as ir from './ir.ts';
import { EMPTY_NODE } from './ir.ts';
import { createLoweringHelpers } from './lowering.ts';
import { findChild, getField, getFields, type SyntaxNode } from './parser.ts';

const WRAPPER_TYPES = new Set([
  'expression_statement',
  'parenthesized_expression',
  'error_suppression_expression',
  'named_type',
  'optional_type',
  'by_ref',
]);
const BLOCK_TYPES = new Set(['compound_statement', 'colon_block', 'namespace_definition', 'const_declaration']);
const HOISTED_TYPES = new Set(['function_definition', 'class_declaration']);

/** Lowers PHP. Variables keep their `$`; functions, classes and constants are names without a namespace. */
export function lowerPhp(root: SyntaxNode, source: string): LoweredFile {
  const { getText, lowerField, lowerOptionalField, declareName, getSpanAndName, lowerIfChain } = createLoweringHelpers(
    source,
    lowerNode,
  );
  const createBuiltInCall = (span: SyntaxNode, name: string, args: IrNode[]) =>
    ir.createCallNode(span, ir.createNameNode(span, name), args);

  function lowerParameter(node: SyntaxNode): IrParameter {
    const name = getText(getField(node, 'name'));
    const [type, initializer] = [lowerOptionalField(node, 'type'), lowerOptionalField(node, 'default_value')];
    return {
      name: name.slice(1),
      target: ir.createNameNode(node, name),
      type,
      initializer,
      isReference: !!getField(node, 'reference_modifier'),
    };
  }

  function lowerFunction(node: SyntaxNode): FunctionNode {
    const body =
      node.type === 'arrow_function' ? ir.createExitNode(node, lowerField(node, 'body')) : lowerField(node, 'body');
    const params = getField(node, 'parameters')?.children.map(lowerParameter) ?? [];
    return { kind: 'function', ...getSpanAndName(node), params, body };
  }

  function lowerClass(node: SyntaxNode): ClassNode {
    const members = getField(node, 'body')?.children ?? [];
    const methods = members.filter(({ type }) => type === 'method_declaration').map(lowerFunction);
    const properties = members.flatMap((member) =>
      member.children
        .filter(({ type }) => type === 'property_element')
        .map((element) => ({ ...lowerParameter(element), type: lowerOptionalField(member, 'type') })),
    );
    const injected = methods.find(({ name }) => name === '__construct')?.params ?? [];
    const bases = findChild(node, 'base_clause')?.children.map(lowerNode) ?? [];
    return { kind: 'class', ...getSpanAndName(node), bases, methods, fields: [...properties, ...injected] };
  }

  function lowerArguments(node: SyntaxNode): IrNode[] {
    return findChild(node, 'arguments')?.children.map((argument) => lowerNode(argument.children.at(-1))) ?? [];
  }

  function lowerInterpolation(node: SyntaxNode): IrNode {
    const parts = node.children.map((segment) => {
      if (/string_content|escape_sequence|nowdoc_string/.test(segment.type))
        return ir.createTextNode(segment, ir.unescapeLiteral(getText(segment)));
      // In "$row[key]" the key has no quotes.
      const key =
        segment.type === 'subscript_expression' && segment.children[1]?.type === 'name' && getText(segment.children[1]);
      return key ? ir.createMemberNode(segment, lowerNode(segment.children[0]), key) : lowerNode(segment);
    });
    return ir.createConcatNode(node, parts);
  }

  function lowerArray(node: SyntaxNode): IrNode {
    const entries = node.children.map(({ children }, index): RecordEntry => {
      const key = children.length > 1 ? lowerNode(children[0]) : EMPTY_NODE;
      return [String(key.kind === 'text' || key.kind === 'literal' ? key.value : index), lowerNode(children.at(-1))];
    });
    const isList = node.children.every(({ children }) => children.length === 1);
    return isList
      ? ir.createListNode(
          node,
          entries.map(([, value]) => value),
        )
      : ir.createRecordNode(node, entries);
  }

  function lowerFunctionCall(node: SyntaxNode): IrNode {
    const [callee, args] = [lowerField(node, 'function'), lowerArguments(node)];
    const name = ir.getLastIdentifier(callee);
    if (name === 'define' && args[0]?.kind === 'text') return declareName(node, args[0].value, args[1] ?? EMPTY_NODE);
    if (name === 'die' || name === 'exit')
      return ir.createBlockNode(node, [createBuiltInCall(node, 'echo', args), ir.createExitNode(node, null)]);
    return ir.createCallNode(node, callee, args);
  }

  function lowerBinary(node: SyntaxNode, symbol = ''): IrNode {
    const [left, right] = [lowerField(node, 'left'), lowerField(node, 'right')];
    return symbol === '.' ? ir.createConcatNode(node, [left, right]) : ir.createBinaryNode(node, symbol, left, right);
  }

  function lowerStatements(nodes: SyntaxNode[]): IrNode[] {
    const isHoisted = ({ type }: SyntaxNode) => HOISTED_TYPES.has(type);
    const ordered = [...nodes.filter(isHoisted), ...nodes.filter((node) => !isHoisted(node))];
    // The grammar parses `<?= x ?>` as a bare expression.
    const isEchoed = ({ start }: SyntaxNode) => /<\?=\s*$/.test(source.slice(Math.max(0, start - 20), start));
    return ordered
      .map((node) =>
        node.type === 'expression_statement' && isEchoed(node)
          ? createBuiltInCall(node, 'echo', [lowerNode(node)])
          : lowerNode(node),
      )
      .filter((statement) => statement !== EMPTY_NODE);
  }

  function lowerNode(node: SyntaxNode | undefined): IrNode {
    if (!node) return EMPTY_NODE;
    const { type, children } = node;
    switch (type) {
      case 'variable_name':
      case 'name':
      case 'primitive_type':
        return ir.createNameNode(node, getText(node));
      case 'integer':
      case 'float':
        // A leading zero makes an integer octal.
        return ir.createLiteralNode(
          node,
          Number(
            getText(node)
              .replaceAll('_', '')
              .replace(/^0(?=\d+$)/, '0o'),
          ),
        );
      case 'boolean':
      case 'null':
        return ir.createLiteralNode(node, type === 'null' ? null : getText(node).toLowerCase() === 'true');
      case 'qualified_name':
        return lowerNode(children.at(-1));
      case 'relative_scope':
        return ir.createNameNode(node, 'this');
      case 'text':
        return getText(node).trim() ? createBuiltInCall(node, 'echo', []) : EMPTY_NODE;
      case 'string':
        return ir.createTextNode(
          node,
          getText(node)
            .slice(1, -1)
            .replace(/\\(['\\])/g, '$1'),
        );
      case 'encapsed_string':
      case 'heredoc_body':
      case 'nowdoc_body':
        return lowerInterpolation(node);
      case 'heredoc':
      case 'nowdoc':
        return lowerField(node, 'value');
      case 'shell_command_expression':
        return createBuiltInCall(node, 'shell_exec', [lowerInterpolation(node)]);
      case 'subscript_expression':
        return ir.createMemberNode(node, lowerNode(children[0]), lowerNode(children[1]));
      case 'member_access_expression':
      case 'nullsafe_member_access_expression':
      case 'class_constant_access_expression':
      case 'scoped_property_access_expression':
        if (getText(children[1]) === 'class') return lowerNode(children[0]);
        return ir.createMemberNode(node, lowerNode(children[0]), getText(children[1]).replace('$', ''));
      case 'member_call_expression':
      case 'nullsafe_member_call_expression':
      case 'scoped_call_expression':
        return ir.createCallNode(
          node,
          ir.createMemberNode(node, lowerNode(children[0]), getText(getField(node, 'name'))),
          lowerArguments(node),
        );
      case 'function_call_expression':
        return lowerFunctionCall(node);
      case 'object_creation_expression':
        return ir.createCallNode(node, lowerNode(children[0]), lowerArguments(node));
      case 'echo_statement':
      case 'print_intrinsic':
        return createBuiltInCall(node, 'echo', children.map(lowerNode));
      case 'sequence_expression':
        return ir.createConcatNode(node, children.map(lowerNode));
      case 'include_expression':
      case 'include_once_expression':
      case 'require_expression':
      case 'require_once_expression':
        return {
          kind: 'include',
          start: node.start,
          end: node.end,
          from: lowerNode(children[0]),
          isOnce: type.includes('once'),
        };
      case 'binary_expression':
        return lowerBinary(node, node.tokens[0]);
      case 'unary_op_expression':
        return ir.createUnaryNode(node, node.tokens[0], lowerNode(children[0]));
      case 'update_expression':
        return ir.createAssignmentNode(node, lowerNode(children[0]), EMPTY_NODE, true);
      case 'unset_statement':
        return ir.createBlockNode(
          node,
          children.map((target) => ir.createDeletionNode(target, lowerNode(target))),
        );
      case 'cast_expression':
        return /string|array/i.test(getText(getField(node, 'type')))
          ? lowerField(node, 'value')
          : ir.createOperationNode(node, 'other', [lowerField(node, 'value')]);
      case 'assignment_expression':
      case 'reference_assignment_expression':
        return ir.createAssignmentNode(node, lowerField(node, 'left'), lowerField(node, 'right'), true);
      case 'augmented_assignment_expression':
        return ir.createAssignmentNode(
          node,
          lowerField(node, 'left'),
          lowerBinary(node, node.tokens[0]?.slice(0, -1)),
          true,
        );
      case 'const_element':
        return declareName(node, getText(children[0]), lowerNode(children[1]));
      case 'global_declaration':
        return ir.createBlockNode(
          node,
          children.map((variable) =>
            declareName(
              variable,
              getText(variable),
              ir.createMemberNode(variable, ir.createNameNode(variable, '$GLOBALS'), getText(variable)),
            ),
          ),
        );
      case 'array_creation_expression':
        return lowerArray(node);
      case 'list_literal':
        return ir.createListNode(node, children.map(lowerNode));
      case 'function_definition':
        return declareName(node, getText(getField(node, 'name')), lowerFunction(node));
      case 'anonymous_function':
      case 'arrow_function':
        return lowerFunction(node);
      case 'class_declaration':
        return declareName(node, getText(getField(node, 'name')), lowerClass(node));
      case 'conditional_expression':
        if (!getField(node, 'body')) return ir.createOperationNode(node, 'or', children.map(lowerNode));
        return ir.createIfNode(
          node,
          lowerField(node, 'condition'),
          lowerField(node, 'body'),
          lowerField(node, 'alternative'),
        );
      case 'if_statement':
        return lowerIfChain(node);
      case 'switch_statement': {
        const clauses = (getField(node, 'body')?.children ?? []).map((clause) => ({
          values: getFields(clause, 'value').map(lowerNode),
          body: clause.children.filter((statement) => statement.field !== 'value').map(lowerNode),
        }));
        return createSwitchNode(node, lowerField(node, 'condition'), clauses, { fallsThrough: true });
      }
      case 'match_expression': {
        const clauses = (getField(node, 'body')?.children ?? []).map((arm) => ({
          values: getField(arm, 'conditional_expressions')?.children.map(lowerNode) ?? [],
          body: [lowerField(arm, 'return_expression')],
        }));
        // Without a default arm, an unmatched value throws.
        return createSwitchNode(node, lowerField(node, 'condition'), [
          ...clauses,
          { values: [], body: [ir.createExitNode(node, null)] },
        ]);
      }
      case 'foreach_statement': {
        const [key, target] = children[1]?.type === 'pair' ? children[1].children : [undefined, children[1]];
        const body = ir.createBlockNode(node, lowerStatements(children.slice(2)));
        return ir.createLoopNode(node, lowerNode(target), lowerNode(children[0]), body, key && lowerNode(key));
      }
      case 'for_statement':
      case 'while_statement': {
        const body = lowerStatements(
          children.filter(({ field }) => !/^(initialize|condition|update)$/.test(field ?? '')),
        );
        const loop = createWhileNode(node, lowerField(node, 'condition'), [...body, lowerField(node, 'update')]);
        return ir.createBlockNode(node, [lowerField(node, 'initialize'), loop]);
      }
      case 'do_statement':
        return createWhileNode(node, EMPTY_NODE, children.map(lowerNode));
      case 'break_statement':
        return ir.createJumpNode(node, 'break');
      case 'continue_statement':
        return ir.createJumpNode(node, 'continue');
      case 'try_statement': {
        const lowerClauses = (kind: string) =>
          children.filter((clause) => clause.type === kind).map((clause) => lowerField(clause, 'body'));
        return createTryNode(
          node,
          lowerField(node, 'body'),
          lowerClauses('catch_clause'),
          lowerClauses('finally_clause'),
        );
      }
      case 'return_statement':
        return ir.createExitNode(node, lowerNode(children[0]));
      case 'exit_statement':
        return ir.createBlockNode(node, [
          createBuiltInCall(node, 'echo', children.map(lowerNode)),
          ir.createExitNode(node, null),
        ]);
      case 'throw_expression':
        return ir.createExitNode(node, null);
      case 'namespace_use_declaration':
      case 'interface_declaration':
      case 'trait_declaration':
      case 'enum_declaration':
      case 'declare_statement':
      case 'namespace_name':
        return EMPTY_NODE;
    }
    if (WRAPPER_TYPES.has(type)) return lowerNode(children[0]);
    return BLOCK_TYPES.has(type)
      ? ir.createBlockNode(node, lowerStatements(children))
      : ir.createOperationNode(node, 'other', lowerStatements(children));
  }

  return { body: lowerStatements(root.children), imports: [] };
}
