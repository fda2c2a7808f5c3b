import { PLACEHOLDER_SECRET } from '../http/sample-values.ts';
import { escapeHtml } from '../lib/html.ts';
import { isSecretName } from '../policy/secret-names.ts';
import { type BranchChoice, createBranchSelector } from './branches.ts';
import { coerceToString, toSingleLine, type UnknownRecord } from './coercion.ts';
import { UnusableItemError } from './errors.ts';
import { MAX_OPERATION_INPUTS, TooManyInputsError } from './inputs.ts';
import { createSchemaSampler } from './schema-sampler.ts';
import { listChildren, resolveName, type XmlNode } from './xml-document.ts';

const BUILT_IN_NAMESPACE = /^http:\/\/(www\.w3\.org\/\d+\/XMLSchema|schemas\.xmlsoap\.org\/soap\/encoding\/)$/;
const MAX_NODES = 5 * MAX_OPERATION_INPUTS;
const MAX_DEPTH = 25;
const MAX_OCCURRENCES = 20;
/** The JSON Schema of each built-in type that is not plain text. */
const BUILT_IN_TYPES: [RegExp, UnknownRecord][] = [
  [/^(negative|nonPositive)Integer$/, { type: 'integer', maximum: -1 }],
  [/int(eger)?$|long$|short$|byte$/i, { type: 'integer' }],
  [/^(decimal|float|double)$/, { type: 'number' }],
  [/^boolean$/, { type: 'boolean' }],
  [/^dateTime/, { format: 'date-time' }],
  [/^date$/, { format: 'date' }],
  [/^time$/, { format: 'time' }],
  [/^duration$/, { format: 'duration' }],
  [/^anyURI$/, { format: 'uri' }],
  [/^base64(Binary)?$/, { format: 'byte' }],
  [/^hexBinary$/, { const: '00' }],
  [/^gYear$/, { const: '2024' }],
  [/^language$/, { const: 'en' }],
];
const KEYWORDS_BY_FACET = new Map(
  Object.entries({
    length: ['minLength', 'maxLength'],
    minLength: ['minLength'],
    maxLength: ['maxLength'],
    minInclusive: ['minimum'],
    maxInclusive: ['maximum'],
    minExclusive: ['exclusiveMinimum'],
    maxExclusive: ['exclusiveMaximum'],
  }),
);

interface ElementContent {
  attributes: string;
  content: string;
}

export function checkXmlName(name = ''): string {
  if (!/^[\p{L}_][\p{L}\p{N}_.-]*$/u.test(name))
    throw new UnusableItemError(`"${toSingleLine(name, 60)}" is not an XML name`);
  return name;
}

function findSchema(node: XmlNode): XmlNode {
  return node.localName === 'schema' || !node.parent ? node : findSchema(node.parent);
}

/** Returns a function that starts a message, whose elements are generated from the declarations in `schemas`. */
export function createXsdSampler(schemas: XmlNode[]) {
  const sampleJsonSchema = createSchemaSampler((node) => node);
  const definitions = new Map<string, XmlNode>();
  for (const schema of schemas)
    for (const node of schema.children)
      definitions.set(`${node.localName} ${schema.attributes.targetNamespace ?? ''} ${node.attributes.name}`, node);

  /** Returns undefined for a built-in type. */
  function findDefinition(node: XmlNode, attribute: string, kinds = ['complexType', 'simpleType']) {
    const { namespace, localName } = resolveName(node, node.attributes[attribute] ?? '');
    if (!localName || BUILT_IN_NAMESPACE.test(namespace)) return undefined;
    const definition = kinds.map((kind) => definitions.get(`${kind} ${namespace} ${localName}`)).find(Boolean);
    if (definition) return definition;
    throw new UnusableItemError(
      `it uses ${localName}, which the file does not define; put imported schemas into <types>, or export a single-file WSDL`,
    );
  }

  /** Converts the simple type that `attribute` of `node` names, or that is its child, to a JSON Schema. */
  function convertSimpleType(node: XmlNode, attribute: string, depth = 0): UnknownRecord {
    const simpleType = listChildren(node, 'simpleType')[0] ?? findDefinition(node, attribute);
    const typeName = resolveName(node, node.attributes[attribute] ?? '').localName;
    if (!simpleType) return { ...BUILT_IN_TYPES.find(([pattern]) => pattern.test(typeName))?.[1] };
    const [restriction] = listChildren(simpleType, 'restriction');
    if (!restriction || depth > MAX_DEPTH) return {};
    const schema = convertSimpleType(restriction, 'base', depth + 1);
    for (const { localName, attributes } of restriction.children.slice(0, 50).reverse()) {
      for (const keyword of KEYWORDS_BY_FACET.get(localName) ?? []) schema[keyword] = Number(attributes.value);
      if (localName === 'enumeration') schema.const = attributes.value;
      if (localName === 'pattern') schema.pattern = `^(?:${attributes.value})$`;
    }
    return schema;
  }

  function sampleText(node: XmlNode, attribute: string, name: string): string {
    const declared = node.attributes.fixed ?? node.attributes.default;
    const value = declared ?? coerceToString(sampleJsonSchema(convertSimpleType(node, attribute), name));
    return escapeHtml(isSecretName(name) ? PLACEHOLDER_SECRET : value);
  }

  return (branches: BranchChoice) => {
    const prefixes = new Map<string, string>();
    const ancestors = new Set<XmlNode>();
    const branchSelector = createBranchSelector(branches);
    let nodeCount = 0;

    function qualifyName(namespace: string | undefined, name = ''): string {
      if (!namespace) return checkXmlName(name);
      return `${prefixes.getOrInsert(namespace, `ns${prefixes.size + 1}`)}:${checkXmlName(name)}`;
    }

    /** Adds a type, or a part of one, to `result`. A type within itself is omitted. */
    function addContent(node: XmlNode | undefined, name: string, result: ElementContent) {
      if (!node || ancestors.has(node)) return;
      if (++nodeCount > MAX_NODES || ancestors.size > 4 * MAX_DEPTH) throw new TooManyInputsError();
      const { localName, attributes, parent } = node;
      let { children } = node;
      ancestors.add(node);
      if (localName === 'element') {
        const count = Math.min(Number(attributes.minOccurs) || 1, MAX_OCCURRENCES);
        for (let index = 0; index < count && attributes.maxOccurs !== '0'; index++)
          result.content += formatElement(attributes.ref ? findDefinition(node, 'ref', ['element']) : node);
        children = [];
      } else if (localName === 'attribute') {
        const { name: attributeName, use } = attributes;
        if (attributeName && use !== 'prohibited')
          result.attributes += ` ${checkXmlName(attributeName)}="${sampleText(node, 'type', attributeName)}"`;
        children = [];
      } else if (localName === 'choice') {
        const branch = branchSelector.select(children.filter((child) => child.localName !== 'annotation'));
        children = branch ? [branch] : [];
      } else if (attributes.ref) addContent(findDefinition(node, 'ref', [localName]), name, result);
      else if (attributes.base) {
        const base = findDefinition(node, 'base');
        if (parent?.localName === 'simpleContent' && base?.localName !== 'complexType')
          result.content += sampleText(node, 'base', name);
        else if (localName === 'extension') addContent(base, name, result);
      }
      for (const child of children) branchSelector.runNested(() => addContent(child, name, result));
      ancestors.delete(node);
    }

    /** Formats an element declaration or a message part. */
    function formatElement(node: XmlNode | undefined): string {
      if (!node) return '';
      const { name = '', form } = node.attributes;
      const schema = findSchema(node);
      const isQualified =
        node.localName === 'element' &&
        (node.parent === schema || (form ?? schema.attributes.elementFormDefault) === 'qualified');
      const type = listChildren(node, 'complexType')[0] ?? findDefinition(node, 'type');
      if (type && ancestors.has(type)) return '';
      const tag = qualifyName(isQualified ? schema.attributes.targetNamespace : undefined, name);
      const result = { attributes: '', content: '' };
      if (type?.localName === 'complexType') addContent(type, name, result);
      else result.content = sampleText(node, 'type', name);
      return `<${tag}${result.attributes}>${result.content}</${tag}>`;
    }

    return {
      qualifyName,
      formatPart: (part: XmlNode) =>
        formatElement(part.attributes.element ? findDefinition(part, 'element', ['element']) : part),
      formatDeclarations: () =>
        Array.from(prefixes, ([namespace, prefix]) => ` xmlns:${prefix}="${escapeHtml(namespace)}"`).join(''),
    };
  };
}
