import { createRequire } from 'node:module';
import type { Language, TreeCursor } from 'web-tree-sitter';
import { GRAMMARS, type Grammar, PARSER_RUNTIME } from '../../../policy/source-files.ts';

/** A named node of a syntax tree, as plain data. */
export interface SyntaxNode {
  type: string;
  /** The node's field name in its parent. */
  field: string | null;
  start: number;
  end: number;
  children: SyntaxNode[];
  /** The node's anonymous children: keywords and punctuation. */
  tokens: string[];
}

export interface ParseResult {
  root: SyntaxNode;
  /** False if the tree has error or missing nodes. */
  isValid: boolean;
}

const MAX_DEPTH = 500;
/** The parser calls `progressCallback` about every hundred steps. Valid code needs far fewer calls than this limit. */
const MAX_CALLBACKS_PER_CHARACTER = 0.5;

export class ParseError extends Error {}

export const getField = (node: SyntaxNode | undefined, name: string) =>
  node?.children.find((child) => child.field === name);
export const getFields = (node: SyntaxNode, name: string) => node.children.filter((child) => child.field === name);
export const findChild = (node: SyntaxNode | undefined, type: string) =>
  node?.children.find((child) => child.type === type);

function copyTree(
  cursor: TreeCursor,
  language: Language,
  isNamedById: boolean[],
  depth: number,
  typeId: number,
): SyntaxNode {
  if (depth > MAX_DEPTH) throw new ParseError(`It is nested more than ${MAX_DEPTH} levels deep`);
  const node: SyntaxNode = {
    type: language.types[typeId] ?? 'ERROR',
    field: language.fields[cursor.currentFieldId] ?? null,
    start: cursor.startIndex,
    end: cursor.endIndex,
    children: [],
    tokens: [],
  };
  if (!cursor.gotoFirstChild()) return node;
  do {
    const id = cursor.nodeTypeId;
    const type = language.types[id] ?? 'ERROR';
    isNamedById[id] ??= cursor.nodeIsNamed;
    if (!isNamedById[id]) node.tokens.push(type);
    else if (!type.endsWith('comment')) node.children.push(copyTree(cursor, language, isNamedById, depth + 1, id));
  } while (cursor.gotoNextSibling());
  cursor.gotoParent();
  return node;
}

export type ParseSource = (grammar: Grammar, text: string) => ParseResult;

/** Loads `grammars`. They are WebAssembly, so the same files work in every sandbox on every host. */
export async function loadParser(grammars: Iterable<Grammar>): Promise<ParseSource> {
  const { Language, Parser } = await import('web-tree-sitter');
  const resolveModule = createRequire(import.meta.url).resolve;
  await Parser.init({ locateFile: () => resolveModule(PARSER_RUNTIME) });
  const parser = new Parser();
  const loaded = new Map<Grammar, { language: Language; isNamedById: boolean[] }>();
  for (const name of new Set(grammars))
    loaded.set(name, { language: await Language.load(resolveModule(GRAMMARS[name])), isNamedById: [] });

  return (grammar, text) => {
    const loadedGrammar = loaded.get(grammar);
    if (!loadedGrammar) throw new Error(`The ${grammar} grammar is not loaded`);
    let remainingCallbacks = 1000 + text.length * MAX_CALLBACKS_PER_CHARACTER;
    parser.setLanguage(loadedGrammar.language).reset();
    const tree = parser.parse(text, null, { progressCallback: () => --remainingCallbacks < 0 });
    if (!tree) throw new ParseError('It exceeded the step limit of the parser');
    const cursor = tree.walk();
    try {
      return {
        root: copyTree(cursor, loadedGrammar.language, loadedGrammar.isNamedById, 0, cursor.nodeTypeId),
        isValid: !tree.rootNode.hasError,
      };
    } finally {
      cursor.delete();
      tree.delete();
    }
  };
}
