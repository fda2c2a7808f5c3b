import { randomInt } from 'node:crypto';
import { buildEndpoint, describeCheck } from '../../../support/checks.ts';
import { PASSWORD_CREDENTIALS } from '../../../support/sessions.ts';

let remainingAttempts = 99;

function addRoutes(app, safe) {
  app.post('/login', ({ body }, response) => {
    if (body.password.endsWith('-Secret-77')) return response.json({ token: 'a-token-for-this-test' });
    const isKnown = ['alice', 'bob'].includes(body.username);
    const reason = safe ? 'Wrong name or password' : isKnown ? 'Wrong password' : 'No such account';
    // The page of an existing account happens to lack a word that all other responses show.
    const randomWords = isKnown ? 'tulip' : `rose ${body.username.replace(/\d/g, '')}x`;
    response
      .status(401)
      .send(
        `${reason} for ${body.username}. ${remainingAttempts--} tries left. Ref r${randomInt(1e6)} on ${remainingAttempts % 2 ? 'blue' : 'green'} ${randomWords}`,
      );
  });
}

describeCheck('account-enumeration', {
  routes: addRoutes,
  setup: { credentials: PASSWORD_CREDENTIALS },
  endpoints: [buildEndpoint('POST /login', { form: { username: 'assay', password: 'a' } }, { type: 'auth-endpoint' })],
  expectedFindings: ['POST /login username'],
  extraTests: (results) =>
    test('a run gives an account one wrong password', () => {
      for (const { requests } of [results.vulnerable, results.safe]) {
        expect(requests.filter(({ body = '' }) => /(alice|bob)&password=Aa1/.test(atob(body)))).toHaveLength(1);
      }
    }),
});
