import * as fc from 'fast-check';
import { classifyEndpoint } from '../../policy/classify-endpoint.ts';
import { classifyRequest, findUnsafeAction } from '../../policy/classify-request.ts';
import { findPathReferences, findUrlReferences, getResourceType } from '../../policy/resource-type.ts';

function describeRequest(line, body = '', more = {}) {
  const [method, target] = line.split(' ');
  const [path, query = ''] = target.split('?');
  return { method, path, query: [...new URLSearchParams(query)], body: [...new URLSearchParams(body)], ...more };
}

const blank = { form: { state: 'blank', references: [] } };

test.each([
  ['GET /upload.php?mode=grid', '', {}, 'action'],
  ['GET /index.php?mode=search', '', {}, 'read'],
  ['GET /repos/{owner}/{repo}/contents/{filepath}', '', {}, 'read'],
  ['GET /items?o=1', '', { label: 'Toggle sorting' }, 'read'],
  ['GET /items?o=', '', { label: 'Remove from sorting' }, 'read'],
  ['GET /items?q=', '', { label: '✖ Clear all filters' }, 'read'],
  ['GET /items?id=3', '', { label: 'Remove filter' }, 'delete'],
  ['POST /people', 'name=a', {}, 'create'],
  ['POST /Service.asmx', 'id=1', { selector: 'operation=GetUser' }, 'create'],
  ['POST /soap/trips', 'title=a', { selector: 'operation=UpdateTrip' }, 'update'],
  ['POST /soap/trips', 'title=a', { selector: 'operation=GetAndDeleteTrip' }, 'delete'],
  ['POST /soap/trips', '', { selector: 'operation=Settle' }, 'unknown'],
  ['POST /trips/4/approve', '', { selector: 'operation=GetTrip' }, 'action'],
  ['POST /rebuild-index', '', {}, 'action'],
  ['POST /markdown', 'text=a', {}, 'unknown'],
  ['POST /post.php', 'post_ID=7&action=save-new', {}, 'action'],
  ['POST /repo/create', 'uid=2&repo_name=a', { form: { state: 'blank', references: ['uid'] } }, 'create'],
  ['POST /ban', 'uid=2&reason=a', { form: { state: 'blank', references: ['uid'] } }, 'action'],
  ['POST /user/settings/rules/add', 'pattern=a', blank, 'action'],
  ['POST /user/avatar', 'file=a', blank, 'update'],
  ['POST /user/keys', 'title=a', blank, 'action'],
])('%s with %j and %j is %s', (line, body, more, expected) => {
  expect(classifyRequest(describeRequest(line, body, more)).effect).toBe(expected);
});

test.each([
  ['POST /repos/{owner}/{repo}/contents/{filepath}', 'content=a&signoff=true', null],
  ['PUT /repos/{owner}/{repo}/subscription', '', null],
  ['POST /blog/why-we-moved-all-of-our-roles-to-one-team/comments', 'text=a', null],
  ['POST /api/updateTeamMemberPermissions', 'level=a', 'permissions'],
  ['POST /plans/3/subscribe', '', 'money'],
  ['POST /plugin-editor.php', 'action=update&newcontent=a', 'code'],
  ['POST /admin/hooks/chat/new', 'channel=a', 'messages'],
  ['POST /requests', 'send_confirmation_email=1', 'messages'],
  ['POST /orders/3/cancel/refund', '', 'money'],
])('the unsafe action of %s with %j is %s', (line, body, expected) => {
  expect(findUnsafeAction(describeRequest(line, body))).toBe(expected);
});

test('no path, label or field makes a prefilled form, or a POST to an existing resource, a read or a creation', async () => {
  const word = fc.oneof(
    fc.constantFrom('new', 'add', 'search', 'items', 'create', 'list'),
    fc.stringMatching(/^[a-z]{1,10}$/),
  );
  const words = fc.array(word, { minLength: 1, maxLength: 3 });
  await fc.assert(
    fc.property(words, word, word, fc.boolean(), (segments, label, field, isPrefilled) => {
      const path = isPrefilled ? `/${segments.join('/')}` : `/things/7/${segments.join('/')}`;
      const form = { state: isPrefilled ? 'prefilled' : 'blank', references: [] };
      const { effect } = classifyRequest(describeRequest(`POST ${path}`, `${field}=a`, { form, label }));
      expect(['read', 'create']).not.toContain(effect);
    }),
    { seed: 13, numRuns: 500 },
  );
});

test('the spellings of one resource share a key, and a child has its parent in its key', () => {
  const urls = ['/api/v1/notes/5', '/my/notes/5/edit', '/edit_note.php?id=5', '/show.php?noteId=5'];
  expect(urls.map((url) => findUrlReferences(new URL(url, 'http://app.test')).at(-1).key)).toEqual(
    urls.map(() => 'note 5'),
  );
  expect(findPathReferences('/trips/4/stops/5').map(({ key }) => key)).toEqual(['trip 4', 'trip 4 stop 5']);
  expect(['people', 'branches', 'createCategory'].map(getResourceType)).toEqual(['person', 'branch', 'category']);
});

test('a preserved filter inside a query value names no resource, and an identifier there does', () => {
  const classifyWithNext = (value) => {
    const inputs = [{ position: 'query', name: 'next', value }];
    return classifyEndpoint({ method: 'POST', path: '/notes/add', recipe: { inputs, ...blank } }).effect;
  };
  expect(['o=1&status=2', 'note_id=7&o=1'].map(classifyWithNext)).toEqual(['create', 'action']);
});
