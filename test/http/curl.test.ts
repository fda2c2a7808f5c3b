import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import * as fc from 'fast-check';
import { formatPlaceholder } from '../../contracts/proof.ts';
import { renderCurl } from '../../http/curl.ts';

const TOKEN = 'a+b/c=&d';
const PAGES = {
  '/form': `<form>\n<input type="hidden"\n name="csrf" value="${TOKEN}"></form><a href="/x?a=1&amp;key=k9">x</a>`,
  '/notes': JSON.stringify({ data: [{ id: 'n "1"' }] }),
};
let received = [];
let origin = '';
const server = createServer(async (request, response) => {
  received.push({
    method: request.method,
    url: request.url,
    headers: request.headers,
    body: String(await buffer(request)),
  });
  response.writeHead(200, { 'set-cookie': 'visitor=v1', location: '/posts/17/' }).end(PAGES[request.url]);
});

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  origin = `http://127.0.0.1:${server.address().port}`;
});
afterAll(() => void server.close());

const createStep = (path, overrides = {}) => ({
  name: path,
  role: null,
  method: 'GET',
  url: origin + path,
  headers: [],
  ...overrides,
});

// These options match pasting into a terminal: history expansion is on, and zsh has no comments.
describe.each([
  ['bash', ['-H', '-o', 'history']],
  ['zsh', ['-f', '-i', '+Z', '+o', 'promptcr', '+o', 'promptsp']],
])('in %s', (shell, shellArguments) => {
  async function runCurlScript(proof, env = {}) {
    received = [];
    const script = renderCurl({ assertion: { kind: 'any' }, ...proof });
    const running = promisify(execFile)(shell, shellArguments, {
      env: { PATH: process.env.PATH, LANG: 'C.UTF-8', PS1: '', PS2: '', ...env },
    });
    running.child.stdin.end(`${script}\n`);
    expect((await running).stderr).toBe('');
    return script;
  }

  test('any text reaches the server unchanged, and none of it is run or reaches the terminal', async () => {
    const specialText = fc.constantFrom(
      "'",
      '"',
      '\\',
      '$(id)',
      '`id`',
      '!!',
      '\n',
      '\r',
      '\t',
      '\0',
      '\x1b[2J',
      '\u202e',
      '@/etc/x',
      '%s',
      'é',
    );
    const unit = fc.oneof(specialText, fc.string({ maxLength: 2 }));
    const texts = await fc.sample(fc.string({ unit, minLength: 1 }), { seed: 7, numRuns: 30 });
    const steps = texts.map((text) => createStep('/a/../{b}[0]', { name: text, method: 'POST', body: text }));
    const script = await runCurlScript({ steps, lookFor: texts.join('') });
    expect(received.map(({ body }) => body)).toEqual(texts);
    expect(received[0].url).toBe('/a/../{b}[0]');
    expect(script).not.toMatch(/[^\P{Cc}\n]|\p{Cf}/u);
  });

  test('sessions are variables, which a comment explains', async () => {
    const script = await runCurlScript(
      {
        steps: [
          createStep('/', { role: 'shop admin', headers: [['cookie', "lang=e'n"]] }),
          createStep('/', { role: '2nd', method: 'HEAD' }),
        ],
        sessions: [
          { role: 'shop admin', headers: ['cookie'] },
          { role: '2nd', headers: ['authorization'] },
        ],
        lookFor: 'the order.',
      },
      { SHOP_ADMIN_COOKIE: 'sid=1', ROLE_2ND_AUTHORIZATION: 'Bearer 2' },
    );
    expect(received).toMatchObject([
      { headers: { cookie: "lang=e'n; sid=1" } },
      { method: 'HEAD', headers: { authorization: 'Bearer 2' } },
    ]);
    expect(script).toMatch(
      /^: 'Set SHOP_ADMIN_COOKIE to .*\n: 'Set ROLE_2ND_AUTHORIZATION to .*\n: 'Look for: the order\./,
    );
  });

  test('captured values carry over, encoded for where they go', async () => {
    const captures = [
      { name: 'token', from: 'field', key: 'csrf' },
      { name: 'key', from: 'field', key: 'key' },
      { name: 'post', from: 'location', key: '' },
    ];
    const createPost = (type, body) => ({ method: 'POST', headers: [['content-type', type]], body });
    await runCurlScript({
      steps: [
        createStep('/form', { captures }),
        createStep('/notes', { captures: [{ name: 'id', from: 'json', key: 'data.0.id' }] }),
        createStep(
          `/${formatPlaceholder('post')}/${formatPlaceholder('key')}`,
          createPost('application/x-www-form-urlencoded', `csrf=${formatPlaceholder('token')}`),
        ),
        createStep(
          `/${formatPlaceholder('nonce')}`,
          createPost('application/json', `{"id":"${formatPlaceholder('id')}"}`),
        ),
      ],
    });
    expect(received.slice(2)).toMatchObject([
      { url: '/17/k9', body: `csrf=${encodeURIComponent(TOKEN)}`, headers: { cookie: 'visitor=v1' } },
      { url: expect.stringMatching(/^\/\d+$/), body: JSON.stringify({ id: 'n "1"' }) },
    ]);
  });

  test('an id is captured from the text after a prefix', async () => {
    const captures = [{ name: 'id', from: 'link', key: 'a=1&amp;key=' }];
    await runCurlScript({ steps: [createStep('/form', { captures }), createStep(`/${formatPlaceholder('id')}`)] });
    expect(received[1].url).toBe('/k9');
  });

  test('a cookie and a script setting are captured, and encoded inside nested values', async () => {
    const captures = [
      { name: 'visitor', from: 'cookie', key: 'visitor' },
      { name: 'setting', from: 'script', key: 'value="' },
    ];
    const encodedValues = [
      { name: 'encoded1', codec: 'json', text: `"it's!${formatPlaceholder('setting')}` },
      { name: 'encoded2', codec: 'base64', text: `{"a":"${formatPlaceholder('encoded1')}"}` },
    ];
    const headers = [
      ['x-token', formatPlaceholder('visitor')],
      ['cookie', 'lang=en'],
    ];
    await runCurlScript(
      {
        steps: [
          createStep('/form', { role: 'ann', captures }),
          createStep(`/?s=${formatPlaceholder('encoded2')}`, { role: 'ann', headers, encodedValues }),
        ],
      },
      { ANN_COOKIE: 'sid=1; lang=de; visitor=v0' },
    );
    expect(received[1]).toMatchObject({
      url: `/?s=${encodeURIComponent(btoa(JSON.stringify({ a: `"it's!a+b/c=` })))}`,
      headers: { 'x-token': 'v1', cookie: 'lang=en; visitor=v1; sid=1' },
    });
  });
});
