import * as fc from 'fast-check';
import { collectCredentialSecrets, createMasker, MASK } from '../../policy/mask.ts';

const encodeBase64 = (text: string) => Buffer.from(text).toString('base64');
function createMaskerWith(...values: string[]) {
  const masker = createMasker();
  masker.add(values);
  return masker;
}

test('a secret is masked raw and encoded, whatever surrounds it', async () => {
  const secrets = fc
    .string({ minLength: 8, maxLength: 40, unit: fc.constantFrom(...'aZ9 /+&"\'\\<é%=') })
    .map((text) => `Q7${text}`);
  const encoders = [String, encodeURIComponent, (text) => new URLSearchParams({ text }).toString(), JSON.stringify];
  await fc.assert(
    fc.property(secrets, fc.stringMatching(/^[a-z]{0,5}$/), (secret, padding) => {
      const { mask } = createMaskerWith(secret);
      for (const encode of encoders)
        expect(mask(encode(padding + secret + padding))).toBe(encode(`${padding}X_X${padding}`).replace('X_X', MASK));
      expect(mask(encodeBase64(padding + secret + padding))).toContain(MASK);
    }),
    { seed: 1 },
  );
});

test('a common password is masked where it is a password, and nowhere else', () => {
  const { mask } = createMaskerWith(
    ...collectCredentialSecrets([{ role: 'a', type: 'password', username: 'root', password: 'admin' }]),
    'password',
    '1',
  );
  const nonSecretText = 'GET /admin/users?page=1&role=admin <input type="password" name="password"> The admin page';
  expect(mask(nonSecretText)).toBe(nonSecretText);
  expect(mask('user=root&password=admin&x=1')).toBe(`user=root&password=${MASK}&x=1`);
  expect(mask('{"login":{"password": "password"}}')).toBe(`{"login":{"password": "${MASK}"}}`);
  expect(mask(`Basic ${encodeBase64('root:admin')}`)).toBe(`Basic ${MASK}`);
});

test('a short password is masked as a whole word, but not inside words, hosts and paths', () => {
  const { mask } = createMaskerWith('pass1', 'juiceshop');
  expect(mask('it is pass1. p%3Dpass1 "juiceshop"')).toBe(`it is ${MASK}. p%3D${MASK} "${MASK}"`);
  expect(mask('bypass12 https://juiceshop.test/juiceshop')).toBe('bypass12 https://juiceshop.test/juiceshop');
});

test('masking a stored proof keeps its keys and its closed values', () => {
  const { maskDeep } = createMaskerWith('critical', 'steps', 'GET', 'tok-123456789', 'test');
  const finding = {
    severity: 'critical',
    at: new Date(0),
    steps: [{ method: 'GET', role: 'test', status: 200, body: null }],
  };
  expect(maskDeep(finding)).toEqual(finding);
  expect(
    maskDeep({ headers: [['x-api-key', 'test']], inputs: [{ name: 'password', value: 'test' }], a: ['tok-123456789'] }),
  ).toEqual({
    headers: [['x-api-key', MASK]],
    inputs: [{ name: 'password', value: MASK }],
    a: [MASK],
  });
});

test('overlapping secrets and thousands of tokens leave nothing behind', () => {
  const tokens = Array.from({ length: 2000 }, (_, index) => `eyJhbGciOi.${index}.signature`);
  const { mask } = createMaskerWith('abcd1234efgh', '1234efgh5678', ...tokens);
  expect(mask('-abcd1234efgh5678-')).toBe(`-${MASK}-`);
  expect(mask(tokens.join(' '))).toBe(tokens.map(() => MASK).join(' '));
});

test('collectCredentialSecrets finds the secrets inside header values and leaves ordinary headers', () => {
  const headers = {
    Authorization: `Basic ${encodeBase64('a:hunter22')}`,
    Cookie: 'sid=abc123; b=def456',
    Accept: 'text/html',
  };
  const secrets = collectCredentialSecrets(
    [
      { role: 'a', type: 'headers', headers },
      { role: 'b', type: 'bearer', token: 't0ken' },
    ],
    { 'X-Firewall': 'let-me-in' },
  );
  expect(secrets).toEqual(expect.arrayContaining(['hunter22', 'abc123', 'def456', 't0ken', 'let-me-in']));
  expect(secrets).not.toContain('text/html');
});
