import { buildEndpoint, describeCheck } from '../../../support/checks.ts';

/**
 * Parses an equality filter according to RFC 4515: no unescaped parentheses, and a backslash only before two hex
 * digits.
 */
function searchDirectory(filter) {
  const value = /^\(uid=((?:[^()\\]|\\[\da-f]{2})*)\)$/i.exec(filter)?.[1];
  if (value === undefined) throw new Error('Bad search filter');
  const uid = value.replace(/\\(..)/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  return uid === 'ann' ? 'Ann, head baker' : 'Nobody';
}

function addRoutes(app, safe) {
  const escapeIfSafe = (text) =>
    safe ? text.replace(/[()\\*]/g, (character) => `\\${character.charCodeAt(0).toString(16)}`) : text;
  const createHandler = (onError) => (request, response) => {
    try {
      response.send(searchDirectory(`(uid=${escapeIfSafe(request.query.uid)})`));
    } catch (error) {
      response.send(onError(error));
    }
  };
  app.get(
    '/loud',
    createHandler(({ message }) => message),
  );
  app.get(
    '/quiet',
    createHandler(() => 'Nobody'),
  );
  app.get('/letters-only', ({ query }, response) =>
    response.send(searchDirectory(`(uid=${query.uid.replace(/[^a-z]/g, '')})`)),
  );
}

describeCheck('ldap-injection', {
  routes: addRoutes,
  endpoints: [
    buildEndpoint('GET /loud', { query: { uid: 'unknown' } }),
    ...['quiet', 'letters-only'].map((path) => buildEndpoint(`GET /${path}`, { query: { uid: 'ann' } })),
  ],
  expectedFindings: ['GET /loud uid', 'GET /quiet uid'],
});
