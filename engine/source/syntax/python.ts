import { createSwitchNode, createTryNode, createWhileNode } from './control-flow.ts';
import type { ClassNode, FunctionNode, IrNode, IrParameter, LoweredFile, RecordEntry } from './ir.ts';
import * as ir from './ir.ts';
import { EMPTY_NODE } from './ir.ts';
import { createLoweringHelpers } from './lowering.ts';
import { findChild, getField, getFields, type SyntaxNode } from './parser.ts';

const WRAPPER_TYPES = new Set([
  'parenthesized_expression',
  'await',
  'decorator',
  'type',
  'as_pattern_target',
  'with_item',
  'if_clause',
]);
const LIST_TYPES = new Set([
  'list',
  'tuple',
  'set',
  'expression_list',
  'pattern_list',
  'tuple_pattern',
  'list_pattern',
  'type_parameter',
  'pair',
]);
const PERCENT_FIELD = /%(?:\((\w+)\))?[-#0 +.\d]*([a-z%])/g;
const BRACE_FIELD = /\{\{|\}\}|\{(\w*)(?:[!:][^{}]*)?\}/g;

/**
 * Lowers `template % values` or `template.format(values)` to a concatenation, with each replacement field substituted.
 */
function lowerFormatString(
  span: SyntaxNode,
  template: IrNode & { kind: 'text' },
  pattern: RegExp,
  values: IrNode[],
  named: RecordEntry[],
): IrNode {
  const parts: IrNode[] = [];
  let [offset, nextValueIndex] = [0, 0];
  for (const { 0: fullMatch, 1: key, 2: conversion, index } of template.value.matchAll(pattern)) {
    parts.push(ir.createTextNode(template, template.value.slice(offset, index)));
    offset = index + fullMatch.length;
    if (['%%', '{{', '}}'].includes(fullMatch)) parts.push(ir.createTextNode(template, fullMatch.slice(1)));
    else {
      const value =
        (key ? (named.find(([name]) => name === key)?.[1] ?? values[Number(key)]) : values[nextValueIndex++]) ??
        values[0] ??
        EMPTY_NODE;
      parts.push(conversion && 'difx'.includes(conversion) ? ir.createOperationNode(value, 'other', [value]) : value);
    }
  }
  return ir.createConcatNode(span, [...parts, ir.createTextNode(template, template.value.slice(offset))]);
}

export function lowerPython(root: SyntaxNode, source: string): LoweredFile {
  const imports: string[] = [];
  const { getText, lowerField, lowerOptionalField, declareName, lowerAll, getSpanAndName, lowerIfChain } =
    createLoweringHelpers(source, lowerNode);

  function lowerImport(span: SyntaxNode, module: string): IrNode {
    imports.push(module);
    return ir.createImportNode(span, ir.createTextNode(span, module));
  }

  function lowerParameter(node: SyntaxNode): IrParameter {
    const nameNode = getField(node, 'name') ?? (node.type === 'typed_parameter' ? node.children[0] : node);
    const rest = ({ list_splat_pattern: 'list', dictionary_splat_pattern: 'named' } as const)[nameNode?.type ?? ''];
    const name = getText(nameNode).replace(/^\*+/, '');
    return {
      name,
      target: ir.createNameNode(node, name),
      type: lowerOptionalField(node, 'type'),
      initializer: lowerOptionalField(node, 'value'),
      rest,
    };
  }

  function lowerFunction(node: SyntaxNode, decorators?: IrNode[]): FunctionNode {
    const params = (getField(node, 'parameters')?.children ?? [])
      .filter(({ type }) => !type.endsWith('separator'))
      .map(lowerParameter);
    const body = node.type === 'lambda' ? ir.createExitNode(node, lowerField(node, 'body')) : lowerField(node, 'body');
    const takesSelf = ['self', 'cls'].includes(params[0]?.name ?? '');
    return { kind: 'function', ...getSpanAndName(node), params, body, decorators, takesSelf };
  }

  function lowerClass(node: SyntaxNode, decorators?: IrNode[]): ClassNode {
    const methods: FunctionNode[] = [];
    const members: IrParameter[] = [];
    for (const statement of getField(node, 'body')?.children ?? []) {
      const assignment = findChild(statement, 'assignment');
      if (assignment) {
        const [type, initializer] = [lowerOptionalField(assignment, 'type'), lowerOptionalField(assignment, 'right')];
        members.push({ name: getText(getField(assignment, 'left')), target: EMPTY_NODE, type, initializer });
        continue;
      }
      const lowered = lowerNode(statement);
      if (lowered.kind === 'assign' && lowered.value.kind === 'function') methods.push(lowered.value);
    }
    const bases = lowerAll(getField(node, 'superclasses')?.children ?? []);
    return { kind: 'class', ...getSpanAndName(node), bases, methods, fields: members, decorators };
  }

  function lowerDefinition(node: SyntaxNode, decorators?: IrNode[]): IrNode {
    const value = node.type === 'class_definition' ? lowerClass(node, decorators) : lowerFunction(node, decorators);
    return declareName(node, value.name, value);
  }

  function lowerString(node: SyntaxNode): IrNode {
    const prefix = getText(node.children[0]).toLowerCase();
    const parts = node.children.slice(1, -1).map((segment) => {
      if (segment.type === 'interpolation') return lowerField(segment, 'expression');
      const literal = prefix.includes('r') ? getText(segment) : ir.unescapeLiteral(getText(segment));
      return ir.createTextNode(segment, prefix.includes('f') ? literal.replace(/([{}])\1/g, '$1') : literal);
    });
    return ir.createConcatNode(node, parts);
  }

  function lowerEntry(node: SyntaxNode): RecordEntry {
    if (node.type === 'dictionary_splat') return [null, lowerNode(node.children[0])];
    const key = getField(node, 'name')
      ? ir.createTextNode(node, getText(getField(node, 'name')))
      : lowerField(node, 'key');
    return [key.kind === 'text' ? key.value : getText(getField(node, 'key')), lowerField(node, 'value')];
  }

  function lowerCall(node: SyntaxNode): IrNode {
    const argumentList = getField(node, 'arguments');
    const nodes = argumentList?.type === 'argument_list' ? argumentList.children : argumentList ? [argumentList] : [];
    const isNamed = ({ type }: SyntaxNode) => type === 'keyword_argument' || type === 'dictionary_splat';
    const [args, named] = [
      nodes.filter((argument) => !isNamed(argument)).map(lowerNode),
      nodes.filter(isNamed).map(lowerEntry),
    ];
    const callee = lowerField(node, 'function');
    if (callee.kind === 'member' && callee.key === 'format' && callee.object.kind === 'text') {
      return lowerFormatString(node, callee.object, BRACE_FIELD, args, named);
    }
    const callNode = ir.createCallNode(node, callee, args, named);
    return ir.getLastIdentifier(callee) === 'abort'
      ? ir.createBlockNode(node, [callNode, ir.createExitNode(node, null)])
      : callNode;
  }

  function lowerBinary(node: SyntaxNode): IrNode {
    const [left, right, operator = ''] = [
      lowerField(node, 'left'),
      lowerField(node, 'right'),
      node.tokens[0]?.replace('=', ''),
    ];
    if (operator === '%' && left.kind === 'text') {
      return lowerFormatString(
        node,
        left,
        PERCENT_FIELD,
        right.kind === 'list' ? right.items : [right],
        right.kind === 'record' ? right.entries : [],
      );
    }
    // For a template in a variable, and for pathlib's `/`, it is only known that the right operand flows into the
    // result.
    if (operator === '%')
      return ir.createCallNode(
        node,
        ir.createMemberNode(node, left, 'format'),
        right.kind === 'list' ? right.items : [right],
      );
    if (operator === '/') return ir.createCallNode(node, ir.createMemberNode(node, left, 'joinpath'), [right]);
    if (operator === '|') return ir.createOperationNode(node, 'or', [left, right], operator);
    return operator === '+'
      ? ir.createConcatNode(node, [left, right], operator)
      : ir.createBinaryNode(node, operator, left, right);
  }

  function lowerComprehension(node: SyntaxNode): IrNode {
    const clause = findChild(node, 'for_in_clause') ?? node;
    const filter = findChild(node, 'if_clause');
    const item = filter ? ir.createIfNode(node, lowerNode(filter), lowerField(node, 'body')) : lowerField(node, 'body');
    return ir.createListNode(node, [
      ir.createLoopNode(node, lowerField(clause, 'left'), lowerField(clause, 'right'), item),
    ]);
  }

  /** Lowers `a[start:end]` to `a.slice(start, end)`, and a slice with a step to one with unknown bounds. */
  function lowerSlice(node: SyntaxNode, slice: SyntaxNode): IrNode {
    const start = getText(slice).startsWith(':') ? [ir.createLiteralNode(slice, 0)] : [];
    const bounds = slice.tokens.length > 1 ? [EMPTY_NODE] : [...start, ...slice.children.map(lowerNode)];
    return ir.createCallNode(node, ir.createMemberNode(node, lowerField(node, 'value'), 'slice'), bounds);
  }

  /** Returns the values that a `case` compares with: none for `_` and for a name, which match anything. */
  function lowerCasePattern(pattern: SyntaxNode | undefined): IrNode[] {
    if (!pattern || (pattern.type === 'dotted_name' && pattern.children.length === 1)) return [];
    return (pattern.type === 'union_pattern' ? pattern.children : [pattern]).map(lowerNode);
  }

  function lowerImportStatement(node: SyntaxNode): IrNode {
    const from = getField(node, 'module_name') && getText(getField(node, 'module_name'));
    const bindings = getFields(node, 'name').flatMap((specifier) => {
      const [name, alias] = [getText(getField(specifier, 'name') ?? specifier), getText(getField(specifier, 'alias'))];
      if (from) {
        imports.push(from.endsWith('.') ? from + name : `${from}.${name}`);
        return declareName(node, alias || name, ir.createMemberNode(specifier, lowerImport(node, from), name));
      }
      const topLevelName = name.split('.')[0] as string;
      return alias
        ? declareName(node, alias, lowerImport(node, name))
        : [lowerImport(node, name), declareName(node, topLevelName, lowerImport(node, topLevelName))];
    });
    return from && findChild(node, 'wildcard_import')
      ? declareName(node, '*', lowerImport(node, from))
      : ir.createBlockNode(node, bindings);
  }

  function lowerNode(node: SyntaxNode | undefined): IrNode {
    if (!node) return EMPTY_NODE;
    const { type, children } = node;
    switch (type) {
      case 'identifier':
        return ir.createNameNode(node, getText(node));
      case 'integer':
      case 'float':
        return ir.createLiteralNode(node, Number(getText(node).replaceAll('_', '')));
      case 'true':
      case 'false':
      case 'none':
        return ir.createLiteralNode(node, type === 'none' ? null : type === 'true');
      case 'attribute':
        return ir.createMemberNode(node, lowerField(node, 'object'), getText(getField(node, 'attribute')));
      case 'subscript':
      case 'generic_type':
        if (children[1]?.type === 'slice') return lowerSlice(node, children[1]);
        return ir.createMemberNode(
          node,
          lowerNode(children[0]),
          children.length > 2 ? ir.createListNode(node, children.slice(1).map(lowerNode)) : lowerNode(children[1]),
        );
      case 'call':
        return lowerCall(node);
      case 'string':
        return lowerString(node);
      case 'concatenated_string':
        return ir.createConcatNode(node, children.map(lowerNode));
      case 'binary_operator':
      case 'boolean_operator':
        return lowerBinary(node);
      case 'comparison_operator':
        return ir.createBinaryNode(node, node.tokens.join(' '), lowerNode(children[0]), lowerNode(children[1]));
      case 'not_operator':
      case 'unary_operator':
        return ir.createUnaryNode(node, node.tokens[0], lowerNode(children[0]));
      case 'delete_statement':
        return ir.createDeletionNode(node, lowerNode(children[0]));
      case 'assert_statement':
        return ir.createIfNode(node, lowerNode(children[0]), EMPTY_NODE, ir.createExitNode(node, null));
      case 'list_splat':
        return ir.createOperationNode(node, 'spread', children.map(lowerNode));
      case 'assignment':
        return ir.createAssignmentNode(node, lowerField(node, 'left'), lowerField(node, 'right'), true);
      case 'named_expression':
        return ir.createAssignmentNode(node, lowerField(node, 'name'), lowerField(node, 'value'), true);
      case 'as_pattern':
        return ir.createAssignmentNode(node, lowerField(node, 'alias'), lowerNode(children[0]), true);
      case 'augmented_assignment':
        return ir.createAssignmentNode(node, lowerField(node, 'left'), lowerBinary(node), true);
      case 'dictionary':
        return ir.createRecordNode(node, children.map(lowerEntry));
      case 'list_comprehension':
      case 'generator_expression':
      case 'set_comprehension':
        return lowerComprehension(node);
      case 'dictionary_comprehension':
        return ir.createCallNode(node, ir.createNameNode(node, 'dict'), [lowerComprehension(node)]);
      case 'lambda':
        return lowerFunction(node);
      case 'function_definition':
      case 'class_definition':
        return lowerDefinition(node);
      case 'decorated_definition':
        return lowerDefinition(children.at(-1) ?? node, children.slice(0, -1).map(lowerNode));
      case 'conditional_expression':
        return ir.createIfNode(node, lowerNode(children[1]), lowerNode(children[0]), lowerNode(children[2]));
      case 'if_statement':
        return lowerIfChain(node);
      case 'match_statement': {
        const clauses = (getField(node, 'body')?.children ?? []).map((clause) => ({
          values: lowerCasePattern(clause.children[0]?.children[0]),
          guard: lowerOptionalField(clause, 'guard'),
          body: [lowerField(clause, 'consequence')],
        }));
        return createSwitchNode(node, lowerField(node, 'subject'), clauses);
      }
      case 'for_statement':
        return ir.createLoopNode(node, lowerField(node, 'left'), lowerField(node, 'right'), lowerField(node, 'body'));
      case 'while_statement':
        return createWhileNode(node, lowerField(node, 'condition'), [lowerField(node, 'body')]);
      case 'break_statement':
        return ir.createJumpNode(node, 'break');
      case 'continue_statement':
        return ir.createJumpNode(node, 'continue');
      case 'try_statement': {
        const lowerClauses = (kind: string) =>
          children.filter((clause) => clause.type === kind).map((clause) => lowerNode(findChild(clause, 'block')));
        const body = ir.createBlockNode(node, [lowerField(node, 'body'), ...lowerClauses('else_clause')]);
        return createTryNode(node, body, lowerClauses('except_clause'), lowerClauses('finally_clause'));
      }
      case 'return_statement':
        return ir.createExitNode(node, lowerNode(children[0]));
      case 'raise_statement':
        return ir.createExitNode(node, null);
      case 'import_statement':
      case 'import_from_statement':
        return lowerImportStatement(node);
      case 'block':
      case 'expression_statement':
      case 'with_statement':
        return ir.createBlockNode(node, lowerAll(children));
    }
    if (WRAPPER_TYPES.has(type)) return lowerNode(children[0]);
    return LIST_TYPES.has(type)
      ? ir.createListNode(node, children.map(lowerNode))
      : ir.createOperationNode(node, 'other', lowerAll(children));
  }

  return { body: lowerAll(root.children), imports };
}
