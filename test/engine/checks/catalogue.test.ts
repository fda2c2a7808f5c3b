import { existsSync, globSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import cvss from 'ae-cvss-calculator';
import { getOwaspCategories } from '../../../contracts/owasp.ts';
import { getSeverityForScore } from '../../../contracts/severities.ts';
import { CHECKS } from '../../../engine/checks/index.ts';
import { ASSERTIONS } from '../../../engine/proof/assertions/index.ts';

const listModuleNames = (directory, ...excludedNames) =>
  readdirSync(directory)
    .map((file) => file.replace(/\.ts$/, ''))
    .filter((name) => !['index', ...excludedNames].includes(name))
    .sort();

function renderCatalogue() {
  const budgetUnits = { input: 'input', endpoint: 'endpoint', site: 'origin' };
  const rows = CHECKS.map(
    (check) =>
      `| [${check.title}](#${check.id}) | ${check.cwe} | ${getSeverityForScore(check.cvss.score)} (${check.cvss.score.toFixed(1)}) | ${check.budget} per ${budgetUnits[check.scope]} |`,
  );
  const sections = CHECKS.map(
    (check) =>
      `## ${check.id}\n\n**${check.title}.** ${check.description}\n\n- Proof: ${check.method}\n- Fix: ${check.remediation}\n- Vector: \`${check.cvss.vector}\`\n`,
  );
  return [
    '# Checks\n',
    'The built-in checks. [Proofs](proofs.md) says how a finding is established, and how its role changes the severity.',
    'This page is generated from `engine/checks/`; [Adding a check](adding-a-check.md) has the command.\n',
    '| Check | CWE | Severity | Request budget |',
    '|---|---|---|---|',
    `${rows.join('\n')}\n`,
    ...sections,
  ].join('\n');
}

test('every check is one file named after its id, is registered and has a test', () => {
  const checkFiles = globSync('engine/checks/**/*.ts').filter((path) => /^ {2}id: '/m.test(readFileSync(path, 'utf8')));
  expect(checkFiles.map((path) => basename(path, '.ts')).sort()).toEqual(CHECKS.map(({ id }) => id).sort());
  expect(checkFiles.filter((path) => !existsSync(`test/${path.replace(/ts$/, 'test.ts')}`))).toEqual([]);
});

test('every assertion is one file named after its kind, and is registered', () => {
  expect(ASSERTIONS.map(({ schema }) => schema.shape.kind.value).sort()).toEqual(
    listModuleNames('engine/proof/assertions'),
  );
});

test.each(CHECKS)('$id has a CWE and the score that its vector gives', (check) => {
  expect(check.cwe).toMatch(/^CWE-\d+$/);
  expect(new cvss.Cvss3P1(check.cvss.vector).calculateScores().base).toBe(check.cvss.score);
});

test('docs/checks.md matches the checks’ metadata (UPDATE_DOCS=1 rewrites it)', () => {
  if (process.env.UPDATE_DOCS) writeFileSync('docs/checks.md', renderCatalogue());
  expect(readFileSync('docs/checks.md', 'utf8')).toBe(renderCatalogue());
});

test('contracts/check-catalogue.ts lists the checks (UPDATE_DOCS=1 rewrites it)', () => {
  const entries = CHECKS.map(
    ({ id, title, cwe, scope }) =>
      `  { id: '${id}', title: '${title.replaceAll("'", "\\'")}', cwe: '${cwe}', isSiteWide: ${scope === 'site'} },\n`,
  );
  const source = `/** Generated from engine/checks/ with the catalogue, for code that may not import the engine. */
// biome-ignore format: one check a line
export const CHECK_CATALOGUE = [\n${entries.join('')}];\n`;
  if (process.env.UPDATE_DOCS) writeFileSync('contracts/check-catalogue.ts', source);
  expect(readFileSync('contracts/check-catalogue.ts', 'utf8')).toBe(source);
});

test('contracts/owasp.ts has a Top 10 category for the CWE of every check', () => {
  expect(CHECKS.map(({ cwe }) => cwe).filter((cwe) => !getOwaspCategories(cwe).owaspTop10)).toEqual([]);
});
