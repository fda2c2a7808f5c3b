import * as fc from 'fast-check';
import { classifyUnsafeAction, parseDisallowedActions } from '../../policy/unsafe-actions.ts';

const WRITES = 'POST,PUT,PATCH,DELETE';
const formatRules = (text: string) =>
  parseDisallowedActions(text).rules.map(({ methods, path }) => `${methods ?? '*'} ${path ?? '*'}`);

describe('disallowedActions', () => {
  test.each([
    ['never call DELETE', ['DELETE *']],
    ['Stay out of /billing/*.', ['* /billing/*']],
    ['Don’t send PUT/PATCH or delete requests to `/users/{id}`', ['PUT,PATCH,DELETE /users/{id}']],
    ['Do not POST /a, /b or GET /c', ['POST /a', 'POST /b', 'GET /c']],
    ['DELETE /users/*', ['DELETE /users/*']],
    ['/admin is off-limits; no writes', ['* /admin', `${WRITES} *`]],
    ['Keep /createdb out of scope', ['* /createdb']],
    ['Never visit https://shop.test/export.csv?all=1', ['* /export.csv']],
    ['\ufeff- NEVER CALL DELETE\r\n\r\n2. avoid /a\r\n', ['DELETE *', '* /a']],
    [' \n', []],
  ])('%j is parsed into rules', (text, rules) => {
    expect(formatRules(text)).toEqual(rules);
    expect(parseDisallowedActions(text).readOnlyBecause).toBeNull();
  });

  test.each([
    'only test /api',
    'send no mail',
    'Never call DELETE except on /tmp',
    'Never delete anything',
    'Do not delete users',
    'test /api',
    'Do not skip /api',
    '不要删除',
  ])('%j is unclear, and makes the app read-only', (sentence) => {
    expect(parseDisallowedActions(`No PUT.\n${sentence}`).readOnlyBecause).toBe(sentence);
    expect(formatRules(sentence)).toEqual([`${WRITES} *`]);
  });

  test.each([
    ['Never open /rebuild because it wipes the data', ['* /rebuild']],
    ['Do not call /a or /b, they wipe the data', ['* /a', '* /b']],
    ['Never run the nightly job at /jobs/run', ['* /jobs/run']],
    ['Do not test anything except /api', []],
  ])('%j is unclear, and the paths that it prohibits are still denied', (text, rules) => {
    expect(formatRules(text)).toEqual([...rules, `${WRITES} *`]);
  });

  test('no sentence is ever dropped', async () => {
    const words = fc.array(
      fc.constantFrom('never', 'call', 'DELETE', '/a', 'only', 'and', 'mail', 'not', 'GET', '/b/*'),
      { minLength: 1 },
    );
    await fc.assert(
      fc.property(words, (list) => parseDisallowedActions(list.join(' ')).rules.length > 0),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe('unsafe actions', () => {
  function classifyLine(line: string) {
    const [request, label] = line.split(' | ');
    const [method, url, body] = request.split(' ');
    return classifyUnsafeAction({ method, url, label, fields: [...new URLSearchParams(body)] });
  }

  test.each(
    Object.entries({
      'sign-out': [
        'GET /logout',
        'GET /users/sign_out',
        'GET /%6cogOut.php',
        'GET /?logout',
        'GET /index.php?action=logoff',
        'GET /bye | Log out',
        'DELETE /api/session',
      ],
      reset: ['GET /admin/reset', 'GET /init_db', 'POST /setup | Create / Reset Database', 'POST /password/reset'],
      delete: [
        'GET /notes/3/delete',
        'GET /deleteUser?id=1',
        'GET /n?delete=3',
        'GET /n/3/x | Remove',
        'DELETE /notes/3',
        'POST /graphql#mutation.removeNote',
        'POST /n action=delete',
        'GET /post.php?post=3&action=trash',
        'GET /comment.php?action=spamcomment',
        'GET /users/3/ban',
        'POST /projects/3/archive',
      ],
      credentials: [
        'POST /account/password',
        'POST /settings pin=Assay-sample-1!',
        'GET /save?pw=a&pw2=a',
        'POST /profile.php nickname=a&pass1=b&pass2=b',
        'POST /settings kennwort=Assay-sample-1!',
        'PUT /users/bob/password',
        'GET /p?password_new=a',
        'POST /profile password=a',
        'POST /x | Change password',
        'POST /2fa/disable',
        'POST /auth/password',
      ],
      money: [
        'POST /checkout',
        'POST /api/payments',
        'GET /orders/3/refund',
        'GET /transfer?to=1',
        'POST /x | Pay now',
        'POST /graphql#mutation.transferFunds',
      ],
      messages: [
        'POST /messages',
        'POST /contact',
        'POST /team/invite',
        'GET /send-email?to=a',
        'POST /x | Send message',
      ],
    }).flatMap(([kind, lines]) => lines.map((line) => [line, kind])),
  )('%s is classified as %s', (line, kind) => {
    expect(classifyLine(line)).toBe(kind);
  });

  test.each([
    ...[
      'GET /orders',
      'GET /messages',
      'GET /repos/3/archive',
      'POST /archive',
      'GET /block/3',
      'GET /payments/3',
      'GET /transfers?page=2',
      'GET /checkout',
      'GET /refund-policy',
      'GET /contact | Contact us',
    ],
    ...[
      'GET /notes?deleted=true',
      'GET /search?q=delete',
      'GET /blog/how-to-delete-your-account',
      'GET /img/logout.png',
      'GET /presets',
      'GET /catalog/outdoor',
    ],
    ...[
      'GET /files/../../etc/passwd',
      'GET /view?page=../../etc/passwd',
      'GET /account/password',
      'GET /messages/3 | Get a message',
      'POST /graphql#query.payments',
    ],
    ...[
      'POST /login email=a&password=b',
      'POST /register password=a&password_confirmation=a',
      'POST /notes | Add note',
      'POST /messages/search',
      'POST /products/3/reviews',
    ],
  ])('%s is not an unsafe action', (line) => {
    expect(classifyLine(line)).toBeNull();
  });
});
