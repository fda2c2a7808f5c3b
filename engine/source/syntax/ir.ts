// The intermediate representation (IR) to which all supported languages are lowered, so that route and taint analysis
// are written once.

export interface SourceSpan {
  start: number;
  end: number;
}

export interface IrParameter {
  /** Empty for a destructuring pattern. */
  name: string;
  target: IrNode;
  type?: IrNode;
  initializer?: IrNode;
  decorators?: IrNode[];
  /** `*args`, `...rest` or `**named`. */
  rest?: 'list' | 'named';
  /** PHP's `&$name`. */
  isReference?: boolean;
}

export interface FunctionNode extends SourceSpan {
  kind: 'function';
  name: string;
  params: IrParameter[];
  body: IrNode;
  decorators?: IrNode[];
  /** True if the first parameter is the receiver, as with Python's `self`. */
  takesSelf?: boolean;
}

export interface ClassNode extends SourceSpan {
  kind: 'class';
  name: string;
  bases: IrNode[];
  methods: FunctionNode[];
  fields: IrParameter[];
  decorators?: IrNode[];
}

export type RecordEntry = [key: string | null, value: IrNode];

export interface CallNode extends SourceSpan {
  kind: 'call';
  callee: IrNode;
  args: IrNode[];
  /** A null key spreads a record. */
  named?: RecordEntry[];
}

export type IrOperator = 'not' | 'and' | 'or' | 'equals' | 'in' | 'spread' | 'other';

export type IrNode =
  | FunctionNode
  | ClassNode
  | CallNode
  | (SourceSpan &
      (
        | { kind: 'text'; value: string }
        | { kind: 'literal'; value: number | boolean | null }
        | { kind: 'name'; name: string }
        | { kind: 'member'; object: IrNode; key: string | IrNode }
        /** Concatenation, interpolation or formatting. `isAddition` is true if only `+` joins the parts. */
        | { kind: 'concat'; parts: IrNode[]; isAddition?: boolean }
        | { kind: 'list'; items: IrNode[] }
        | { kind: 'record'; entries: RecordEntry[]; type?: IrNode }
        /**
         * For the operator `other`, the result is a number, a boolean or nothing. `symbol` is the operator as it is
         * written.
         */
        | { kind: 'operation'; operator: IrOperator; operands: IrNode[]; symbol?: string }
        /** The target name `*` assigns every member of the value (a wildcard import). */
        | { kind: 'assign'; target: IrNode; value: IrNode; isDeclaration: boolean }
        | { kind: 'import'; from: IrNode }
        | { kind: 'include'; from: IrNode; isOnce: boolean }
        /** An unknown instance of `type`. */
        | { kind: 'instance'; type: IrNode }
        | { kind: 'if'; test: IrNode; consequent: IrNode; alternate: IrNode }
        | { kind: 'loop'; target: IrNode; iterable: IrNode; body: IrNode; keyTarget?: IrNode }
        | { kind: 'jump'; keyword: 'break' | 'continue' }
        /** A switch, which a `break` in `body` leaves. */
        | { kind: 'breakable'; body: IrNode }
        | { kind: 'block'; body: IrNode[] }
        /** A return. If `value` is null, the path ends without a result: a throw or an exit. */
        | { kind: 'exit'; value: IrNode | null }
      ));

export const EMPTY_NODE: IrNode = { kind: 'operation', start: 0, end: 0, operator: 'other', operands: [] };

export const createTextNode = ({ start, end }: SourceSpan, value: string): IrNode => ({
  kind: 'text',
  start,
  end,
  value,
});
export const createLiteralNode = ({ start, end }: SourceSpan, value: number | boolean | null): IrNode =>
  Number.isNaN(value) ? EMPTY_NODE : { kind: 'literal', start, end, value };
export const createJumpNode = ({ start, end }: SourceSpan, keyword: 'break' | 'continue'): IrNode => ({
  kind: 'jump',
  start,
  end,
  keyword,
});
export const createNameNode = ({ start, end }: SourceSpan, value: string): IrNode => ({
  kind: 'name',
  start,
  end,
  name: value,
});
export const createListNode = ({ start, end }: SourceSpan, items: IrNode[]): IrNode => ({
  kind: 'list',
  start,
  end,
  items,
});
export const createExitNode = ({ start, end }: SourceSpan, value: IrNode | null): IrNode => ({
  kind: 'exit',
  start,
  end,
  value,
});
export const createInstanceNode = ({ start, end }: SourceSpan, type: IrNode): IrNode => ({
  kind: 'instance',
  start,
  end,
  type,
});
export const createImportNode = ({ start, end }: SourceSpan, from: IrNode): IrNode => ({
  kind: 'import',
  start,
  end,
  from,
});

export const createBlockNode = ({ start, end }: SourceSpan, body: IrNode[]): IrNode =>
  body.length > 1 ? { kind: 'block', start, end, body } : (body[0] ?? EMPTY_NODE);

export const createMemberNode = ({ start, end }: SourceSpan, object: IrNode, key: string | IrNode): IrNode => ({
  kind: 'member',
  start,
  end,
  object,
  key: typeof key !== 'string' && key.kind === 'text' ? key.value : key,
});

export const createOperationNode = (
  { start, end }: SourceSpan,
  operator: IrOperator,
  operands: IrNode[],
  symbol?: string,
): IrNode =>
  operands.every((operand) => operand === EMPTY_NODE)
    ? EMPTY_NODE
    : { kind: 'operation', start, end, operator, operands, symbol };

export const createIfNode = (
  { start, end }: SourceSpan,
  test: IrNode,
  consequent: IrNode,
  alternate: IrNode = EMPTY_NODE,
): IrNode => ({
  kind: 'if',
  start,
  end,
  test,
  consequent,
  alternate,
});

export const createLoopNode = (
  { start, end }: SourceSpan,
  target: IrNode,
  iterable: IrNode,
  body: IrNode,
  keyTarget?: IrNode,
): IrNode => ({
  kind: 'loop',
  start,
  end,
  target,
  iterable,
  body,
  keyTarget,
});

export function createConcatNode({ start, end }: SourceSpan, operands: IrNode[], symbol?: '+'): IrNode {
  const isAddition = !!symbol && operands.every((operand) => operand.kind !== 'concat' || operand.isAddition);
  const parts = operands.flatMap((operand) => (operand.kind === 'concat' ? operand.parts : operand));
  const literals = parts.flatMap((part) => (part.kind === 'text' ? part.value : []));
  return literals.length === parts.length
    ? createTextNode({ start, end }, literals.join(''))
    : { kind: 'concat', start, end, parts, isAddition };
}

/** Returns `c` for `a.b.c`. */
export function getLastIdentifier(node: IrNode): string {
  if (node.kind === 'name') return node.name;
  return node.kind === 'member' && typeof node.key === 'string' ? node.key : '';
}

export const isTerminator = (node: IrNode): boolean =>
  node.kind === 'exit' ||
  node.kind === 'jump' ||
  (node.kind === 'block' && isTerminator(node.body.at(-1) ?? EMPTY_NODE));

/** Counts the `if` nodes in `node` that enclose `span`. Switch cases can share a body, which `visited` counts once. */
export function countEnclosingBranches(node: unknown, span: SourceSpan, visited = new Set<unknown>()): number {
  if (typeof node !== 'object' || node === null || visited.has(node)) return 0;
  const { kind, start = 0, end = span.end } = node as Partial<IrNode>;
  if (start > span.start || end < span.end) return 0;
  visited.add(node);
  const maxDepth = Object.values(node).reduce(
    (max, child) => Math.max(max, countEnclosingBranches(child, span, visited)),
    0,
  );
  return maxDepth + Number(kind === 'if');
}

/** Names an anonymous function after its context, so that its findings keep their identity when line numbers change. */
function nameAnonymousFunction(node: IrNode, label: string): void {
  if (node.kind === 'function') node.name ||= label;
  else if (node.kind === 'call') for (const arg of node.args) if (arg.kind === 'function') arg.name ||= label;
}

export function createAssignmentNode(
  { start, end }: SourceSpan,
  target: IrNode,
  value: IrNode,
  isDeclaration: boolean,
): IrNode {
  if (value.kind === 'function' || (value.kind === 'call' && value.callee.kind === 'name'))
    nameAnonymousFunction(value, getLastIdentifier(target));
  return { kind: 'assign', start, end, target, value, isDeclaration };
}

export function createRecordNode({ start, end }: SourceSpan, entries: RecordEntry[], type?: IrNode): IrNode {
  for (const [key, value] of entries) if (key && value.kind === 'function') nameAnonymousFunction(value, key);
  return { kind: 'record', start, end, entries, type };
}

export function createCallNode(
  { start, end }: SourceSpan,
  callee: IrNode,
  args: IrNode[],
  named?: RecordEntry[],
): CallNode {
  const [first] = args;
  if (first?.kind === 'text' && first.value.startsWith('/')) {
    for (const arg of args) nameAnonymousFunction(arg, `${getLastIdentifier(callee)} ${first.value}`);
  }
  return { kind: 'call', start, end, callee, args, named: named?.length ? named : undefined };
}

export function createBinaryNode(span: SourceSpan, symbol: string, left: IrNode, right: IrNode): IrNode {
  const createNode = (operator: IrOperator) => createOperationNode(span, operator, [left, right], symbol);
  if (['&&', 'and'].includes(symbol)) return createNode('and');
  if (['||', 'or', '??'].includes(symbol)) return createNode('or');
  if (['==', '===', 'is'].includes(symbol)) return createNode('equals');
  if (['!=', '!==', '<>', 'is not'].includes(symbol)) return createOperationNode(span, 'not', [createNode('equals')]);
  if (symbol === 'not in') return createOperationNode(span, 'not', [createNode('in')]);
  return createNode(symbol === 'in' ? 'in' : 'other');
}

export function createUnaryNode(span: SourceSpan, symbol: string | undefined, operand: IrNode): IrNode {
  if (symbol === '-' && operand.kind === 'literal' && typeof operand.value === 'number')
    return createLiteralNode(span, -operand.value);
  return createOperationNode(span, symbol === '!' || symbol === 'not' ? 'not' : 'other', [operand]);
}

/** Lowers `del a[key]`, `delete a[key]` and `unset($a[key])` to a method call. */
export function createDeletionNode(span: SourceSpan, target: IrNode): IrNode {
  if (target.kind !== 'member') return EMPTY_NODE;
  const key = typeof target.key === 'string' ? createTextNode(span, target.key) : target.key;
  return createCallNode(span, createMemberNode(span, target.object, '__delitem__'), [key]);
}

const ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '\r', '\n': '' };

/**
 * Decodes the escape sequences that all the languages share. Others, such as `\d` in a regular expression, are kept.
 */
export const unescapeLiteral = (literal: string) =>
  literal.replace(/\\([ntr\n\\'"`$])/g, (_, letter: string) => ESCAPES[letter] ?? letter);

/** The IR of one file. */
export interface LoweredFile {
  body: IrNode[];
  /** Every import specifier in the file, at any depth. */
  imports: string[];
}
