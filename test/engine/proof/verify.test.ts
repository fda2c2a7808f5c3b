import { hash } from 'node:crypto';
import * as fc from 'fast-check';
import { formatPlaceholder } from '../../../contracts/proof.ts';
import { computeRoundCount } from '../../../engine/proof/sampling.ts';
import { verifyProof } from '../../../engine/proof/verify.ts';

const ORIGIN = 'https://shop.test';
const NONCE = formatPlaceholder('nonce');
const client = {
  roles: [
    { name: 'alice', privileged: false },
    { name: 'admin', privileged: true },
  ],
  getScope: (url) => (url.startsWith(`${ORIGIN}/`) ? 'verified' : null),
  getSessionHeaders: async () => [],
  getIssuedCookies: async () => [],
};

const buildGetStep = (name, q, extraFields = {}) => ({
  name,
  role: null,
  method: 'GET',
  url: `${ORIGIN}/a?q=${encodeURIComponent(q)}`,
  headers: [],
  ...extraFields,
});
const buildProbeAndControl = (probe, control, assertion, extraFields = {}) => ({
  steps: [buildGetStep('probe', probe, extraFields), buildGetStep('control', control, extraFields)],
  assertion: { probe: 'probe', control: 'control', ...assertion },
});
function buildDifferentialProof(order, buildValue, assertion) {
  const steps = [...order].map((group, index) => buildGetStep(`${group}${index}`, buildValue(group === 'a', index)));
  const getStepNames = (group) => steps.map(({ name }) => name).filter((name) => name.startsWith(group));
  return { steps, assertion: { holds: getStepNames('a'), fails: getStepNames('b'), ...assertion } };
}
const sqlAssertion = { kind: 'syntax-error', language: 'sql' };
const buildCondition = (isTrue, index) => `1 and COALESCE(NULL, ${20 + index})=${isTrue ? 20 + index : 99}`;
const createDelayBuilder = (getSeconds) => (isTrue, index) =>
  `$(sleep ${isTrue ? getSeconds(index).toFixed(2) : '0.00'})`;
const productAssertion = { kind: 'evaluated', interpreter: 'template', a: 11111, b: 22222 };

describe('rejected before anything is sent', () => {
  test.each([
    ['an unknown kind', buildProbeAndControl('a', 'b', { kind: 'trust-me' }), /no assertion of the kind/],
    ['a missing step', buildProbeAndControl("'", "''", { ...sqlAssertion, control: 'other' }), /no step named/],
    [
      'another host',
      buildProbeAndControl("'", "''", sqlAssertion, { url: 'https://elsewhere.test/' }),
      /not on a verified origin/,
    ],
    [
      'a role that does not exist',
      buildProbeAndControl("'", "''", sqlAssertion, { role: 'root' }),
      /unknown role "root"/,
    ],
    ['a destructive statement', buildProbeAndControl("';DROP TABLE a", "'';DROP TABLE a", sqlAssertion), /destroy/],
    [
      'an always-true condition on a write',
      buildProbeAndControl("' OR 1=1", "'' OR 1=1", sqlAssertion, { method: 'POST' }),
      /widen/,
    ],
    [
      'a comment that truncates a write',
      buildProbeAndControl("a'-- ", "a''-- ", sqlAssertion, { method: 'PUT' }),
      /widen/,
    ],
    [
      'an error text that the probe sends itself',
      buildProbeAndControl('Incorrect syntax near', 'a', sqlAssertion),
      /sends the error text/,
    ],
    ['a control without the probe’s quote', buildProbeAndControl("a'", 'a', sqlAssertion), /every character/],
    [
      'a probe that is its own control',
      buildProbeAndControl("'", "''", { ...sqlAssertion, control: 'probe' }),
      /separate step/,
    ],
    [
      'a condition that is plain text',
      buildDifferentialProof('abbabaab', (isTrue) => (isTrue ? 'tea' : 'x'), {
        kind: 'condition',
        language: 'sql',
        unknown: 'unknown',
      }),
      /no comparison/,
    ],
    [
      'conditions that also differ elsewhere',
      buildDifferentialProof('abbabaab', (isTrue, index) => +isTrue + buildCondition(isTrue, index), {
        kind: 'condition',
        language: 'sql',
        unknown: 'unknown',
      }),
      /only in the tested expression/,
    ],
    [
      'a condition without a misspelt function as its control',
      buildDifferentialProof('abbabaab', buildCondition, { kind: 'condition', language: 'sql', unknown: 'b1' }),
      /misspelt/,
    ],
    [
      'groups that strictly alternate',
      buildDifferentialProof('abababab', buildCondition, { kind: 'condition', language: 'sql', unknown: 'unknown' }),
      /interleaved/,
    ],
    [
      'one group after the other',
      buildDifferentialProof('aaaabbbb', buildCondition, { kind: 'condition', language: 'sql', unknown: 'unknown' }),
      /interleaved/,
    ],
    [
      'a long delay',
      buildDifferentialProof(
        'abbabaab',
        createDelayBuilder((index) => 5 + index / 10),
        { kind: 'delay', language: 'shell' },
      ),
      /0.2 to 3/,
    ],
    [
      'delays of one length',
      buildDifferentialProof(
        'abbabaab',
        createDelayBuilder(() => 0.5),
        { kind: 'delay', language: 'shell' },
      ),
      /two lengths/,
    ],
    [
      'a product that the probe sends itself',
      buildProbeAndControl('{{11111*22222}} 246908642', 'a', productAssertion),
      /product itself/,
    ],
    ['a calculator’s arithmetic', buildProbeAndControl('11111*22222', 'a', productAssertion), /must send one of/],
    [
      'bare arithmetic beside the template’s',
      buildProbeAndControl('{{11111*22222}} 11111*22222', 'a', productAssertion),
      /outside the expression/,
    ],
    [
      'file content that the probe sends itself',
      buildProbeAndControl('../etc/passwd root:x:0:0:', 'a', { kind: 'file-content', file: 'passwd', via: 'path' }),
      /sends the content of passwd itself/,
    ],
    [
      'a search for a file’s name',
      buildProbeAndControl('etc passwd', 'a', { kind: 'file-content', file: 'passwd', via: 'path' }),
      /dot segment/,
    ],
    [
      'a write to a system file',
      buildProbeAndControl(
        '../etc/passwd',
        'a',
        { kind: 'file-content', file: 'passwd', via: 'path' },
        { method: 'PUT' },
      ),
      /only the read-only file/,
    ],
    [
      'a redirect through a header that no link can set',
      buildProbeAndControl(NONCE, 'a', { kind: 'redirect' }, { headers: [['host', NONCE]] }),
      /a link cannot set/,
    ],
    [
      'a script that does more than call the hook',
      buildProbeAndControl(`<script>fetch(${NONCE})</script>`, 'a', { kind: 'script-ran', via: 'reflected' }),
      /nothing but/,
    ],
    [
      'a script that no browser opens',
      buildProbeAndControl(`<script>assayhook(${NONCE})</script>`, 'a', { kind: 'script-ran', via: 'reflected' }),
      /in the browser/,
    ],
  ])('%s', async (_, proof, expectedReason) => {
    const replay = () => Promise.reject(new Error('replay was called for a proof that should be rejected unsent'));
    expect(await verifyProof(proof, { client, replay, surface: [] })).toMatchObject({
      passed: false,
      reason: expect.stringMatching(expectedReason),
    });
  });
});

describe('a delay', () => {
  const delaySeconds = [0.3, 0, 0, 0.6, 0, 0.3, 0.6, 0];
  const proof = buildDifferentialProof(
    'abbabaab',
    createDelayBuilder((index) => delaySeconds[index]),
    { kind: 'delay', language: 'shell' },
  );
  const verifyWithTimes = (responseTimesMs) => {
    const buildResponse = (timeMs) => ({ status: 200, headers: [], header: () => undefined, text: '', timeMs });
    const replay = async (steps) =>
      steps.map((step) => ({ step, response: buildResponse(responseTimesMs[step.name.slice(1)]) }));
    return verifyProof(proof, { client, replay, surface: [] });
  };

  test('passes when the response times follow it, and returns its class', async () => {
    expect(await verifyWithTimes([320, 20, 45, 630, 18, 335, 612, 25])).toMatchObject({
      passed: true,
      flawClass: 'command-injection',
    });
  });

  test('fails when the response times follow the stored order of the steps and not their delays', async () => {
    const responseTimesMs = [320, 20, 45, 630, 18, 335, 612, 25];
    const replay = async (steps) =>
      steps.map((step, index) => ({ step, response: { status: 200, text: '', timeMs: responseTimesMs[index] } }));
    expect(await verifyProof(proof, { client, replay })).toMatchObject({ passed: false });
  });

  test('fails when an intermittently slow server happens to be slow on the delayed steps', async () => {
    expect(await verifyWithTimes([2010, 20, 45, 2030, 18, 2035, 2012, 25])).toMatchObject({ passed: false });
  });
});

describe('a condition', () => {
  // The operands 2020 to 2027 overlap the "%20" that precedes them in the URL.
  const { steps, assertion } = buildDifferentialProof(
    'abbabaab',
    (isTrue, index) => `2020 and COALESCE(NULL, ${2020 + index})=${2020 + index + (isTrue ? 0 : 11)}`,
    { kind: 'condition', language: 'sql', unknown: 'unknown' },
  );
  const proof = { steps: [buildGetStep('unknown', '2020 and COALESCq(NULL, 2020)=2020'), ...steps], assertion };
  const WORDS = Array.from({ length: 300 }, (_, index) => `word${index}`);
  /** Returns a pseudorandom half of `WORDS`. */
  const sampleWords = (seed) => {
    const bytes = hash('shake256', seed, { outputEncoding: 'buffer', outputLength: WORDS.length });
    return WORDS.filter((_, index) => bytes[index] < 128).join(' ');
  };
  async function verifyAgainstPage(renderPage) {
    let requestCount = 0;
    const replay = async (roundSteps) =>
      roundSteps.map((step) => {
        const text = renderPage(new URL(step.url).searchParams.get('q'), requestCount++);
        return { step, response: { status: 200, headers: [], header: () => undefined, text } };
      });
    return { ...(await verifyProof(proof, { client, replay })), requestCount };
  }

  test.each([
    ['in every response', (seed) => (_query, requestIndex) => sampleWords(`${seed} ${requestIndex}`)],
    ['that is cached by URL', (seed) => (query) => sampleWords(`${seed} ${query}`)],
  ])('fails on a random sample of words %s', async (_name, createPage) => {
    const isRejected = async (seed) => !(await verifyAgainstPage(createPage(seed))).passed;
    await fc.assert(fc.asyncProperty(fc.nat(), isRejected), { seed: 1, numRuns: 25 });
  });

  test('fails after one round on a page that does not change', async () => {
    expect(await verifyAgainstPage(() => 'Green tea')).toMatchObject({ passed: false, requestCount: 9 });
  });

  test('passes on a vulnerable page, with more rounds if it also has random content', async () => {
    const renderRow = (query) => (/^2020 and COALESCE\(NULL, (\d+)\)=\1$/.test(query) ? 'Green tea' : '');
    expect(await verifyAgainstPage(renderRow)).toMatchObject({ passed: true, requestCount: 4 * 9 });
    expect(
      await verifyAgainstPage((query, requestIndex) => `${renderRow(query)} ${sampleWords(String(requestIndex))}`),
    ).toMatchObject({ passed: true, requestCount: 5 * 9 });
  });
});

test('the round count is the smallest that bounds a false positive below one in a million', async () => {
  await fc.assert(
    fc.property(fc.integer({ min: 1, max: 500_000 }), (hypothesisCount) => {
      const roundCount = computeRoundCount([4, 4], hypothesisCount);
      return hypothesisCount / 70 ** roundCount < 1e-6 && hypothesisCount / 70 ** (roundCount - 1) >= 1e-6;
    }),
    { seed: 1 },
  );
  expect([computeRoundCount([2, 2, 4], 1), computeRoundCount([2, 2, 6], 1)]).toEqual([3, 2]);
});

test.each([
  [true, false],
  [false, true],
])('with privileged %s, a role’s name on a page shows that it owns the object: %s', async (privileged, passed) => {
  const roles = [
    { name: 'owner', username: 'carol', privileged },
    { name: 'reader', username: 'maria', privileged: false },
  ];
  const buildStep = (name, role, id) => ({ name, role, method: 'GET', url: `${ORIGIN}/commits/${id}`, headers: [] });
  const steps = [
    buildStep('owner', 'owner', 1),
    buildStep('probe', 'reader', 1),
    buildStep('signedOut', null, 1),
    buildStep('absent', 'owner', 9),
  ];
  const replay = async () =>
    steps.map((step, index) => {
      const [status, text] = index < 2 ? [200, '<p><b>carol</b> Add the install guide</p>'] : [404, 'Not found'];
      return { step, response: { status, text, url: step.url, headers: [], header: () => undefined } };
    });
  const assertion = { kind: 'cross-role-read', ...Object.fromEntries(steps.map(({ name }) => [name, name])) };
  const roleClient = { ...client, roles, isAuthenticationRequired: () => false, getSessionHeaders: async () => [] };
  expect(await verifyProof({ steps, assertion }, { client: roleClient, replay })).toMatchObject({ passed });
});

test('a later read cannot stand in for the probe’s response unless it does for the control’s too', async () => {
  const steps = [
    buildGetStep('control', "tea''"),
    buildGetStep('probe', "tea'"),
    { ...buildGetStep('read', 'a page that always shows an error'), observesPrevious: true },
  ];
  const assertion = { kind: 'syntax-error', language: 'sql', probe: 'probe', control: 'control' };
  expect(await verifyProof({ steps, assertion }, { client })).toMatchObject({
    passed: false,
    reason: 'Step "control" must be followed by a step with "observesPrevious"',
  });
});
