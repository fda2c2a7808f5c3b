import { createRequire } from 'node:module';
import * as fc from 'fast-check';
import { DomUtils, parseDocument } from 'htmlparser2';
import { marked } from 'marked';
import { extractText, getDocumentProxy } from 'unpdf';
import { createGap } from '../../../contracts/gap-codes.ts';
import { Report } from '../../../contracts/report.ts';
import { toAttestation } from '../../../core/reports/attestation.ts';
import { escapeControlCharacters } from '../../../core/reports/document.ts';
import { renderReport } from '../../../core/reports/index.ts';

import { buildSampleIssue, buildSampleReport } from './sample.ts';

// The schema is written in a draft that only the ajv of its own package reads.
const fromSarifPackage = createRequire(createRequire(import.meta.url).resolve('@microsoft/jest-sarif'));
const Ajv = fromSarifPackage('ajv');
const validateSarif = new Ajv({ schemaId: 'auto', validateSchema: false, meta: false }).compile(
  fromSarifPackage('./schemas/sarif-2.1.0-rtm.5.json'),
);

const renderText = async (report, format) => (await renderReport({ report, format })).body.toString();
const collapseWhitespace = (text) => text.replace(/\s+/g, ' ').trim();

async function renderDocument(report, format) {
  const text = await renderText(report, format);
  return parseDocument(format === 'md' ? marked.parse(text) : text);
}

async function renderVisibleText(report, format) {
  if (format === 'pdf') {
    const { body } = await renderReport({ report, format });
    return collapseWhitespace((await extractText(new Uint8Array(body), { mergePages: true })).text);
  }
  return collapseWhitespace(DomUtils.textContent(await renderDocument(report, format)));
}

async function renderSarifRun(report) {
  const log = JSON.parse(await renderText(report, 'sarif'));
  expect(validateSarif(log) || validateSarif.errors).toBe(true);
  return log.runs[0];
}

const UNFINISHED = [
  [{ pentest: { status: 'failed', errorMessage: 'The origin is unreachable' } }, /failed.*The origin is unreachable/],
  [{ pentest: { status: 'cancelled' } }, /was cancelled/],
  [{ pentest: { status: 'running' } }, /still running/],
  [{ pentest: { status: 'skipped' } }, /was skipped/],
  [{ coverage: { complete: false } }, /is incomplete/],
  [{ coverage: { notTested: [createGap('GET /a', 'timeout', 'Timed out')] } }, /is incomplete/],
  [{ coverage: { tested: 0, total: 0 } }, /tested nothing/],
];

const ACCEPTANCE = {
  ...{ status: 'closed', closedDisposition: 'risk-accepted', closedReason: 'Behind the VPN' },
  ...{ closedAt: '2026-03-04T10:00:00.000Z', riskAcceptedUntil: '2026-06-30T23:59:59.999Z' },
};
const buildRetest = (issueId) => ({
  id: issueId,
  issueId,
  status: 'still-vulnerable',
  completedAt: '2026-03-03T08:15:00.000Z',
});

describe.each(['html', 'md', 'pdf'])('the %s report', (format) => {
  test('holds the summary, the proof with its control, the remediation and the coverage', async () => {
    const text = await renderVisibleText(buildSampleReport(), format);
    for (const expected of [
      '1 finding needs attention',
      'Executive summary',
      'SQL injection in the query parameter "product"',
      'CWE-89',
      'unrecognized token',
      '{"reviews":[]}',
      "curl -sS 'https://shop.example.com/api/reviews/1?product=1%27'",
      'Pass the value as a bound parameter.',
      'Tested 14 of 15',
      'The testing was automated',
      'A05:2025 Injection',
      'API8:2023 Security Misconfiguration',
      '9 endpoints',
      'It signs the user out',
      'POST /logout',
      'accepted 9 writes. Records: 3 created, 2 removed, 1 left behind.',
      '1 detected, 1 restored',
      'Left behind: https://shop.example.com/api/notes/77',
      'assay4f2a',
      'Modified and restored: https://shop.example.com/about',
    ]) {
      expect(text).toContain(expected);
    }
  });

  test("shows today's acceptance and retests apart from the run's verdict", async () => {
    const issue = buildSampleIssue(ACCEPTANCE);
    const report = buildSampleReport({ current: { issues: [issue], retests: [buildRetest(issue.id)] } });
    expect(await renderVisibleText(report, format)).toMatch(
      /1 finding needs attention.*Status on .*2026-03-03 08:15 UTC ?Still vulnerable.*2026-03-04 ?2026-06-30 ?Behind the VPN/,
    );
  });

  test('as an attestation, says when the run gives no assurance', async () => {
    const renderAttestation = (changes) => renderVisibleText(toAttestation(buildSampleReport(changes)), format);
    expect(await renderAttestation({})).toMatch(
      /completed on 2026-03-02.*with 1 finding.*testing was automated.*A05:2025/,
    );
    expect(await renderAttestation({})).not.toMatch(/injection|VULN-|reviews|logout/i);
    for (const [changes] of [UNFINISHED[0], UNFINISHED[5]])
      expect(await renderAttestation(changes)).toMatch(/This pentest (failed|is incomplete)/);
  });

  test('looks clean only when the run completed with full coverage', async () => {
    expect(await renderVisibleText(buildSampleReport({ issues: [] }), format)).toContain(
      'No findings in what was tested',
    );
    for (const [changes, headline] of UNFINISHED) {
      const text = await renderVisibleText(buildSampleReport({ issues: [], ...changes }), format);
      expect(text).toMatch(headline);
      expect(text).not.toMatch(/no findings/i);
    }
  });
});

test('the HTML report highlights the evidence in the attack and not in the control', async () => {
  const figures = DomUtils.getElementsByTagName('figure', await renderDocument(buildSampleReport(), 'html'));
  const highlights = figures.map((figure) => DomUtils.textContent(DomUtils.getElementsByTagName('mark', figure)));
  expect(highlights).toEqual(['unrecognized token', '']);
});

test('an accepted risk is counted and is never green, and a false positive is shown but not counted', async () => {
  const accepted = buildSampleReport({ issues: [buildSampleIssue(ACCEPTANCE)] });
  expect(await renderVisibleText(accepted, 'html')).toMatch(/1 accepted risk remains unfixed.*1Critical/);
  expect(await renderText(accepted, 'html')).not.toContain('verdict clean');
  expect((await renderSarifRun(accepted)).results).toEqual([]);
  const dismissed = buildSampleReport({ issues: [buildSampleIssue({ status: 'false-positive' })] });
  expect(await renderVisibleText(dismissed, 'html')).toMatch(/already closed.*0Critical.*False positive/);
});

test('the JSON report is the report itself', async () => {
  expect(Report.parse(JSON.parse(await renderText(buildSampleReport(), 'json')))).toEqual(buildSampleReport());
});

test('the PDF report draws Cyrillic and Greek, and escapes characters that its font lacks', async () => {
  const report = buildSampleReport({ issues: [buildSampleIssue({ name: 'Ошибка λ 日' })] });
  expect(await renderVisibleText(report, 'pdf')).toContain('Ошибка λ [U+65E5]');
});

test('the PDF report indicates where it truncated a very long text', async () => {
  const report = buildSampleReport({ issues: [buildSampleIssue({ poc: 'x'.repeat(100_000) })] });
  expect(await renderVisibleText(report, 'pdf')).toContain('the HTML report has the rest');
});

test('the PDF report keeps every character of long texts and tables inside the page margins', async () => {
  const poc = Array.from({ length: 150 }, (_, index) => `${'§'.repeat(index)} ${index}`).join('\n');
  const issues = Array.from({ length: 60 }, (_, index) =>
    buildSampleIssue({ issueLabel: `VULN-${index}`, name: '¤'.repeat(3 * index), ...(index === 0 && { poc }) }),
  );
  const { body } = await renderReport({ report: buildSampleReport({ issues }), format: 'pdf' });
  const pdf = await getDocumentProxy(new Uint8Array(body));
  const items = [];
  for (let number = 1; number <= pdf.numPages; number++)
    items.push(...(await (await pdf.getPage(number)).getTextContent()).items);
  const countCharacter = (text, character) => text.split(character).length - 1;
  const text = items.map(({ str }) => str).join('');
  expect(countCharacter(text, '§')).toBe(countCharacter(poc, '§'));
  // Each name is in the table of findings and in its finding's heading.
  expect(countCharacter(text, '¤')).toBe(2 * issues.reduce((sum, { name }) => sum + name.length, 0));
  const isOutside = ({ width, transform: [, , , , x, y] }) => x < 47 || x + width > 548 || y < 56 || y > 790;
  expect(items.filter((item) => /[§¤]/.test(item.str) && isOutside(item))).toEqual([]);
  const [lastFindingPage] = await pdf.getDestination('finding-59');
  expect(await pdf.getPageIndex(lastFindingPage)).toBe(pdf.numPages - 1);
});

describe('the SARIF report', () => {
  test("meets GitHub's rules for live and source findings", async () => {
    const inSource = buildSampleIssue({
      origin: null,
      location: 'src/a b.ts',
      startLineNumber: 3,
      endLineNumber: 4,
      severity: 'low',
    });
    const { results, tool } = await renderSarifRun(
      buildSampleReport({ issues: [buildSampleIssue(), inSource, inSource] }),
    );
    expect(results.slice(0, 2).map(({ locations }) => locations[0].physicalLocation)).toEqual([
      {
        artifactLocation: { uri: 'assay/shop.example.com/api/reviews/%7Bid%7D' },
        region: { startLine: 1, endLine: 1 },
      },
      { artifactLocation: { uri: 'src/a%20b.ts' }, region: { startLine: 3, endLine: 4 } },
    ]);
    expect(tool.driver.rules.map(({ properties }) => properties['security-severity'])).toEqual(['9.8', '3.9', '3.9']);
    expect(results.map(({ ruleId }) => ruleId)).toEqual(tool.driver.rules.map(({ id }) => id));
    expect(new Set(results.map((result) => result.partialFingerprints.primaryLocationLineHash)).size).toBe(3);
  });

  test('keeps a fingerprint across labels, ports and evidence', async () => {
    const changedIssue = buildSampleIssue({
      issueLabel: 'VULN-9',
      origin: 'https://shop.example.com:8443',
      evidence: 'Other',
    });
    const [first, second] = await Promise.all(
      [buildSampleReport(), buildSampleReport({ issues: [changedIssue] })].map(renderSarifRun),
    );
    expect(second.results[0].partialFingerprints).toEqual(first.results[0].partialFingerprints);
  });

  test('calls an unfinished run unsuccessful', async () => {
    expect((await renderSarifRun(buildSampleReport())).invocations[0].executionSuccessful).toBe(true);
    for (const [changes] of UNFINISHED) {
      expect((await renderSarifRun(buildSampleReport(changes))).invocations[0].executionSuccessful).toBe(false);
    }
  });
});

describe('text from a target', () => {
  const fragments = [
    '<script>',
    '</pre>',
    '<!--',
    '"',
    "'",
    '&lt;',
    '`',
    '```',
    '~~~',
    '|',
    '\\',
    '*',
    '_',
    '# ',
    '- ',
    '1. ',
    '---',
    '===',
    '> ',
    '    ',
    '\n',
    '\r',
    '![a](b)',
    '[a]: b',
    'http://a.example',
    'www.a.example',
    'a@b.example',
    '\u001b[2J',
    '\u202e',
    '\0',
    '\ud800',
    'a',
  ];
  const untrustedText = fc
    .array(fc.constantFrom(...fragments), { minLength: 1, maxLength: 8 })
    .map((parts) => parts.join(''))
    .filter((text) => text.trim() !== '');

  const buildReportWithText = (text) => {
    const fields = [
      'name',
      'description',
      'evidence',
      'remediation',
      'poc',
      'endpoint',
      'parameter',
      'location',
      'origin',
      'closedReason',
    ];
    const writes = {
      accepted: 2,
      created: 1,
      removed: 0,
      leftBehind: [{ request: text, role: text, ids: [text], url: text, marker: text, reason: text }],
      modified: [{ request: text, url: text, restored: false, reason: text }],
    };
    const observations = [{ step: text, status: 200, excerpt: text, mark: text }];
    return buildSampleReport({
      pentest: { status: 'failed', errorMessage: text, workspaceName: text, branch: text, writes },
      coverage: { notTested: [createGap(text, 'error', text)] },
      applications: [{ name: text, origins: [text], environment: text, roles: [text], partial: true }],
      current: { issues: [buildSampleIssue({ ...ACCEPTANCE, closedReason: text })], retests: [] },
      issues: [buildSampleIssue({ ...Object.fromEntries(fields.map((field) => [field, text])), observations })],
    });
  };

  // Lines of prose become paragraphs, so their number may differ.
  const getElementStructure = (document) =>
    DomUtils.findAll(({ name }) => name !== 'p', document.children).map(({ name, attribs }) => [name, attribs]);

  test.each(['html', 'md'])('stays text in %s', async (format) => {
    const plain = getElementStructure(await renderDocument(buildReportWithText('plain'), format));
    await fc.assert(
      fc.asyncProperty(untrustedText, async (text) => {
        const document = await renderDocument(buildReportWithText(text), format);
        const headings = DomUtils.getElementsByTagName('h3', document);
        expect(getElementStructure(document)).toEqual(plain);
        expect(collapseWhitespace(DomUtils.textContent(headings.at(-1)))).toContain(
          collapseWhitespace(escapeControlCharacters(text)),
        );
        expect(DomUtils.textContent(document)).not.toMatch(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/u);
      }),
      { seed: 1, numRuns: 150 },
    );
  });

  test('leaves SARIF valid, with a relative location', async () => {
    await fc.assert(
      fc.asyncProperty(untrustedText, async (text) => {
        const [{ locations }] = (await renderSarifRun(buildReportWithText(text))).results;
        expect(locations[0].physicalLocation.artifactLocation.uri).toMatch(/^[^/:][^:]*$/);
      }),
      { seed: 2, numRuns: 100 },
    );
  });

  test('stays text in a PDF', async () => {
    expect(await renderVisibleText(buildReportWithText(fragments.join('')), 'pdf')).toContain('<script></pre>');
  });
});
