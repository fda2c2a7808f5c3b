import { createSwitchNode, createTryNode, createWhileNode } from './control-flow.ts';
import type { ClassNode, FunctionNode, IrNode, IrParameter, LoweredFile, RecordEntry } from './ir.ts';
import * as ir from './ir.ts';
import { EMPTY_NODE } from './ir.ts';
import { createLoweringHelpers } from './lowering.ts';
import { findChild, getField, getFields, type SyntaxNode } from './parser.ts';

const IDENTIFIER_TYPES =
  /^(identifier|this|super|type_identifier|predefined_type|shorthand_property_identifier(_pattern)?)$/;
const WRAPPER_TYPES = new Set(
  'expression_statement parenthesized_expression await_expression as_expression satisfies_expression non_null_expression else_clause type_annotation decorator generic_type union_type'.split(
    ' ',
  ),
);
const FUNCTION_TYPES = /^(arrow_function|(generator_)?function(_expression)?|method_definition)$/;
const TYPE_ONLY_DECLARATIONS =
  /^(interface_declaration|type_alias_declaration|ambient_declaration|function_signature|type_arguments)$/;

/**
 * Lowers JavaScript and TypeScript to the IR. ES exports become assignments to `exports`, so both module systems are
 * handled alike.
 */
export function lowerJavaScript(root: SyntaxNode, source: string): LoweredFile {
  const imports: string[] = [];
  const { getText, lowerField, lowerOptionalField, declareName } = createLoweringHelpers(source, lowerNode);
  const getKeyText = (node?: SyntaxNode) => (node?.type === 'string' ? getText(node).slice(1, -1) : getText(node));
  const lowerDecorators = (node: SyntaxNode) => getFields(node, 'decorator').map(lowerNode);
  const createExport = (span: SyntaxNode, name: string, value: IrNode) =>
    ir.createAssignmentNode(span, ir.createMemberNode(span, ir.createNameNode(span, 'exports'), name), value, false);

  function lowerImport(span: SyntaxNode, from: IrNode): IrNode {
    if (from.kind === 'text') imports.push(from.value);
    return ir.createImportNode(span, from);
  }

  function lowerParameter(node: SyntaxNode): IrParameter {
    const pattern = getField(node, 'pattern') ?? node;
    const rest = pattern.type === 'rest_pattern';
    const target = lowerNode(rest ? pattern.children[0] : pattern);
    const [type, initializer] = [lowerOptionalField(node, 'type'), lowerOptionalField(node, 'value')];
    return {
      name: ir.getLastIdentifier(target),
      target,
      type,
      initializer,
      decorators: lowerDecorators(node),
      rest: rest ? 'list' : undefined,
    };
  }

  function lowerFunction(node: SyntaxNode, decorators?: IrNode[]): FunctionNode {
    const params = (getField(node, 'parameters')?.children ?? getFields(node, 'parameter')).map(lowerParameter);
    const body = getField(node, 'body');
    const loweredBody =
      body && body.type !== 'statement_block' ? ir.createExitNode(body, lowerNode(body)) : lowerNode(body);
    const name = getKeyText(getField(node, 'name'));
    return { kind: 'function', start: node.start, end: node.end, name, params, body: loweredBody, decorators };
  }

  function lowerClass(node: SyntaxNode, exportDecorators: IrNode[] = []): ClassNode {
    const base = getField(findChild(findChild(node, 'class_heritage'), 'extends_clause'), 'value');
    const methods: FunctionNode[] = [];
    const members: IrParameter[] = [];
    let pendingDecorators: IrNode[] = [];
    for (const member of getField(node, 'body')?.children ?? []) {
      if (member.type === 'decorator') pendingDecorators.push(lowerNode(member));
      else if (member.type === 'method_definition') {
        const method = lowerFunction(member, pendingDecorators);
        methods.push(method);
        // A dependency injection container fills a constructor's typed parameters, so they count as fields.
        if (method.name === 'constructor') members.push(...method.params.filter(({ type }) => type));
        pendingDecorators = [];
      } else if (member.type === 'public_field_definition') {
        const [name, initializer] = [getKeyText(getField(member, 'name')), lowerOptionalField(member, 'value')];
        if (initializer?.kind === 'function') methods.push({ ...initializer, name });
        else members.push({ name, target: EMPTY_NODE, type: lowerOptionalField(member, 'type'), initializer });
      }
    }
    const { start, end } = node;
    const decorators = [...exportDecorators, ...lowerDecorators(node)];
    const name = getText(getField(node, 'name'));
    return {
      kind: 'class',
      start,
      end,
      name,
      bases: base ? [lowerNode(base)] : [],
      methods,
      fields: members,
      decorators,
    };
  }

  function lowerEntry(node: SyntaxNode): RecordEntry {
    if (node.type === 'spread_element' || node.type === 'rest_pattern') return [null, lowerNode(node.children[0])];
    if (node.type === 'method_definition') return [getKeyText(getField(node, 'name')), lowerFunction(node)];
    if (node.type === 'object_assignment_pattern') return [getText(getField(node, 'left')), lowerField(node, 'left')];
    if (node.type === 'enum_assignment') return [getKeyText(getField(node, 'name')), lowerField(node, 'value')];
    return getField(node, 'key')
      ? [getKeyText(getField(node, 'key')), lowerField(node, 'value')]
      : [getText(node), lowerNode(node)];
  }

  function lowerImportStatement(node: SyntaxNode): IrNode {
    const clause = findChild(node, 'import_require_clause') ?? findChild(node, 'import_clause');
    const module = lowerImport(node, lowerNode(getField(node, 'source') ?? getField(clause, 'source')));
    const bindings = (clause?.children ?? []).flatMap((binding) => {
      if (binding.type === 'identifier')
        return declareName(node, getText(binding), ir.createMemberNode(binding, module, 'default'));
      if (binding.type === 'namespace_import') return declareName(node, getText(binding.children[0]), module);
      if (binding.type !== 'named_imports') return [];
      return binding.children.map((specifier) =>
        declareName(
          node,
          getText(specifier.children.at(-1)),
          ir.createMemberNode(specifier, module, getKeyText(specifier.children[0])),
        ),
      );
    });
    return bindings.length ? ir.createBlockNode(node, bindings) : module;
  }

  function lowerExportStatement(node: SyntaxNode): IrNode {
    const isDefault = node.tokens.includes('default');
    const declaration = getField(node, 'declaration');
    if (declaration) {
      const isClass = declaration.type.endsWith('class_declaration');
      const lowered = isClass
        ? declareName(
            declaration,
            getText(getField(declaration, 'name')),
            lowerClass(declaration, lowerDecorators(node)),
          )
        : lowerNode(declaration);
      const names = (lowered.kind === 'block' ? lowered.body : [lowered]).flatMap((statement) => {
        if (statement.kind !== 'assign') return [];
        return statement.target.kind === 'record'
          ? statement.target.entries.map(([, target]) => target)
          : statement.target;
      });
      return ir.createBlockNode(node, [
        lowered,
        ...names.map((target) => createExport(node, isDefault ? 'default' : ir.getLastIdentifier(target), target)),
      ]);
    }
    const from = getField(node, 'source') && lowerImport(node, lowerField(node, 'source'));
    const clause = findChild(node, 'export_clause');
    if (clause) {
      const resolveExportedValue = (name: string) =>
        from ? ir.createMemberNode(node, from, name) : ir.createNameNode(node, name);
      return ir.createBlockNode(
        node,
        clause.children.map(({ children }) =>
          createExport(node, getKeyText(children.at(-1)), resolveExportedValue(getKeyText(children[0]))),
        ),
      );
    }
    if (from) return createExport(node, getText(findChild(node, 'namespace_export')?.children[0]) || '*', from);
    if (isDefault) return createExport(node, 'default', lowerField(node, 'value'));
    return ir.createAssignmentNode(
      node,
      ir.createMemberNode(node, ir.createNameNode(node, 'module'), 'exports'),
      lowerNode(node.children[0]),
      false,
    );
  }

  function lowerCall(node: SyntaxNode): IrNode {
    const callee = getField(node, 'function') ?? getField(node, 'constructor');
    const argumentList = getField(node, 'arguments');
    // A tagged template receives its values separately from its text, as a prepared statement does.
    if (argumentList?.type === 'template_string')
      return ir.createOperationNode(node, 'other', [lowerNode(argumentList)]);
    const args = argumentList?.children.map(lowerNode) ?? [];
    if (args[0] && (callee?.type === 'import' || (callee?.type === 'identifier' && getText(callee) === 'require'))) {
      return lowerImport(node, args[0]);
    }
    return ir.createCallNode(node, lowerNode(callee), args);
  }

  function lowerBinary(node: SyntaxNode, symbol = ''): IrNode {
    const [left, right] = [lowerField(node, 'left'), lowerField(node, 'right')];
    return symbol === '+'
      ? ir.createConcatNode(node, [left, right], symbol)
      : ir.createBinaryNode(node, symbol, left, right);
  }

  /** Hoists function declarations, as JavaScript does. */
  function lowerStatements(nodes: SyntaxNode[]): IrNode[] {
    const isHoisted = (node: SyntaxNode) =>
      (getField(node, 'declaration') ?? node).type.endsWith('function_declaration');
    return [...nodes.filter(isHoisted), ...nodes.filter((node) => !isHoisted(node))]
      .map(lowerNode)
      .filter((statement) => statement !== EMPTY_NODE);
  }

  function lowerNode(node: SyntaxNode | undefined): IrNode {
    if (!node) return EMPTY_NODE;
    const { type, children } = node;
    switch (type) {
      case 'member_expression':
      case 'nested_type_identifier':
        return ir.createMemberNode(node, lowerNode(children[0]), getText(children.at(-1)));
      case 'subscript_expression':
        return ir.createMemberNode(node, lowerField(node, 'object'), lowerField(node, 'index'));
      case 'call_expression':
      case 'new_expression':
        return lowerCall(node);
      case 'string':
        return ir.createTextNode(node, ir.unescapeLiteral(getKeyText(node)));
      case 'number':
        return ir.createLiteralNode(node, Number(getText(node).replaceAll('_', '')));
      case 'true':
      case 'false':
        return ir.createLiteralNode(node, type === 'true');
      case 'null':
      case 'undefined':
        return ir.createLiteralNode(node, null);
      case 'regex':
        return ir.createCallNode(
          node,
          ir.createNameNode(node, 'RegExp'),
          children.map((part) => ir.createTextNode(part, getText(part))),
        );
      case 'template_string':
        return ir.createConcatNode(
          node,
          children.map((segment) =>
            segment.type === 'template_substitution'
              ? lowerNode(segment.children[0])
              : ir.createTextNode(segment, ir.unescapeLiteral(getText(segment))),
          ),
        );
      case 'binary_expression':
        return lowerBinary(node, node.tokens[0]);
      case 'unary_expression':
        return node.tokens[0] === 'delete'
          ? ir.createDeletionNode(node, lowerNode(children[0]))
          : ir.createUnaryNode(node, node.tokens[0], lowerNode(children[0]));
      case 'update_expression':
        return ir.createAssignmentNode(node, lowerNode(children[0]), EMPTY_NODE, false);
      case 'spread_element':
        return ir.createOperationNode(node, 'spread', children.map(lowerNode));
      case 'assignment_expression':
        return ir.createAssignmentNode(node, lowerField(node, 'left'), lowerField(node, 'right'), false);
      case 'augmented_assignment_expression':
        return ir.createAssignmentNode(
          node,
          lowerField(node, 'left'),
          lowerBinary(node, node.tokens[0]?.slice(0, -1)),
          false,
        );
      case 'variable_declarator':
        return ir.createAssignmentNode(node, lowerField(node, 'name'), lowerField(node, 'value'), true);
      case 'assignment_pattern':
        return lowerField(node, 'left');
      case 'type_assertion':
        return lowerNode(children.at(-1));
      case 'array':
      case 'array_pattern':
        return ir.createListNode(node, children.map(lowerNode));
      case 'object':
      case 'object_pattern':
        return ir.createRecordNode(node, children.map(lowerEntry));
      case 'enum_declaration':
        return declareName(
          node,
          getText(getField(node, 'name')),
          ir.createRecordNode(node, getField(node, 'body')?.children.map(lowerEntry) ?? []),
        );
      case 'function_declaration':
      case 'generator_function_declaration':
        return declareName(node, getText(getField(node, 'name')), lowerFunction(node));
      case 'class':
        return lowerClass(node);
      case 'class_declaration':
      case 'abstract_class_declaration':
        return declareName(node, getText(getField(node, 'name')), lowerClass(node));
      case 'if_statement':
      case 'ternary_expression':
        return ir.createIfNode(
          node,
          lowerField(node, 'condition'),
          lowerField(node, 'consequence'),
          lowerField(node, 'alternative'),
        );
      case 'switch_statement': {
        const clauses = (getField(node, 'body')?.children ?? []).map((clause) => ({
          values: getFields(clause, 'value').map(lowerNode),
          body: getFields(clause, 'body').map(lowerNode),
        }));
        return createSwitchNode(node, lowerField(node, 'value'), clauses, { fallsThrough: true });
      }
      case 'for_in_statement': {
        const [left, iterable, body] = [lowerField(node, 'left'), lowerField(node, 'right'), lowerField(node, 'body')];
        return node.tokens.includes('in')
          ? ir.createLoopNode(node, EMPTY_NODE, iterable, body, left)
          : ir.createLoopNode(node, left, iterable, body);
      }
      case 'for_statement':
      case 'while_statement':
        return ir.createBlockNode(node, [
          lowerField(node, 'initializer'),
          createWhileNode(node, lowerField(node, 'condition'), [
            lowerField(node, 'body'),
            lowerField(node, 'increment'),
          ]),
        ]);
      case 'do_statement':
        return createWhileNode(node, EMPTY_NODE, children.map(lowerNode));
      case 'break_statement':
        return ir.createJumpNode(node, 'break');
      case 'continue_statement':
        return ir.createJumpNode(node, 'continue');
      case 'try_statement':
        return createTryNode(
          node,
          lowerField(node, 'body'),
          getFields(node, 'handler').map(lowerNode),
          getFields(node, 'finalizer').map(lowerNode),
        );
      case 'return_statement':
        return ir.createExitNode(node, lowerNode(children[0]));
      case 'throw_statement':
        return ir.createExitNode(node, null);
      case 'import_statement':
        return lowerImportStatement(node);
      case 'export_statement':
        return lowerExportStatement(node);
      case 'statement_block':
      case 'lexical_declaration':
      case 'variable_declaration':
        return ir.createBlockNode(node, lowerStatements(children));
    }
    if (IDENTIFIER_TYPES.test(type)) return ir.createNameNode(node, getText(node));
    if (WRAPPER_TYPES.has(type)) return lowerNode(children[0]);
    if (FUNCTION_TYPES.test(type)) return lowerFunction(node);
    return TYPE_ONLY_DECLARATIONS.test(type)
      ? EMPTY_NODE
      : ir.createOperationNode(node, 'other', lowerStatements(children));
  }

  return { body: lowerStatements(root.children), imports };
}
