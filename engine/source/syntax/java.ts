import type { FunctionNode, IrNode, IrParameter, LoweredFile, RecordEntry } from './ir.ts';
import * as ir from './ir.ts';
import { EMPTY_NODE } from './ir.ts';
import { createLoweringHelpers } from './lowering.ts';
import { findChild, getField, getFields, type SyntaxNode } from './parser.ts';

const TYPE_DECLARATION = /^(class|interface|record|enum)_declaration$/;

/** Lowers Java's declarations, annotations and constants, which is all that its routes need. */
export function lowerJava(root: SyntaxNode, source: string): LoweredFile {
  const { getText } = createLoweringHelpers(source, lowerNode);
  const lowerAnnotations = (node: SyntaxNode) => findChild(node, 'modifiers')?.children.map(lowerNode) ?? [];

  function lowerVariable(node: SyntaxNode, declarator = node): IrParameter {
    const name = getText(getField(declarator, 'name'));
    const initializer = getField(declarator, 'value') && lowerNode(getField(declarator, 'value'));
    return {
      name,
      target: ir.createNameNode(node, name),
      type: lowerNode(getField(node, 'type')),
      initializer,
      decorators: lowerAnnotations(node),
    };
  }

  function lowerMethod(node: SyntaxNode): FunctionNode {
    const params = getField(node, 'parameters')?.children.map((parameter) => lowerVariable(parameter)) ?? [];
    const name = getText(getField(node, 'name'));
    return {
      kind: 'function',
      start: node.start,
      end: node.end,
      name,
      params,
      body: EMPTY_NODE,
      decorators: lowerAnnotations(node),
    };
  }

  function lowerDeclarations(node: SyntaxNode): IrNode[] {
    if (!TYPE_DECLARATION.test(node.type)) return [];
    const members = getField(node, 'body')?.children ?? [];
    const name = getText(getField(node, 'name'));
    const bases = [getField(node, 'superclass'), getField(node, 'interfaces')?.children[0]].flatMap(
      (clause) => clause?.children.map(lowerNode) ?? [],
    );
    const variables = [
      ...(getField(node, 'parameters')?.children.map((parameter) => lowerVariable(parameter)) ?? []),
      ...members.flatMap((member) =>
        getFields(member, 'declarator').map((declarator) => lowerVariable(member, declarator)),
      ),
    ];
    const methods = members.filter(({ type }) => type === 'method_declaration').map(lowerMethod);
    const classNode: IrNode = {
      kind: 'class',
      start: node.start,
      end: node.end,
      name,
      bases,
      methods,
      fields: variables,
      decorators: lowerAnnotations(node),
    };
    return [
      ...members.flatMap(lowerDeclarations),
      ir.createAssignmentNode(node, ir.createNameNode(node, name), classNode, true),
    ];
  }

  function lowerNode(node: SyntaxNode | undefined): IrNode {
    switch (node?.type) {
      case 'identifier':
      case 'type_identifier':
      case 'integral_type':
      case 'floating_point_type':
      case 'boolean_type':
        return ir.createNameNode(node, getText(node));
      case 'scoped_identifier':
      case 'scoped_type_identifier':
        return lowerNode(node.children.at(-1));
      case 'generic_type':
        return lowerNode(node.children[0]);
      case 'field_access':
        return ir.createMemberNode(node, lowerNode(getField(node, 'object')), getText(getField(node, 'field')));
      case 'string_literal':
        return ir.createTextNode(node, getText(node).slice(1, -1));
      case 'binary_expression':
        return ir.createConcatNode(node, node.children.map(lowerNode));
      case 'element_value_array_initializer':
        return ir.createListNode(node, node.children.map(lowerNode));
      case 'annotation':
      case 'marker_annotation': {
        const argumentNodes = getField(node, 'arguments')?.children ?? [];
        const pairs = argumentNodes.filter(({ type }) => type === 'element_value_pair');
        const named = pairs.map(
          (pair): RecordEntry => [getText(getField(pair, 'key')), lowerNode(getField(pair, 'value'))],
        );
        const name = ir.createNameNode(node, `@${ir.getLastIdentifier(lowerNode(getField(node, 'name')))}`);
        return ir.createCallNode(node, name, pairs.length ? [] : argumentNodes.map(lowerNode), named);
      }
      default:
        return EMPTY_NODE;
    }
  }

  // Classes in the same package need no import, so every referenced class name counts as an import.
  const referencedClasses = new Set<string>();
  const collectClassNames = (node: SyntaxNode) => {
    if (node.type.endsWith('identifier') && /^[A-Z][^.]*$/.test(getText(node))) referencedClasses.add(getText(node));
    node.children.forEach(collectClassNames);
  };
  collectClassNames(root);

  const staticImports = root.children.flatMap((node) => {
    const path = node.type === 'import_declaration' && node.tokens.includes('static') && node.children[0];
    if (!path) return [];
    const name = getText(getField(path, 'name'));
    if (findChild(node, 'asterisk'))
      return ir.createAssignmentNode(node, ir.createNameNode(node, '*'), lowerNode(path), true);
    return ir.createAssignmentNode(
      node,
      ir.createNameNode(node, name),
      ir.createMemberNode(node, lowerNode(getField(path, 'scope')), name),
      true,
    );
  });
  return { body: [...staticImports, ...root.children.flatMap(lowerDeclarations)], imports: [...referencedClasses] };
}
