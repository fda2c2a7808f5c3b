import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import * as fc from 'fast-check';
import { AnswerKey, readAnswerKey } from '../../bench/detection/answer-key.ts';
import { readAssayOutput } from '../../bench/detection/assay.ts';
import { formatMisclassifications, formatTable } from '../../bench/detection/format.ts';
import { measureScanner } from '../../bench/detection/measure.ts';
import { startCountingProxy } from '../../bench/detection/proxy.ts';
import { scoreFindings } from '../../bench/detection/score.ts';
import { summarizeRuns } from '../../bench/detection/summary.ts';
import { createRunningTarget, createShopTarget } from '../../bench/detection/targets.ts';
import { readWapitiReport } from '../../bench/detection/wapiti.ts';

const directory = mkdtempSync(join(tmpdir(), 'assay-detection-'));
afterAll(() => rmSync(directory, { recursive: true }));

const createXssEntries = (...paths) => paths.map((path) => ({ path, class: 'xss' }));

function writeKeyFile(content) {
  const file = join(directory, 'key.json');
  writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
  return file;
}

describe('scoring', () => {
  const key = AnswerKey.parse({
    cases: [...createXssEntries('/a/', '/b', '/old', '/users/{name}'), { path: '/a/', class: 'sql-injection' }],
    decoys: createXssEntries('/safe', '/users/me'),
    excluded: [{ reason: 'Needs an old browser.', paths: ['/old'] }],
  });

  test('a case counts once, and only in its own class', () => {
    const findings = createXssEntries('/a', '/a/', '/safe', '/other');
    expect(scoreFindings(key, 'xss', findings)).toEqual({
      found: ['/a/'],
      missed: ['/b', '/old', '/users/{name}'],
      workable: { found: ['/a/'], missed: ['/b', '/users/{name}'] },
      false: ['/safe'],
      unlisted: ['/other'],
    });
    expect(scoreFindings(key, 'sql-injection', findings).found).toEqual([]);
  });

  test('a template takes concrete paths and other placeholder names, but not a decoy under it', () => {
    expect(scoreFindings(key, 'xss', createXssEntries('/users/7')).found).toEqual(['/users/{name}']);
    expect(scoreFindings(key, 'xss', createXssEntries('/users/{id}')).found).toEqual(['/users/{name}']);
    expect(scoreFindings(key, 'xss', createXssEntries('/users/me'))).toMatchObject({ found: [], false: ['/users/me'] });
  });

  test('an operation counts for its path, unless the key names operations', () => {
    expect(scoreFindings(key, 'xss', createXssEntries('/a/#page=help')).found).toEqual(['/a/']);
    const operations = AnswerKey.parse({ cases: createXssEntries('/graphql#query.a', '/graphql#query.b') });
    expect(scoreFindings(operations, 'xss', createXssEntries('/graphql#query.b')).found).toEqual(['/graphql#query.b']);
  });

  test('a reported template earns no credit for the pages under it', () => {
    expect(scoreFindings(key, 'xss', createXssEntries('/{page}')).found).toEqual([]);
  });

  test('an exhaustive key makes every other finding a false positive, aliases aside', () => {
    const exhaustiveKey = AnswerKey.parse({
      cases: [{ path: '/a', aliases: ['/a.php'], class: 'xss' }],
      exhaustive: true,
    });
    expect(scoreFindings(exhaustiveKey, 'xss', createXssEntries('/a.php', '/b'))).toMatchObject({
      found: ['/a'],
      false: ['/b'],
      unlisted: [],
    });
  });

  test('every case is found or missed, and every finding is accounted for', async () => {
    const paths = fc.uniqueArray(fc.stringMatching(/^\/[a-d]{1,2}$/), { minLength: 1 });
    await fc.assert(
      fc.property(paths, paths, fc.nat(5), (listed, reported, split) => {
        const cases = listed.slice(split);
        const generatedKey = AnswerKey.parse({
          cases: createXssEntries(...cases),
          decoys: createXssEntries(...listed.slice(0, split)),
        });
        const result = scoreFindings(generatedKey, 'xss', createXssEntries(...reported, ...reported));
        expect([...result.found, ...result.missed].sort()).toEqual(cases.sort());
        expect([...result.found, ...result.false, ...result.unlisted].sort()).toEqual([...reported].sort());
      }),
      { seed: 1 },
    );
  });
});

describe('answer keys', () => {
  test('one saved with a BOM and CRLF reads like the clean one', async () => {
    const clean = JSON.stringify({ cases: createXssEntries('/a') }, null, 2);
    expect(await readAnswerKey(writeKeyFile(`\uFEFF${clean.replaceAll('\n', '\r\n')}`))).toEqual(
      await readAnswerKey(writeKeyFile(clean)),
    );
  });

  test.each([
    ['{', /key\.json: .*JSON/],
    [{}, /no case and no decoy/],
    [{ cases: [{ path: '/a', class: 'sqli' }] }, /sql-injection/],
    [{ cases: createXssEntries('/a?q=1') }, /has no query/],
    [{ cases: createXssEntries('/a'), decoys: createXssEntries('/a/') }, /\/a \(xss\) more than once/],
    [{ cases: createXssEntries('/a'), excluded: [{ reason: 'Old.', paths: ['/b'] }] }, /\/b, which is not a case/],
  ])('%j is rejected with its cause', async (content, cause) => {
    await expect(readAnswerKey(writeKeyFile(content))).rejects.toThrow(cause);
  });
});

describe("the scanners' output", () => {
  const coverage = { complete: true, tested: 2, total: 2, known: 2, notTested: [] };
  const createOutput = (pentest, issues = []) =>
    JSON.stringify({ pentest: { status: 'completed', errorMessage: null, coverage, ...pentest }, issues });

  test("Assay's issues are classed by CWE", () => {
    const issues = ['CWE-79', 'CWE-798', null].map((cwe) => ({ cwe, endpoint: '/a' }));
    expect(readAssayOutput(createOutput({}, issues))).toEqual({ findings: createXssEntries('/a') });
  });

  test('incomplete coverage is unfinished, and a failed run gives no figures', () => {
    const partial = { ...coverage, complete: false, tested: 1 };
    expect(readAssayOutput(createOutput({ coverage: partial })).unfinished).toBe('tested 1 of 2');
    expect(() => readAssayOutput(createOutput({ status: 'failed', errorMessage: 'No sandbox' }))).toThrow('No sandbox');
  });

  test("Wapiti's findings are classed by heading", () => {
    const vulnerabilities = { 'Stored Cross Site Scripting': [{ path: '/a' }], 'Backup file': [{ path: '/b' }] };
    expect(readWapitiReport(JSON.stringify({ vulnerabilities }))).toEqual(createXssEntries('/a'));
  });
});

describe('the counting proxy', () => {
  test('relays bytes unchanged and counts requests, not connections or bodies', async () => {
    const echo = net.createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket)).listen(0, '127.0.0.1');
    await once(echo, 'listening');
    const proxy = await startCountingProxy(new URL(`http://127.0.0.1:${echo.address().port}`));
    const getRequest = 'GET /../%zz HTTP/1.1\r\nhOsT: a\r\n\r\n';
    const sent = `${getRequest}POST / HTTP/1.1\r\nContent-Length: ${getRequest.length}\r\n\r\n${getRequest}${getRequest}`;
    const received = await text(net.connect(Number(proxy.url.port), '127.0.0.1').end(sent));
    proxy.close();
    echo.close();
    expect(received).toBe(sent);
    expect(proxy.getRequestCount()).toBe(3);
  });

  test.each(['http://shop.invalid/', 'https://localhost/'])('%s is never proxied', async (url) => {
    await expect(createRunningTarget(directory, url, 'unread.json')).rejects.toThrow('not a local target');
  });
});

describe('a comparison', () => {
  /** Visits each path through the proxy, and reports those that serve a script element back. */
  const createMockScanner = (name, paths, covers) => ({
    name,
    covers,
    async scan({ url }) {
      const findings = [];
      for (const path of paths) {
        const page = await (await fetch(new URL(`${path}?q=<script>`, url))).text();
        if (page.includes('<script>')) findings.push(...createXssEntries(path));
      }
      return { findings };
    },
  });

  test('on the shop and its fixed version totals the classes that both scanners cover', async () => {
    const assay = createMockScanner('assay', ['/search'], () => true);
    const wapiti = createMockScanner('wapiti', ['/', '/catalog'], (name) => name !== 'object-authorization');
    const runs = [];
    for (const safe of [false, true]) {
      for (const scanner of [assay, wapiti])
        runs.push(await measureScanner(scanner, createShopTarget(directory, safe)));
    }
    const rows = summarizeRuns(runs);
    expect(rows.slice(-2)).toMatchObject([
      {
        class: 'total',
        scanners: { assay: { found: 1, missed: 4, false: 0, requests: 2 }, wapiti: { missed: 5, requests: 4 } },
        ratio: { missed: 0.8, requests: 0.5 },
      },
      { class: 'object-authorization', scanners: { assay: { missed: 1, requests: null } }, ratio: null },
    ]);
    expect(formatTable(rows, runs).join('\n')).toMatch(/^total +assay \/ wapiti +0\.80 +0\.80 +0\.50 /m);
    expect(formatMisclassifications(runs).join('\n')).toContain('wapiti, xss, missed on sample shop:\n  /search');
  });

  test('a class scanned alone has its own cost, and a stopped scan is marked', () => {
    const key = AnswerKey.parse({ cases: createXssEntries('/a', '/b'), excluded: [{ reason: 'Old.', paths: ['/b'] }] });
    const scores = [{ class: 'xss', score: scoreFindings(key, 'xss', []) }];
    const runs = [{ ...key, scanner: 'wapiti', target: 'app', scores, requests: 9, seconds: 5, unfinished: 'stopped' }];
    const table = formatTable(summarizeRuns(runs), runs).join('\n');
    expect(table).toMatch(/^xss +wapiti \(unfinished\) +0 +2 +0 +1 +0 +0 +9 +5\.0$/m);
    expect(table).toContain('Excluded, 1 of app: Old.');
  });

  test('of Wapiti alone fails when it is not installed', () => {
    const args = ['bench/main.ts', 'detection', '--only', 'wapiti'];
    const { status, stderr } = spawnSync(process.execPath, args, { env: { PATH: directory }, encoding: 'utf8' });
    expect(stderr).toContain('There is no wapiti on PATH.');
    expect(status).toBe(2);
  });
});
