// Lists the calls, assignments and records of a file, each with what its surroundings say about it. Unlike the
// interpreter, this also covers code that no route reaches.
import type { SourceUnit } from '../program/program.ts';
import { EMPTY_NODE, getLastIdentifier, type IrNode } from '../syntax/ir.ts';
import { listChildren } from '../syntax/traversal.ts';

const MAX_ALIAS_DEPTH = 6;
const MAX_DESTINATION_STEPS = 3;
const MAX_LABEL_LENGTH = 80;

export const COOKIE_SETTER = /^(set_?(raw|signed_)?cookie|cookie)$/i;

interface FunctionScope {
  parent?: FunctionScope;
  /** The value of each variable, or null if it has several. */
  values: Map<string, IrNode | null>;
  /** For each variable, the destinations of the expressions that read it. */
  destinations: Map<string, Set<string>>;
  /** For each variable, the arguments of its `update` calls, by which a hash object gets its input. */
  updates: Map<string, IrNode[]>;
}

export interface Usage {
  unit: SourceUnit;
  node: IrNode;
  symbol: string;
  scope: FunctionScope;
  /** The variable, key, cookie or function result that receives the node's value. */
  destination: string;
  /** The destination of a `return`. */
  returnDestination: string;
  /** True inside a branch of the enclosing function. */
  isConditional: boolean;
}

const createScope = (parent?: FunctionScope): FunctionScope => ({
  parent,
  values: new Map(),
  destinations: new Map(),
  updates: new Map(),
});

export const getSourceText = ({ unit }: Usage, { start, end }: IrNode, maxLength = MAX_LABEL_LENGTH) =>
  unit.text.slice(start, Math.min(end, start + maxLength));

/** Returns the usages of the nodes directly inside `usage.node`, and records its variables in the scope. */
function listInnerUsages(usage: Usage): Usage[] {
  const { node, scope, destination } = usage;
  const createUsage = (child: IrNode, changes: Partial<Usage> = {}) => ({ ...usage, node: child, ...changes });
  switch (node.kind) {
    case 'name':
      scope.destinations.getOrInsertComputed(node.name, () => new Set()).add(destination);
      return [];
    case 'assign': {
      const { target, value } = node;
      if (target.kind === 'name') scope.values.set(target.name, scope.values.has(target.name) ? null : value);
      for (const [key, innerTarget] of target.kind === 'record' ? target.entries : [])
        if (key)
          scope.values.set(getLastIdentifier(innerTarget), { ...EMPTY_NODE, kind: 'member', object: value, key });
      return [createUsage(value, { destination: target.kind === 'name' ? target.name : getSourceText(usage, target) })];
    }
    case 'record':
      return node.entries.map(([key, value]) => createUsage(value, { destination: key ?? destination }));
    case 'call': {
      const [method, [first = EMPTY_NODE]] = [getLastIdentifier(node.callee), node.args];
      const receiver = node.callee.kind === 'member' ? getLastIdentifier(node.callee.object) : '';
      if (method === 'update') scope.updates.getOrInsertComputed(receiver, () => []).push(first);
      const container = /^(push|append)$/.test(method)
        ? receiver
        : COOKIE_SETTER.test(method) && getSourceText(usage, first);
      return [
        createUsage(node.callee),
        ...node.args.map((argument) => createUsage(argument, { destination: container || destination })),
        ...(node.named ?? []).map(([key, value]) => createUsage(value, { destination: key ?? destination })),
      ];
    }
    case 'class':
    case 'function': {
      const symbol = [usage.symbol, node.name].filter(Boolean).join('.');
      // A handler is named after its route, which says nothing about one value in its response.
      const returnDestination = node.name.includes('/') ? '' : node.name || destination;
      const changes = { symbol, scope: createScope(scope), destination: '', returnDestination, isConditional: false };
      return listChildren(node).map((child) => createUsage(child, changes));
    }
    case 'exit':
      return listChildren(node).map((child) => createUsage(child, { destination: usage.returnDestination }));
    case 'if': {
      // A try block is lowered to a branch without a test.
      const isConditional = usage.isConditional || node.test !== EMPTY_NODE;
      return [
        createUsage(node.test, { destination: '' }),
        createUsage(node.consequent, { isConditional }),
        createUsage(node.alternate, { isConditional }),
      ];
    }
    default:
      return listChildren(node).map((child) => createUsage(child));
  }
}

export function listUsages(unit: SourceUnit): Usage[] {
  const topLevel = {
    unit,
    symbol: '',
    scope: createScope(),
    destination: '',
    returnDestination: '',
    isConditional: false,
  };
  const pending: Usage[] = unit.body.map((node) => ({ ...topLevel, node }));
  const visited = new Set<IrNode>();
  const usages: Usage[] = [];
  for (let usage = pending.pop(); usage; usage = pending.pop()) {
    if (visited.has(usage.node)) continue;
    visited.add(usage.node);
    if (/^(call|assign|record)$/.test(usage.node.kind)) usages.push(usage);
    for (const inner of listInnerUsages(usage)) pending.push(inner);
  }
  return usages.sort((a, b) => a.node.start - b.node.start);
}

/** Returns the only value of the variable `node`, or else `node`. */
export function resolveAlias({ scope }: Usage, node: IrNode = EMPTY_NODE): IrNode {
  if (node.kind !== 'name') return node;
  let declaringScope: FunctionScope | undefined = scope;
  while (declaringScope && !declaringScope.values.has(node.name)) declaringScope = declaringScope.parent;
  return declaringScope?.values.get(node.name) ?? node;
}

/** Returns the value of a literal, or of a variable that only ever holds one. */
export function getLiteralValue(usage: Usage, node: IrNode | undefined) {
  const value = resolveAlias(usage, node);
  return value.kind === 'text' || value.kind === 'literal' ? value.value : undefined;
}

/** Returns an access path such as `hashlib.md5`, through imports and aliases. */
export function getAccessPath(usage: Usage, node: IrNode, depth = MAX_ALIAS_DEPTH): string {
  const value = resolveAlias(usage, node);
  if (depth === 0) return '';
  if (value.kind === 'import') return value.from.kind === 'text' ? value.from.value.replace(/^node:/, '') : '';
  if (value.kind === 'call') return `${getAccessPath(usage, value.callee, depth - 1)}()`;
  if (value.kind !== 'member') return value.kind === 'name' ? value.name : '';
  const objectPath = getAccessPath(usage, value.object, depth - 1);
  return value.key === 'default' ? objectPath : `${objectPath}.${getLastIdentifier(value)}`;
}

/** Returns the destinations that the node's value reaches through the variables of its function. */
export function listDestinations({ scope, destination }: Usage): string[] {
  const destinations = new Set([destination]);
  for (let step = 0; step < MAX_DESTINATION_STEPS; step++)
    for (const name of [...destinations]) for (const next of scope.destinations.get(name) ?? []) destinations.add(next);
  return [...destinations];
}
