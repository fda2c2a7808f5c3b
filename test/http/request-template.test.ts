import * as fc from 'fast-check';
import { mergeRequestTemplates } from '../../core/inventory/endpoints/merge-templates.ts';
import { buildRequestStep } from '../../engine/analysis/request-builder.ts';
import { decodeRequestText } from '../../engine/analysis/request-text.ts';
import { CODECS } from '../../http/codecs/index.ts';
import { computeSelector, toKeyPath } from '../../http/endpoint-key.ts';
import { listInnerInputs, toNameInput } from '../../http/insertion-points.ts';
import { substitutePlaceholders } from '../../http/placeholders.ts';
import { compactTemplate, parseRequestTemplate } from '../../http/request-template.ts';
import { isPreferenceCookie } from '../../policy/preference-cookie.ts';
import { classifyAllInterpretations } from '../../sandbox/gateway/classification.ts';
import { normalizeRequest } from '../../sandbox/gateway/normalized-request.ts';

const ORIGIN = 'https://shop.test';
const FORM = 'application/x-www-form-urlencoded';
const assertProperty = (property) => fc.assert(property, { seed: 16, numRuns: 300 });
const encodeBase64 = (text) => Buffer.from(text).toString('base64');

const textArbitrary = fc.string({ unit: fc.constantFrom(...`ab1 '"\\&=+#%/;<>.\né😀`), maxLength: 8 });
const nameArbitrary = fc.constantFrom('a', 'b', 'tag', 'f[x]', 'a.b', '5', '__proto__', 'größe');
const jsonArbitrary = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    textArbitrary.map((text) => JSON.stringify(text).replace('é', '\\u00e9').replace('/', '\\/')),
    fc.constantFrom('1.0', '-0', '12345678901234567890', '1e3', 'true', 'null'),
    tie('document'),
  ),
  document: fc.oneof(
    fc.array(tie('value'), { maxLength: 3 }).map((items) => `[${items.join(' , ')}]`),
    fc
      .array(fc.tuple(nameArbitrary, tie('value')), { maxLength: 3 })
      .map((members) => `{\n${members.map(([key, value]) => `"${key}" : ${value}`).join(',')} }`),
  ),
})).document;
const escapeXml = (text) =>
  text.replace(/[<>&"']/g, (character) =>
    character === '&' ? '&amp;' : `&#x${character.charCodeAt(0).toString(16)};`,
  );
const xmlArbitrary = fc.letrec((tie) => ({
  element: fc
    .tuple(
      fc.constantFrom('a', 'n:b', 'item'),
      fc.oneof(
        fc.constant(''),
        textArbitrary.map((text) => ` xmlns:n="urn:n"  id='${escapeXml(text)}'`),
      ),
      fc.oneof(
        { maxDepth: 3 },
        textArbitrary.map(escapeXml),
        textArbitrary.map((text) => `<![CDATA[${text}]]>`),
        fc.array(tie('element'), { maxLength: 3 }).map((children) => children.join('\n<!-- note -->')),
      ),
    )
    .map(([tag, attributes, content]) =>
      content ? `<${tag}${attributes}>${content}</${tag}>` : `<${tag}${attributes} />`,
    ),
})).element;
const valueArbitrary = fc.oneof(
  textArbitrary,
  jsonArbitrary,
  xmlArbitrary,
  jsonArbitrary.map(encodeBase64),
  xmlArbitrary.map((xml) => Buffer.from(JSON.stringify({ xml })).toString('base64url')),
);
const formArbitrary = fc
  .array(
    fc.oneof(
      fc.tuple(nameArbitrary, valueArbitrary).map((pair) => String(new URLSearchParams([pair]))),
      fc.tuple(nameArbitrary, valueArbitrary).map((pair) => pair.map(encodeURIComponent).join('=')),
      fc.constantFrom('flag', 'latin=caf%e9'),
    ),
    { minLength: 1, maxLength: 4 },
  )
  .map((pairs) => pairs.join('&'));
const multipartArbitrary = fc
  .array(
    fc.tuple(
      nameArbitrary,
      fc.constantFrom('', '; filename="a \\"b\\".png"\r\nContent-Type: image/png'),
      valueArbitrary,
    ),
    { minLength: 1, maxLength: 3 },
  )
  .map(
    (parts) =>
      `${parts.map(([name, file, value]) => `--Xy\r\ncontent-disposition: form-data; name="${name}"${file}\r\n\r\n${value}\r\n`).join('')}--Xy--\r\n`,
  );
const requestArbitrary = fc
  .tuple(
    formArbitrary,
    fc.oneof(
      fc.tuple(
        fc.constantFrom('application/json', 'application/vnd.api+json', 'text/plain;charset=UTF-8'),
        jsonArbitrary,
      ),
      fc.tuple(
        fc.constant('application/json'),
        jsonArbitrary.map((json) => `{"variables":{"v":${json}}, "query":"query { a }"}`),
      ),
      fc.tuple(
        fc.constantFrom('text/xml', 'application/soap+xml; action="a"'),
        xmlArbitrary.map((xml) => `<?xml version="1.0"?>\n${xml}\n`),
      ),
      fc.tuple(fc.constantFrom(FORM, `${FORM}; charset=UTF-8`), formArbitrary),
      fc.tuple(fc.constant('multipart/form-data; boundary=Xy'), multipartArbitrary),
    ),
  )
  .map(([query, [mediaType, body]]) => ({ url: `${ORIGIN}/a?${query}`, headers: [['content-type', mediaType]], body }));

/** Passes the template through JSON, as storing it does. */
const toEndpoint = (template, path = '/a') => ({
  origin: ORIGIN,
  method: 'POST',
  path,
  recipe: JSON.parse(JSON.stringify(compactTemplate(template))),
});
const buildSentStep = (endpoint, overrides) =>
  substitutePlaceholders(buildRequestStep(endpoint, 'probe', null, overrides), () => '7"1');
const listLeaves = (template) =>
  template.inputs.flatMap((input) => {
    const innerInputs = listInnerInputs(input, template).filter(({ within }) => within.chain);
    const leaves = innerInputs.filter(
      (inner) =>
        !innerInputs.some(
          (other) => other.name.startsWith(`${inner.name}.`) && other.within.chain.length > inner.within.chain.length,
        ),
    );
    return leaves.length > 0 ? leaves : [input];
  });
const describeLeaves = (template) =>
  listLeaves(template).map(({ position, name, value }) => JSON.stringify([position, name, value]));

test('any observed request is rebuilt with the same bytes and media type', async () => {
  await assertProperty(
    fc.property(requestArbitrary, (request) => {
      expect(buildSentStep(toEndpoint(parseRequestTemplate(request)), [])).toMatchObject(request);
    }),
  );
});

test('setting one insertion point changes only its value, and assertions see that value decoded', async () => {
  await assertProperty(
    fc.property(requestArbitrary, fc.nat(), textArbitrary, (request, number, text) => {
      const endpoint = toEndpoint(parseRequestTemplate(request));
      const leaves = listLeaves(endpoint.recipe);
      const index = number % leaves.length;
      const input = leaves[index];
      fc.pre(!Array.isArray(input.value));
      const value = `(${text})`;
      const step = buildSentStep(endpoint, [{ input, value }]);
      const expected = describeLeaves(endpoint.recipe).with(index, JSON.stringify([input.position, input.name, value]));
      expect(describeLeaves(parseRequestTemplate(step))).toEqual(expected);
      expect(decodeRequestText(buildRequestStep(endpoint, 'probe', null, [{ input, value }]))).toContain(value);
    }),
  );
});

test('no codec throws on any text', async () => {
  const fragmentArbitrary = fc.string({ unit: fc.constantFrom(...'<>/a="{}[]:,%&-\r\n', '&#x110000;', '<a>', '</a>') });
  await assertProperty(
    fc.property(fc.constantFrom(...CODECS.filter(({ detect }) => detect)), fragmentArbitrary, (codec, text) => {
      const fields = codec.parse(text);
      if (fields) expect(codec.serialize(fields, text)).toBe(text);
    }),
  );
});

test('a document whose paths are too long is not parsed', () => {
  const name = 'k'.repeat(3000);
  for (const body of [`{"${name}":[1,2]}`, `<${name}><a>1</a></${name}>`])
    expect(parseRequestTemplate({ url: ORIGIN, body }).inputs).toEqual([]);
});

test.each([
  ['cookie', 'id', ({ headers }) => /id=(.*)/.exec(headers[0][1])[1]],
  ['path', 'id', ({ url }) => url.split('/').at(-1)],
])('a captured value is encoded through the whole chain of a %s', (position, name, readValue) => {
  const input = { position, name, value: encodeURIComponent(encodeBase64('{"rules":[{"value":"ab"}]}')) };
  const endpoint = toEndpoint({ inputs: [input] }, '/a/{id}');
  const [inner] = listInnerInputs(input, endpoint.recipe);
  expect([inner.name, inner.within.chain.map(({ codec }) => codec)]).toEqual([
    'id.rules.0.value',
    ['url', 'base64', 'json'],
  ]);
  const step = buildSentStep(endpoint, [{ input: inner, value: `'__assay_own__` }]);
  expect(JSON.parse(atob(decodeURIComponent(decodeURIComponent(readValue(step)))))).toEqual({
    rules: [{ value: `'7"1` }],
  });
  expect(decodeRequestText(step)).toContain(`'7"1`);
});

test('a numeric key stays a key without an observed body, and a name is an insertion point', () => {
  const inputs = [
    { position: 'json', name: 'ratings.5', value: 'x' },
    { position: 'query', name: 'filter[city]', value: 'Oslo' },
  ];
  expect(buildSentStep(toEndpoint({ inputs }), []).body).toBe('{"ratings":{"5":"x"}}');
  const step = buildSentStep(
    toEndpoint({ inputs }),
    inputs.map((input) => ({ input: toNameInput(input), value: 'a.b' })),
  );
  expect([decodeURIComponent(step.url), step.body]).toEqual([
    `${ORIGIN}/a?filter[a.b]=Oslo`,
    '{"ratings":{"a.b":"x"}}',
  ]);
});

test('the stored text holds no value that was removed from the inputs', () => {
  const { inputs, observed } = parseRequestTemplate({
    url: `${ORIGIN}/a?key=hunter2&q=a+b`,
    body: '{ "pin": "hunter2" }',
  });
  const scrubbed = inputs
    .filter(({ name }) => name !== 'key')
    .map((input) => (input.name === 'pin' ? { ...input, value: '1' } : input));
  expect(compactTemplate({ inputs: scrubbed, observed }).observed).toMatchObject({
    query: 'q=a+b',
    body: '{ "pin": "1" }',
  });
});

test.each([
  ['?action=search&q=a', undefined, 'action=search'],
  ['?page=2&q=a', undefined, ''],
  ['', '{"jsonrpc":"2.0","method":"user.get","params":{"id":1}}', 'method=user.get'],
  ['', '{"method":"card"}', ''],
  ['', '<s:Envelope><s:Body><m:GetCity><zip>1</zip></m:GetCity></s:Body></s:Envelope>', 'operation=GetCity'],
])('the selector of %j with the body %j is %j', (query, body, expected) => {
  const selector = computeSelector(parseRequestTemplate({ url: `${ORIGIN}/a${query}`, body }).inputs);
  expect(selector).toBe(expected);
  expect(toKeyPath(`/a#${selector},title,body`)).toBe(selector ? `/a#${selector}` : '/a');
});

test.each([
  ['warehouse', 'north-warehouse', true],
  ['prefs', encodeBase64('{"city":"Oslo"}'), true],
  ['prefs', encodeBase64('{"user":"alice"}'), false],
  ['sid', 'north-warehouse', false],
  ['v', '8f3a41c09be27d55', false],
])('whether the cookie %s=%s is a preference', (name, value, expected) => {
  expect(isPreferenceCookie(name, value)).toBe(expected);
});

test.each([
  ['base64 in a query', 'GET', `/items?s=${encodeURIComponent(encodeBase64('{"action":"delete","id":5}'))}`, ''],
  ['JSON in a form field', 'POST', '/items', `data=${encodeURIComponent('{"action":"delete","id":5}')}`],
  ['an XML attribute', 'POST', '/items', '<item action="del&#101;te" id="5"/>'],
])('the gateway sees a deletion through %s', (_, method, target, body) => {
  const normalized = normalizeRequest({ method, headers: [] }, ORIGIN, target, Buffer.from(body));
  expect(classifyAllInterpretations(normalized, { endpoints: [] }).effect).toBe('delete');
});

test('a stored endpoint keeps each template when a later discovery or a later step is merged into it', () => {
  const createTemplate = (...names) => ({ inputs: names.map((name) => ({ position: 'form', name, value: '' })) });
  const older = { ...createTemplate('mail', 'phone'), alternatives: [createTemplate('photo')] };
  const nextStep = { ...createTemplate('city'), prerequisites: [{ method: 'POST', url: '/a', headers: [] }] };
  expect(mergeRequestTemplates(older, createTemplate('mail', 'phone', 'fax'), '/a')).toEqual({
    ...older,
    ...createTemplate('mail', 'phone', 'fax'),
  });
  expect(mergeRequestTemplates(createTemplate('title'), nextStep, '/a')).toEqual({
    ...createTemplate('title'),
    alternatives: [nextStep],
  });
});
