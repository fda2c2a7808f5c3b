import { Ajv } from 'ajv';
import * as fc from 'fast-check';
import { readSchema } from '../../core/jobs.ts';
import { buildRequestStep } from '../../engine/analysis/request-builder.ts';
import { listTemplates } from '../../http/request-template.ts';
import { SchemaError } from '../../importers/errors.ts';
import { createRefResolver } from '../../importers/refs.ts';
import { createSchemaSampler } from '../../importers/schema-sampler.ts';
import { importTestSchema, origin, readSampleFile } from './helpers.ts';

const listRequests = ({ endpoints }) =>
  endpoints.flatMap(listTemplates).map((template) => buildRequestStep(template, 'baseline', null, []));

test.each([
  { type: 'string', pattern: '^[A-Z]{2}\\d{4,}$', minLength: 8 },
  { type: 'string', pattern: '^sku_', minLength: 12 },
  { type: 'array', minItems: 3, uniqueItems: true, items: { type: 'string', pattern: '^[a-z]{2}$' } },
  { type: 'array', minItems: 2, uniqueItems: true, items: { enum: ['a', 'b'] } },
  { type: 'array', minItems: 2, uniqueItems: true, items: { type: 'integer', multipleOf: 5 } },
  { type: 'object', minProperties: 1, additionalProperties: { type: 'integer' } },
])('the sample of %j is valid', (schema) => {
  const sample = createSchemaSampler(createRefResolver({}))(schema, 'value');
  expect([sample, new Ajv().validate(schema, sample)]).toEqual([sample, true]);
});

test('a schema in Windows-1252 is rejected with its cause, and the same text in UTF-8 is imported', async () => {
  const text = 'openapi: 3.0.0\npaths:\n  /café:\n    get: {}\n';
  expect(await readSchema({ file: Buffer.from(text, 'latin1'), origin })).toEqual({
    problem: expect.stringContaining('not valid UTF-8'),
  });
  expect(await readSchema({ file: Buffer.from(text), origin })).toMatchObject({ endpoints: [{ path: '/caf%C3%A9' }] });
});

test('parameters with `content` and `minItems` are sent whole', () => {
  const filter = { properties: { place: { properties: { city: { example: 'Oslo' } } }, tags: { items: {} } } };
  const ids = { type: 'array', minItems: 2, uniqueItems: true, items: { type: 'integer' } };
  const parameters = [
    { in: 'query', name: 'filter', content: { 'application/json': { schema: filter } } },
    { in: 'query', name: 'id', schema: ids },
    { in: 'query', name: 'pair', schema: ids, style: 'pipeDelimited' },
  ];
  const [{ url }] = listRequests(importTestSchema({ openapi: '3.1.0', paths: { '/a': { get: { parameters } } } }));
  expect(decodeURIComponent(new URL(url).search)).toBe(
    '?filter={"place":{"city":"Oslo"},"tags":["assay"]}&id=1&id=2&pair=1|2',
  );
});

test('each branch of a `oneOf` is a template, also when nested or beside an example', () => {
  const requireField = (name, schema = {}) => ({ required: [name], properties: { [name]: schema } });
  const schemas = {
    Card: requireField('card', { oneOf: [requireField('visa'), requireField('amex')] }),
    Bank: requireField('iban'),
  };
  const schema = {
    oneOf: Object.keys(schemas).map((name) => ({ $ref: `#/components/schemas/${name}` })),
    discriminator: { propertyName: 'kind', mapping: { sepa: 'Bank' } },
  };
  const requestBody = { content: { 'application/json': { schema, example: { kind: 'sepa', iban: 'NO93' } } } };
  const imported = importTestSchema({
    openapi: '3.1.0',
    components: { schemas },
    paths: { '/a': { post: { requestBody } } },
  });
  expect(listRequests(imported).map(({ body }) => JSON.parse(body))).toEqual([
    { kind: 'sepa', iban: 'NO93' },
    { kind: 'Card', card: { visa: 'assay' } },
    { kind: 'sepa', iban: 'assay' },
    { kind: 'Card', card: { amex: 'assay' } },
  ]);
});

test('a WSDL gives a SOAP 1.1 or 1.2 request for each operation and choice', () => {
  const imported = importTestSchema(readSampleFile('service.wsdl'));
  const buildFindRequest = (element) => [
    `${origin}/soap/trips`,
    { soapaction: '"urn:trips/Find"', 'content-type': 'text/xml; charset=utf-8' },
    `<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/" xmlns:ns1="urn:trips"><soap:Header><ns1:Tenant>assay</ns1:Tenant></soap:Header><soap:Body><ns1:FindTrips exact="false"><ns1:limit>1</ns1:limit>${element}</ns1:FindTrips></soap:Body></soap:Envelope>`,
  ];
  expect(listRequests(imported).map(({ url, headers, body }) => [url, Object.fromEntries(headers), body])).toEqual([
    buildFindRequest('<ns1:city>assay</ns1:city>'),
    buildFindRequest('<ns1:airport>AAA</ns1:airport>'),
    [
      `${origin}/soap12/trips`,
      { 'content-type': 'application/soap+xml; charset=utf-8; action="urn:trips/Price"' },
      '<soap:Envelope xmlns:soap="http://www.w3.org/2003/05/soap-envelope" xmlns:ns1="urn:prices"><soap:Body><ns1:GetPrice><day>2024-01-15</day></ns1:GetPrice></soap:Body></soap:Envelope>',
    ],
  ]);
  expect(imported.endpoints.map(({ path }) => path)).toEqual([
    '/soap/trips#operation=FindTrips',
    '/soap12/trips#operation=GetPrice',
  ]);
  expect(imported.skipped).toEqual([{ item: 'POST /soap/trips Book', reason: expect.stringContaining('Imported') }]);
});

test('a WSDL that is cut off anywhere is rejected', async () => {
  const wsdl = readSampleFile('service.wsdl').trim();
  const property = fc.property(fc.integer({ min: 1, max: wsdl.length - 2 }), (length) => {
    expect(() => importTestSchema(wsdl.slice(0, length))).toThrow(SchemaError);
  });
  await fc.assert(property, { seed: 7, numRuns: 200 });
});
