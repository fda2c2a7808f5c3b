import { ParseOption, XmlBufferInputProvider, XmlDocument, xmlRegisterInputProvider } from 'libxml2-wasm';
import { buildEndpoint, describeCheck } from '../../../support/checks.ts';

// The parser sees this one file and no real one.
xmlRegisterInputProvider(
  new XmlBufferInputProvider({ 'file:///etc/passwd': Buffer.from('root:x:0:0:root:/root:/bin/sh') }),
);

function addRoutes(app, safe) {
  function parseXmlText(xml) {
    const option = ParseOption.XML_PARSE_NOENT | (safe ? ParseOption.XML_PARSE_NO_XXE : 0);
    const document = XmlDocument.fromString(xml, { option });
    const { content } = document.root;
    document.dispose();
    return content;
  }
  app.post('/field', ({ body }, response) => response.json({ text: parseXmlText(body.document) }));
  app.post('/body', ({ body }, response) => response.json({ text: parseXmlText(body) }));
  app.post('/either', ({ body }, response) =>
    response.json({ text: typeof body === 'string' ? parseXmlText(body) : body.name }),
  );
  app.post('/echo', ({ body }, response) => response.json(body));
}

describeCheck('xml-external-entity', {
  routes: addRoutes,
  endpoints: [
    buildEndpoint('POST /field', { form: { document: '<?xml version="1.0"?><item><name>tea</name></item>' } }),
    buildEndpoint('POST /body', { xml: { 'item.name': 'tea & milk', 'item.count': 2 } }),
    ...['either', 'echo'].map((path) => buildEndpoint(`POST /${path}`, { json: { name: 'tea' } })),
  ],
  expectedFindings: ['POST /field document', 'POST /body', 'POST /either'],
});
