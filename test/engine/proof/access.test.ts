import { once } from 'node:events';
import { createAuthenticatingClient } from '../../../engine/auth/authenticating-client.ts';
import { createReplayFactory } from '../../../engine/proof/replay.ts';
import { verifyProof } from '../../../engine/proof/verify.ts';
import { BEARER_CREDENTIALS, buildEndpoint, createTestApp } from '../../support/checks.ts';
import { openTestGateway } from '../../support/gateway.ts';
import { PASSWORD_CREDENTIALS } from '../../support/sessions.ts';

let server;
let gatewayFixture;
let origin;
let options;

beforeAll(async () => {
  // An application without vulnerabilities that accepts every request and reflects its input.
  const app = createTestApp((expressApp) =>
    expressApp.use(({ path, query, body }, response) =>
      response.status(path === '/error' ? 500 : 200).json({ path, ...query, ...body }),
    ),
  );
  server = app.listen(0, '127.0.0.1');
  await once(server, 'listening');
  origin = `http://127.0.0.1:${server.address().port}`;
  const credentials = [...BEARER_CREDENTIALS, { ...PASSWORD_CREDENTIALS[0], role: 'member' }];
  gatewayFixture = openTestGateway({ origin, credentials });
  const setup = { origins: [{ origin, environment: 'disposable' }], startUrls: [], supportOrigins: [], credentials };
  const client = createAuthenticatingClient({
    host: { send: gatewayFixture.gateway.send, secrets: async () => {}, log: async () => {} },
    setup,
  });
  const surface = [{ ...buildEndpoint('POST /invites', { json: { name: 'a', role: 'user' } }), origin }];
  options = { client, surface, replay: createReplayFactory({ client })(undefined) };
});

afterAll(async () => {
  server.close().closeAllConnections();
  await gatewayFixture.gateway.close();
});

/** Steps are named a, b, c and so on. Each is `[role, 'METHOD /path', JSON body, other fields]`. */
function buildProof(assertion, requests) {
  const steps = requests.map(([role, requestLine, json, extraFields], index) => {
    const [method, path] = requestLine.split(' ');
    const headers = json ? [['content-type', 'application/json']] : [];
    return {
      name: 'abcde'[index],
      role,
      method,
      url: origin + path,
      headers,
      body: json && JSON.stringify(json),
      ...extraFields,
    };
  });
  return { steps, assertion };
}

const NOT_FOUND_REQUEST = 'GET /nowhere';
const PASSWORD = '__assay_password__';
const buildNamedBody = (markerLetter, extraFields = {}) => ({
  name: `zq${markerLetter}__assay_nonce__`,
  ...extraFields,
});
const buildMassAssignmentAssertion = (field) => ({
  kind: 'field-accepted',
  field,
  control: 'a',
  controlRead: 'a',
  probe: 'b',
  read: 'b',
});
const buildLoginRequest = (username, password = PASSWORD) => [null, 'POST /login', { username, password }];
const enumerationAssertion = { kind: 'name-revealed', known: 'c', unknown: ['a', 'b', 'd'] };
const buildOriginHeader = (requestOrigin) => ({ headers: [['origin', requestOrigin]] });
const idCapture = { captures: [{ name: 'id', from: 'json', key: 'id' }] };

test.each([
  [
    'a public page as missing authentication',
    { kind: 'unguarded', probe: 'a', absent: 'b' },
    [
      [null, 'GET /news'],
      [null, 'GET /error'],
    ],
    /contains no data/,
  ],
  [
    'an anonymous request with a token',
    { kind: 'unguarded', probe: 'a', absent: 'b' },
    [
      [null, 'GET /admin', undefined, { headers: [['authorization', 'x']] }],
      [null, NOT_FOUND_REQUEST],
    ],
    /session header/,
  ],
  [
    'an ordinary page as a privileged function',
    { kind: 'cross-role-function', privileged: 'a', probe: 'b', signedOut: 'c', absent: 'd' },
    [
      ['admin', 'GET /news'],
      ['bob', 'GET /news'],
      [null, 'GET /news'],
      ['bob', NOT_FOUND_REQUEST],
    ],
    /Nothing indicates/,
  ],
  [
    'an administrative URL alone as a privileged function',
    { kind: 'cross-role-function', privileged: 'a', probe: 'b', signedOut: 'c', absent: 'd' },
    [
      ['admin', 'GET /admin/news'],
      ['bob', 'GET /admin/news'],
      [null, 'GET /admin/news'],
      ['bob', NOT_FOUND_REQUEST],
    ],
    /Nothing indicates/,
  ],
  [
    'the owner’s own write as another role’s',
    { kind: 'cross-role-write', created: 'a', before: 'b', probe: 'c', after: 'e' },
    [
      ['alice', 'POST /notes', {}, idCapture],
      ['alice', 'GET /notes/__assay_id__'],
      ['bob', 'DELETE /notes/__assay_id__'],
      ['alice', 'DELETE /notes/__assay_id__'],
      ['alice', 'GET /notes/__assay_id__'],
    ],
    /No other step/,
  ],
  [
    'a harmless field as mass assignment',
    buildMassAssignmentAssertion('colour'),
    [
      ['bob', 'POST /notes', buildNamedBody('c')],
      ['bob', 'POST /notes', buildNamedBody('p', { colour: true })],
    ],
    /no field "colour" that can be escalated/,
  ],
  [
    'a field that the endpoint declares',
    buildMassAssignmentAssertion('role'),
    [
      ['bob', 'POST /invites', buildNamedBody('c')],
      ['bob', 'POST /invites', buildNamedBody('p', { role: 'admin' })],
    ],
    /declares "role"/,
  ],
  [
    'a privileged account with a known password',
    buildMassAssignmentAssertion('admin'),
    [
      [null, 'POST /register', buildNamedBody('c')],
      [null, 'POST /register', buildNamedBody('p', { admin: true, password: 'Known-1' })],
    ],
    /could sign in/,
  ],
  [
    'an open page as accepting a forged token',
    { kind: 'forged-token', genuine: 'a', probe: 'b', control: 'c' },
    [undefined, 'unsigned', 'removed'].map((token) => ['bob', 'GET /me', undefined, { token }]),
    /not what grants access/,
  ],
  [
    'a reflection as a leaked password',
    { kind: 'secret-in-reply', probe: 'a', absent: 'b' },
    [
      [null, 'GET /a?username=bob&password=tulip7'],
      [null, NOT_FOUND_REQUEST],
    ],
    /only reflects/,
  ],
  [
    'a guessed password',
    enumerationAssertion,
    ['zqaaaaaa', 'zqcccccc', 'alice', 'zqbbbbbb'].map((name) => buildLoginRequest(name, 'summer')),
    /guess/,
  ],
  [
    'many wrong passwords',
    enumerationAssertion,
    ['zqaaaaaa', 'zqcccccc', 'alice', 'zqbbbbbb', 'alice'].map((name) => buildLoginRequest(name)),
    /exactly 4 sign-in attempts/,
  ],
  [
    'a reflection of the username',
    enumerationAssertion,
    ['zqaaaaaa', 'zqcccccc', 'alice', 'zqbbbbbb'].map((name) => buildLoginRequest(name)),
    /does not differ consistently/,
  ],
  [
    'an origin that may be trusted',
    { kind: 'cross-origin-read', probe: 'a', signedOut: 'b' },
    ['bob', null].map((role) => [role, 'GET /me', undefined, buildOriginHeader('https://app.example.com')]),
    /trusted/,
  ],
  [
    'a same-site request as a forged one',
    { kind: 'forged-request', probe: 'a', signedOut: 'b', read: 'c' },
    [
      ['bob', 'POST /bio', buildNamedBody('f')],
      [null, 'POST /bio', buildNamedBody('v')],
      ['bob', 'GET /bio'],
    ],
    /The Origin header/,
  ],
  [
    'a seller’s lower price',
    { kind: 'amount-accepted', field: 'price', control: 'a', probe: 'b' },
    [9, 1].map((price) => ['bob', 'POST /products', { price }]),
    /not a purchase or payment/,
  ],
  [
    'an action that may be repeated',
    { kind: 'accepted-twice', first: 'a', probe: 'b', control: 'c' },
    ['bob', 'bob', null].map((role) => [role, 'POST /cart', { item: 1 }]),
    /one-time/,
  ],
  [
    'a download as an exposed file',
    { kind: 'known-content', exposure: 'env', probe: 'a', absent: 'b' },
    [
      [null, 'GET /.env.example'],
      [null, NOT_FOUND_REQUEST],
    ],
    /download/,
  ],
  [
    'a reflection as a stack trace',
    { kind: 'stack-trace', probe: 'a', control: 'b' },
    [
      [null, 'GET /error?q=at+/srv/a.js:1:2'],
      [null, 'GET /'],
    ],
    /sends the stack frame itself/,
  ],
  [
    'page headers on a JSON reply',
    { kind: 'missing-headers', probe: 'a', control: 'b' },
    [
      [null, 'GET /'],
      [null, 'GET /'],
    ],
    /No security header/,
  ],
  [
    'plain HTTP on loopback',
    { kind: 'weak-transport', fault: 'cleartext', probe: 'a', control: 'b' },
    [
      [null, 'GET /'],
      [null, 'GET /'],
    ],
    /do not both show the weakness "cleartext"/,
  ],
])('the verifier rejects %s', async (_name, assertion, requests, expectedReason) => {
  expect(await verifyProof(buildProof(assertion, requests), options)).toMatchObject({
    passed: false,
    reason: expect.stringMatching(expectedReason),
  });
});
