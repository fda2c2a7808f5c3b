import { Parser } from 'htmlparser2';
import { toSingleLine } from './coercion.ts';
import { SchemaError } from './errors.ts';

const MAX_DEPTH = 100;

export interface XmlNode {
  localName: string;
  namespace: string;
  attributes: Record<string, string>;
  children: XmlNode[];
  parent?: XmlNode;
}

/** Resolves a qualified name such as `tns:Order` with the namespace declarations in scope at `node`. */
export function resolveName(node: XmlNode, qualifiedName: string) {
  const [localName = '', prefix] = qualifiedName.trim().split(':').reverse();
  const declaration = prefix === undefined ? 'xmlns' : `xmlns:${prefix}`;
  let scope: XmlNode | undefined = node;
  while (scope && scope.attributes[declaration] === undefined) scope = scope.parent;
  return { localName, namespace: scope?.attributes[declaration] ?? '' };
}

export const listChildren = (node: XmlNode | undefined, localName: string) =>
  node?.children.filter((child) => child.localName === localName) ?? [];

/** Parses the elements of a document, without their text. The parser reads no DTD, so it expands no custom entity. */
export function parseXmlDocument(xml: string): XmlNode {
  const document: XmlNode = { localName: '', namespace: '', attributes: {}, children: [] };
  const openNodes = [document];
  const parser = new Parser(
    {
      onopentag(tag, attributes) {
        const parent = openNodes.at(-1);
        const node: XmlNode = { localName: '', namespace: '', attributes, children: [], parent };
        parent?.children.push(Object.assign(node, resolveName(node, tag)));
        if (openNodes.push(node) > MAX_DEPTH) throw new SchemaError(`The XML is nested more than ${MAX_DEPTH} deep.`);
      },
      onclosetag(tag, isImplied) {
        if (isImplied && !xml.startsWith('/>', parser.endIndex - 1))
          throw new SchemaError(`The XML is cut off or malformed: <${toSingleLine(tag, 40)}> is not closed.`);
        openNodes.pop();
      },
    },
    { xmlMode: true },
  );
  parser.end(xml);
  return document.children[0] ?? document;
}
