import { BEARER_CREDENTIALS, buildEndpoint, describeCheck } from '../../../support/checks.ts';

const HASH = '$2b$10$abcdefghijklmnopqrstuv';
const VULNERABLE_BODIES = {
  people: [
    { username: 'carol', password: 'tulip7' },
    { username: 'dave', password: 'maple9' },
  ],
  me: { user: { email: 'alice@example.com', passwordHash: HASH } },
  team: [{ username: 'bob', apiKey: 'k-93kd82' }],
};
const HARMLESS_BODIES = {
  wording: { login: { username: 'Username', password: 'Password' } },
  schema: { example: { username: 'bob', password: 'tulip7' } },
  starred: ['carol', 'dave'].map((username) => ({ username, password: `${username[0]}****` })),
  keys: [{ username: 'alice', apiKey: 'her-own-key' }],
};

describeCheck('excess-data', {
  routes(app, safe) {
    app.get('/:name', ({ params: { name } }, response, next) =>
      VULNERABLE_BODIES[name] || HARMLESS_BODIES[name]
        ? response.json(HARMLESS_BODIES[name] ?? (safe ? { username: 'carol' } : VULNERABLE_BODIES[name]))
        : next(),
    );
  },
  setup: { credentials: BEARER_CREDENTIALS },
  endpoints: Object.keys({ ...VULNERABLE_BODIES, ...HARMLESS_BODIES }).map((name) =>
    buildEndpoint(`GET /${name}`, {}, { authRequired: name !== 'people' }),
  ),
  expectedFindings: ['GET /people', 'GET /me', 'GET /team'],
  extraTests: (results) =>
    test('the evidence contains none of the data', () => {
      expect(JSON.stringify(results.vulnerable.findings)).not.toMatch(/tulip7|maple9|carol|\$2b\$|k-93/);
    }),
});
