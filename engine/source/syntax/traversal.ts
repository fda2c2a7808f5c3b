import type { IrNode, IrParameter } from './ir.ts';

const listInitializers = (parameters: IrParameter[]) => parameters.flatMap(({ initializer }) => initializer ?? []);

/** Returns the expressions and statements directly inside `node`. */
export function listChildren(node: IrNode): IrNode[] {
  switch (node.kind) {
    case 'text':
    case 'literal':
    case 'name':
    case 'jump':
    case 'instance':
      return [];
    case 'member':
      return typeof node.key === 'string' ? [node.object] : [node.object, node.key];
    case 'call':
      return [node.callee, ...node.args, ...(node.named ?? []).map(([, value]) => value)];
    case 'concat':
      return node.parts;
    case 'list':
      return node.items;
    case 'record':
      return node.entries.map(([, value]) => value);
    case 'operation':
      return node.operands;
    case 'assign':
      return [node.target, node.value];
    case 'import':
    case 'include':
      return [node.from];
    case 'if':
      return [node.test, node.consequent, node.alternate];
    case 'loop':
      return [node.iterable, node.body];
    case 'block':
      return node.body;
    case 'breakable':
    case 'function':
      return [node.body];
    case 'class':
      return [...listInitializers(node.fields), ...node.methods];
    case 'exit':
      return node.value ? [node.value] : [];
  }
}

/** Returns `root` and all its descendants. A node with several parents, such as a switch's subject, comes once. */
export function walkNodes(root: IrNode): SetIterator<IrNode> {
  const nodes = new Set([root]);
  for (const node of nodes) for (const child of listChildren(node)) nodes.add(child);
  return nodes.values();
}

/** Returns the variables that an assignment to `target` changes: `a` and `b` for `[a, b.c] = …`. */
export function listTargetNames(target: IrNode): string[] {
  if (target.kind === 'name') return [target.name];
  return (target.kind === 'member' ? [target.object] : listChildren(target)).flatMap(listTargetNames);
}
