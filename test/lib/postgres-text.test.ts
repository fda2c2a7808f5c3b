import { stringifyForPostgres } from '../../lib/postgres-text.ts';

test('stringifyForPostgres removes NUL and keeps text that spells its escape sequence', () => {
  const json = stringifyForPostgres({ nul: 'a\0b', literal: 'a\\u0000', both: '\\\0' });
  expect(JSON.parse(json)).toEqual({ nul: 'ab', literal: 'a\\u0000', both: '\\' });
});
