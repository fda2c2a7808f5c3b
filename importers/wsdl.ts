import { computeSelector } from '../http/endpoint-key.ts';
import { type BranchChoice, sampleBranches } from './branches.ts';
import { toSingleLine } from './coercion.ts';
import type { EndpointCollector } from './collector.ts';
import { SchemaError, UnusableItemError } from './errors.ts';
import { createFieldInputs, createHeaderInputs } from './inputs.ts';
import { parseXmlInputs } from './recorded-request.ts';
import { listChildren, parseXmlDocument, resolveName, type XmlNode } from './xml-document.ts';
import { createXsdSampler } from './xsd-sampler.ts';

const SOAP_11 = {
  binding: 'http://schemas.xmlsoap.org/wsdl/soap/',
  envelope: 'http://schemas.xmlsoap.org/soap/envelope/',
};
const SOAP_12 = {
  binding: 'http://schemas.xmlsoap.org/wsdl/soap12/',
  envelope: 'http://www.w3.org/2003/05/soap-envelope',
};

const findSoapChild = (node: XmlNode | undefined, localName: string) =>
  listChildren(node, localName).find(({ namespace }) => namespace === SOAP_11.binding || namespace === SOAP_12.binding);

/** Imports each operation of a WSDL 1.1 document. One that has both SOAP versions at one address is imported once. */
export function importWsdl(xml: string, collector: EndpointCollector): void {
  const root = parseXmlDocument(xml);
  if (root.localName !== 'definitions')
    throw new SchemaError('WSDL 2.0 is not supported; export the service as WSDL 1.1.');
  const startMessage = createXsdSampler(listChildren(root, 'types').flatMap((types) => listChildren(types, 'schema')));
  const definitions = new Map(root.children.map((node) => [`${node.localName} ${node.attributes.name}`, node]));
  const operationsByPortType = new Map<XmlNode, Map<string | undefined, XmlNode>>();

  function getDefinition(kind: string, node: XmlNode | undefined, attribute = kind): XmlNode {
    const name = node ? resolveName(node, node.attributes[attribute] ?? '').localName : '';
    const definition = definitions.get(`${kind} ${name}`);
    if (definition) return definition;
    throw new UnusableItemError(
      `it uses the ${kind} "${name}", which the file does not define; export a single-file WSDL`,
    );
  }

  function buildEnvelope(binding: XmlNode, operation: XmlNode, envelopeNamespace: string, branches: BranchChoice) {
    const { name } = operation.attributes;
    const abstractOperations = operationsByPortType.getOrInsertComputed(
      getDefinition('portType', binding, 'type'),
      (portType) => new Map(listChildren(portType, 'operation').map((node) => [node.attributes.name, node])),
    );
    const [abstractInput] = listChildren(abstractOperations.get(name), 'input');
    if (!abstractInput) throw new UnusableItemError('it has no input message');
    const [input] = listChildren(operation, 'input');
    const body = findSoapChild(input, 'body')?.attributes;
    const { qualifyName, formatPart, formatDeclarations } = startMessage(branches);
    const headerParts = listChildren(input, 'header').flatMap((header) =>
      listChildren(getDefinition('message', header), 'part').filter(
        (part) => part.attributes.name === header.attributes.part,
      ),
    );
    const bodyParts = listChildren(getDefinition('message', abstractInput), 'part').filter((part) =>
      body?.parts === undefined
        ? !headerParts.includes(part)
        : body.parts.split(/\s+/).includes(part.attributes.name ?? ''),
    );
    const style =
      findSoapChild(operation, 'operation')?.attributes.style ?? findSoapChild(binding, 'binding')?.attributes.style;
    const wrapper = style === 'rpc' && qualifyName(body?.namespace ?? root.attributes.targetNamespace, name);
    const [headerXml, partsXml] = [headerParts, bodyParts].map((parts) => parts.map(formatPart).join(''));
    return [
      `<soap:Envelope xmlns:soap="${envelopeNamespace}"${formatDeclarations()}>`,
      headerXml && `<soap:Header>${headerXml}</soap:Header>`,
      `<soap:Body>${wrapper ? `<${wrapper}>${partsXml}</${wrapper}>` : partsXml}</soap:Body></soap:Envelope>`,
    ].join('');
  }

  function importOperation(address: XmlNode, url: URL, binding: XmlNode, operation: XmlNode) {
    const version = address.namespace === SOAP_11.binding ? SOAP_11 : SOAP_12;
    const soapAction = findSoapChild(operation, 'operation')?.attributes.soapAction ?? '';
    const action = `"${soapAction.replace(/[^\x20-\x7e]|["\\]/gu, encodeURIComponent)}"`;
    const mediaType =
      version === SOAP_11
        ? 'text/xml; charset=utf-8'
        : `application/soap+xml; charset=utf-8${soapAction && `; action=${action}`}`;
    for (const envelope of sampleBranches((branches) =>
      buildEnvelope(binding, operation, version.envelope, branches),
    )) {
      const inputs = [
        ...createFieldInputs('query', url.searchParams),
        ...createHeaderInputs(version === SOAP_11 ? [['soapaction', action]] : []),
        ...parseXmlInputs(envelope),
      ];
      collector.add({
        method: 'POST',
        path: url.pathname,
        selector: computeSelector(inputs),
        inputs,
        observed: { bodyPosition: 'xml', body: envelope, mediaType },
        summary: operation.attributes.name,
      });
    }
  }

  const ports = listChildren(root, 'service').flatMap((service) => listChildren(service, 'port'));
  if (ports.length === 0) throw new SchemaError('The WSDL has no <service> with a <port>, so its address is unknown.');
  const importedOperations = new Set<string>();
  for (const port of ports) {
    collector.processItem(`Port ${port.attributes.name}`, () => {
      const address = findSoapChild(port, 'address');
      if (!address) throw new UnusableItemError('it is not a SOAP 1.1 or 1.2 port');
      const location = address.attributes.location ?? '';
      const url = /^(https?:|\/)/i.test(location) && URL.parse(location, collector.origin);
      if (!url) throw new UnusableItemError(`its address "${toSingleLine(location, 80)}" is not an HTTP URL`);
      const binding = getDefinition('binding', port);
      for (const operation of listChildren(binding, 'operation')) {
        const item = `POST ${url.pathname} ${operation.attributes.name}`;
        collector.processItem(item, () => {
          if (importedOperations.size < importedOperations.add(item).size)
            importOperation(address, url, binding, operation);
        });
      }
    });
  }
}
