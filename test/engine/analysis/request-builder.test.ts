import * as fc from 'fast-check';
import { buildRequestStep } from '../../../engine/analysis/request-builder.ts';
import { decodeRequestText, isWriteRequest } from '../../../engine/analysis/request-text.ts';
import { listDifferingWords } from '../../../engine/analysis/response-diff.ts';
import { buildEndpoint, escapeHtml } from '../../support/checks.ts';

const textArbitrary = fc.string({
  unit: fc.oneof(fc.constantFrom(...`'"\\&=+#%/;<>\r\n é`), fc.string({ maxLength: 1 })),
});
const assertProperty = (property) => fc.assert(property, { seed: 11, numRuns: 150 });

function buildStepWithInput(position, name, value) {
  const spec = {
    ...buildEndpoint('POST /a/{id}', { [position]: { [name]: 'x', other: 'kept' } }),
    origin: 'https://shop.test',
  };
  return buildRequestStep(spec, 'probe', null, [{ input: { position, name }, value }]);
}

test.each([
  ['path', 'id', ({ url }) => decodeURIComponent(url.split('/a/')[1])],
  ['query', 'q', ({ url }) => new URL(url).searchParams.get('q')],
  ['form', 'q', ({ body }) => new URLSearchParams(body).get('q')],
  ['json', 'items.0.q', ({ body }) => JSON.parse(body).items[0].q],
])('any text in a %s input arrives as that input and nothing else', async (position, name, readInput) => {
  await assertProperty(
    fc.property(textArbitrary, (value) => readInput(buildStepWithInput(position, name, value)) === value),
  );
  await assertProperty(
    fc.property(textArbitrary, (value) => decodeRequestText(buildStepWithInput(position, name, value)).includes(value)),
  );
});

test.each(['header', 'cookie'])('no text in a %s input starts another header or cookie', async (position) => {
  await assertProperty(
    fc.property(textArbitrary, (value) => {
      const [[, line]] = buildStepWithInput(position, 'q', value).headers;
      expect(line).toMatch(position === 'cookie' ? /^q=[^;\s]*; other=kept$/ : /^[\x20-\x7e]*$/);
    }),
  );
});

test('a field named __proto__ is only a field', () => {
  expect(buildStepWithInput('json', '__proto__.admin', true).body).toBe('{"__proto__":{"admin":true},"other":"kept"}');
  expect({}.admin).toBeUndefined();
});

test.each([
  ['GET', '/orders', undefined, false],
  ['GET', '/settings/address', undefined, false],
  ['GET', '/cart/addToCart', undefined, true],
  ['GET', '/notes/5/edit', undefined, false],
  ['GET', '/notes/update?id=5', undefined, false],
  ['GET', '/notes/update?id=5&title=tea', undefined, true],
  ['POST', '/graphql', '{"query":"query { deleteAllNotes }"}', true],
  ['POST', '/search', 'q=tea', true],
  ['POST', '/graphql', '{"query":"query { orders }"}', false],
  ['POST', '/graphql', '{"query":"mutation { pay }"}', true],
])('whether %s %s %s may write', (method, path, body, expected) => {
  expect(isWriteRequest({ method, url: `https://shop.test${path}`, body, headers: [] })).toBe(expected);
});

describe('page comparison', () => {
  const buildExchange = (q, body, status = 200) => ({
    step: buildStepWithInput('query', 'q', q),
    response: { status, text: body, header: () => undefined },
  });

  test('ignores the input however the page encodes it', async () => {
    const payloadArbitrary = fc.string({ unit: fc.constantFrom(...`ab1 '"<>()=`) });
    const encoderArbitrary = fc.constantFrom(String, escapeHtml, encodeURIComponent, JSON.stringify);
    const buildPage = (q, encode) => buildExchange(q, `<p>No results for ${encode(q)}</p>`);
    await assertProperty(
      fc.property(
        payloadArbitrary,
        payloadArbitrary,
        encoderArbitrary,
        (a, b, encode) => listDifferingWords(buildPage(a, encode), buildPage(b, encode)).length === 0,
      ),
    );
  });

  test('ignores random tokens and timestamps, and detects a changed word or status', () => {
    const buildPage = (word, status?) =>
      buildExchange('a', `${word} ${crypto.randomUUID()} ${Date.now()} in ${Math.random()} s`, status);
    expect(listDifferingWords(buildPage('found'), buildPage('found'))).toEqual([]);
    expect(listDifferingWords(buildPage('found'), buildPage('missing'))).toEqual(['found', 'missing']);
    expect(listDifferingWords(buildPage('found'), buildPage('found', 500))).toEqual(['status 200', 'status 500']);
  });
});
