import * as fc from 'fast-check';
import { createTemplateIndex, fillTemplate, inferPathTemplate, matchTemplate } from '../../http/path-template.ts';

test.each([
  ['/orders/17', '/orders/{id}'],
  ['/orders/17/items/3.json', '/orders/{id}/items/{id2}.json'],
  ['/u/3f2b8c1e-7a4d-4e6b-9c5a-1d2e3f4a5b6c/', '/u/{id}/'],
  ['/posts/507f1f77bcf86cd799439011', '/posts/{id}'],
  ['/invoices/INV-2024-0017.pdf', '/invoices/{id}.pdf'],
  ['/charges/ch_3MmlLr9kdIw2Hu7', '/charges/{id}'],
  ['/people/ann%40example.com', '/people/{id}'],
])('%s has the template %s', (path, template) => expect(inferPathTemplate(path).template).toBe(template));

test.each([
  '/Case01.jsp',
  '/Case02-Login-200Errors.jsp',
  '/api/v2/oauth2/token',
  '/1.php',
  '/page-2',
  '/decade',
  '/sha256sum',
])('%s contains no id', (path) => expect(inferPathTemplate(path).template).toBe(path));

test('a literal segment wins over a parameter, and a dead end falls back to the parameter', () => {
  const index = createTemplateIndex();
  for (const template of ['/users/{name}', '/users/me', '/users/{name}/email', '/files/{name}.{type}'])
    index.add(template);
  const paths = ['/users/me', '/users/ann', '/users/me/email', '/files/a.txt', '/files/a', '/users/'];
  expect(paths.map(index.find)).toEqual([
    '/users/me',
    '/users/{name}',
    '/users/{name}/email',
    '/files/{name}.{type}',
    undefined,
    undefined,
  ]);
});

test('matchTemplate returns the values that were passed to fillTemplate', async () => {
  const value = fc.string({ minLength: 1, unit: 'grapheme' });
  const property = fc.property(value, value, (a, b) => {
    const template = '/x/{a}/y-{b}.json#part';
    expect(matchTemplate(template, fillTemplate(template, { a, b }))).toEqual({ a, b });
  });
  await fc.assert(property, { seed: 1 });
});

test('any path matches its own template', async () => {
  const segment = fc.oneof(fc.webSegment(), fc.nat().map(String), fc.uuid());
  const property = fc.property(fc.array(segment), (segments) => {
    const path = `/${segments.join('/')}`;
    const { template, values } = inferPathTemplate(path);
    expect(matchTemplate(template, path)).toEqual(values);
  });
  await fc.assert(property, { seed: 2 });
});
