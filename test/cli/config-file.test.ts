import { mkdtempDisposableSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import * as fc from 'fast-check';
import { load } from 'js-yaml';
import { parseConfigFile, readConfigFile } from '../../cli/config-file.ts';
import { sanitizeForTerminal } from '../../cli/terminal.ts';
import { buildConfigJsonSchema } from '../../contracts/config-file.ts';
import { TAINT_RULES } from '../../engine/source/interpreter/rules.ts';
import { filterBlockingIssues, getExitCode } from '../../policy/verdict.ts';

const formatVariable = (name) => `\${${name}}`;
const createPasswordConfig = (password) =>
  `credentials:\n  - role: a\n    type: password\n    username: a\n    password: ${password}\n`;

test('a variable expands to its exact value, whatever characters it contains', async () => {
  const property = fc.property(fc.string({ minLength: 1, unit: 'grapheme' }), (secret) => {
    expect(parseConfigFile(createPasswordConfig(formatVariable('PW')), { PW: secret }).credentials[0].password).toBe(
      secret,
    );
  });
  await fc.assert(property, { seed: 1 });
});

test('a password that looks like a number stays a string, and a number may come from a variable', () => {
  const config = parseConfigFile(
    `${createPasswordConfig('007')}requestsPerSecond: ${formatVariable('RATE')}\nenvironment: Staging`,
    {
      RATE: '25',
    },
  );
  expect(config).toMatchObject({ credentials: [{ password: '007' }], requestsPerSecond: 25, environment: 'staging' });
});

test.each([
  [createPasswordConfig(formatVariable('MISSING')), /MISSING is not set/],
  ['enviroment: staging', /enviroment/],
  ['{"requestsPerSecond": "fast"}', /requestsPerSecond/],
  ['credentials: [\n  "s3cret" "x"', /^line \d is not valid JSON or YAML \([\w ]+\)$/],
  [createPasswordConfig('*s3cret'), /^line 5 is not valid JSON or YAML \(unidentified alias\)$/],
  [createPasswordConfig('!s3cret'), /^line 5 is not valid JSON or YAML \(unknown scalar tag\)$/],
  [createPasswordConfig(formatVariable('PW:-s3cret')), /^password: a variable must have the form \S+NAME}$/],
  ['maxDurationSeconds: 1,800', /^maxDurationSeconds: /],
  ['disabledChecks: [sqli]', /^disabledChecks.0: "sqli" is not a check id/],
  ['suppressions: [{checkId: cors, path: /}]', /^suppressions.0.reason: /],
  ['suppressions: [{checkId: cors, path: "/a?b=1", reason: r}]', /^suppressions.0.path: .*without a query/],
  ['suppressions: [&s {checkId: cors, path: /, reason: r}, *s]', /^suppressions.1: has the same checkId and path/],
  ['schedules: [{name: a, frequency: daily}, {name: a, frequency: weekly}]', /^schedules.1: has the same name/],
  ['schedules: [{frequency: weekly, dayOfWeek: 7}]', /^schedules.0.dayOfWeek: /],
  ['environment: staging\n---\nenvironment: production', /more than one/],
])('an invalid config reports its cause: %s', (text, message) => {
  expect(() => parseConfigFile(text, {})).toThrow(message);
});

test("a target's text cannot inject terminal control sequences", () => {
  expect(sanitizeForTerminal('a\x1b[2J\r\nb\x9b\u202ec')).toBe('a [2J  b  c');
});

test.each([
  ['completed', true, [], 'low', 0],
  ['completed', false, [], 'low', 2],
  ['failed', false, [], 'low', 2],
  ['completed', false, [{ status: 'in-review', severity: 'low' }], 'low', 1],
  ['completed', true, [{ status: 'open', severity: 'medium' }], 'high', 0],
  ['completed', true, [{ status: 'false-positive', severity: 'critical' }], 'low', 0],
])('a %s run, complete %s, with %j at --fail-on %s exits %d', (status, complete, issues, failOn, code) => {
  expect(getExitCode({ status, coverage: { complete } }, filterBlockingIssues(issues, failOn).length)).toBe(code);
});

test('source is a directory, relative to the file', async () => {
  const directory = mkdtempSync(join(tmpdir(), 'config-'));
  const readWithSource = (source) => {
    writeFileSync(join(directory, 'assay.yml'), `source: ${source}`);
    return readConfigFile(join(directory, 'assay.yml'));
  };
  expect((await readWithSource('./')).source).toBe(directory);
  await expect(readWithSource('assay.yml')).rejects.toThrow(/source: .* is not a directory/);
  rmSync(directory, { recursive: true });
});

test('a file with no settings is an empty config, and what an alias repeats is expanded once', () => {
  expect(parseConfigFile('# nothing yet\r\n', {})).toEqual({});
  const text = `headers: &shared { X-Key: "${formatVariable('A')}" }\ncredentials: [{ role: a, type: headers, headers: *shared }]`;
  expect(parseConfigFile(text, { A: formatVariable('B') }).credentials[0].headers).toEqual({
    'X-Key': formatVariable('B'),
  });
});

test.each(['/notes', 'POST notes', 'POST /index.php?page=save'])('effects refuses the endpoint name "%s"', (name) => {
  expect(() => parseConfigFile(JSON.stringify({ effects: { [name]: 'read' } }), {})).toThrow(/a method and a path/);
});

const parseExpiry = (text) =>
  parseConfigFile(`suppressions:\n  - checkId: cors\n    path: /\n    reason: r\n    expiresAt: ${text}`, {})
    .suppressions[0].expiresAt;

test('every year-first spelling of an instant gives that instant', async () => {
  const arbitraryDate = fc.date({ min: new Date('2001-01-01'), max: new Date('2999-01-01'), noInvalidDate: true });
  const property = fc.property(arbitraryDate, fc.constantFrom('-', '/', '.'), (date, separator) => {
    const timestamp = date.toISOString();
    const unpaddedDay = [date.getUTCFullYear(), date.getUTCMonth() + 1, date.getUTCDate()].join(separator);
    const indiaTime = new Date(date.getTime() + 330 * 60_000).toISOString().slice(0, -1);
    expect(parseExpiry(unpaddedDay)).toBe(`${timestamp.slice(0, 10)}T00:00:00.000Z`);
    for (const text of [
      timestamp,
      `${unpaddedDay} ${timestamp.slice(11, -1)}`,
      `${indiaTime}+05:30`,
      `${indiaTime} +0530`,
    ])
      expect(parseExpiry(text)).toBe(timestamp);
  });
  await fc.assert(property, { seed: 1 });
});

test.each([
  '03/04/2027',
  '31.03.2027',
  '27-03-31',
  '31 March 2027',
  '2027-02-30',
  '2027-31-03',
  '2027-03-31 5:00 PM',
  '46477',
])('the date %s is refused with the expected form', (text) =>
  expect(() => parseExpiry(text)).toThrow(
    `suppressions.0.expiresAt: "${text}" is not a valid date in the form YYYY-MM-DD`,
  ),
);

test('a key without a value is omitted, and a weekday may be a name or a number', () => {
  const text =
    'suppressions:\nschedules:\n  - {frequency: Weekly, dayOfWeek: Friday, time: }\n  - {frequency: weekly, dayOfWeek: 0}';
  expect(parseConfigFile(text, {})).toEqual({
    schedules: [5, 0].map((dayOfWeek) => ({ frequency: 'weekly', dayOfWeek })),
  });
});

test('the finding of every taint rule can be suppressed', () => {
  const suppressions = Object.keys(TAINT_RULES).map((checkId) => ({ checkId, path: 'src/**', reason: 'r' }));
  expect(parseConfigFile(JSON.stringify({ suppressions }), {})).toEqual({ suppressions });
});

test('docs/config.schema.json matches the zod schema (UPDATE_DOCS=1 rewrites it)', () => {
  const schema = buildConfigJsonSchema();
  if (process.env.UPDATE_DOCS) writeFileSync('docs/config.schema.json', `${JSON.stringify(schema, null, 2)}\n`);
  expect(JSON.parse(readFileSync('docs/config.schema.json', 'utf8'))).toEqual(JSON.parse(JSON.stringify(schema)));
});

test("the JSON Schema and the parser accept the manual's example and variables, and reject mistakes", () => {
  const validateFile = new Ajv({ validateFormats: false }).compile(buildConfigJsonSchema());
  const example = /```yaml\n(.*?)```/s.exec(readFileSync('docs/config.md', 'utf8'))[1];
  const variables = { CUSTOMER_PASSWORD: 'a', ADMIN_TOKEN: 'b', RATE: '5', STAGE: 'staging' };
  for (const text of [
    example,
    `requestsPerSecond: ${formatVariable('RATE')}\nenvironment: ${formatVariable('STAGE')}`,
  ]) {
    expect([validateFile(load(text)), validateFile.errors]).toEqual([true, null]);
    expect(parseConfigFile(text, variables).environment).toBe('staging');
  }
  for (const text of [
    'enviroment: staging',
    'disabledChecks: [sqli]',
    'suppressions: [{checkId: cors, path: /}]',
    'schedules: [{}]',
  ])
    expect([text, validateFile(load(text))]).toEqual([text, false]);
});

test("storageState is a file's path, JSON in a variable, or inline", () => {
  using directory = mkdtempDisposableSync(join(tmpdir(), 'assay-config-'));
  const cookie = { name: 'sid', value: formatVariable('A'), domain: 'a.example', expires: -1, sameSite: 'Lax' };
  const json = JSON.stringify({ cookies: [cookie], origins: [] });
  const parseState = (value) =>
    parseConfigFile(
      `credentials:\n  - { role: a, type: session, storageState: ${value} }`,
      { STATE: json, A: cookie.value },
      directory.path,
    ).credentials[0].storageState;
  writeFileSync(join(directory.path, 'state.json'), `\ufeff${json}\r\n`);
  writeFileSync(join(directory.path, 'broken.json'), json.slice(0, -1));
  for (const value of ['state.json', `"${formatVariable('STATE')}"`, json])
    expect(parseState(value).cookies).toMatchObject([{ name: 'sid', value: cookie.value, expires: -1, path: '/' }]);
  expect(() => parseState('missing.json')).toThrow('neither JSON nor the path of an existing file');
  expect(() => parseState('broken.json')).toThrow('broken.json is not valid JSON');
  expect(() => parseState('{}')).toThrow('has neither cookies nor origins');
});
