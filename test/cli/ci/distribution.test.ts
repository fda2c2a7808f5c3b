// Tests the bundled client as CI systems get it: from the Action's repository, or downloaded by a snippet.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { load as parseYaml } from 'js-yaml';
import { bundleCiClient } from '../../../bin/bundle-ci-client.js';
import { ensureEnvironment } from '../../../bin/launcher/environment.js';
import { getPackageRoot } from '../../../lib/paths.ts';
import { useTempResources } from '../../support/temp-resources.ts';
import { createIssue, createStatus, runShellScript, SHA } from './fixture.ts';

const tempResources = useTempResources();
const resolveProjectPath = (path) => join(getPackageRoot(), path);
const readProjectFile = (path) => readFileSync(resolveProjectPath(path), 'utf8');
const action = parseYaml(readProjectFile('action.yml'));
const statusWithIssue = createStatus({ issues: [createIssue()] });

let toolsDirectory;
beforeAll(async () => {
  toolsDirectory = await ensureEnvironment(resolveProjectPath('test/cli/ci/environment.yml'));
}, 300_000);

test('the committed client is current (`npm run bundle` updates it), and has no third-party code', async () => {
  const { text, inputPaths } = await bundleCiClient();
  expect(readProjectFile(action.runs.main)).toBe(text);
  expect(inputPaths.filter((path) => path.includes('node_modules'))).toEqual([]);
});

/** Runs the Action as GitHub's runner does: its one file, on the runner's Node, with each input in a variable. */
function runAction(inputs) {
  const mainPath = join(tempResources.createDirectory(), 'main.mjs');
  cpSync(resolveProjectPath(action.runs.main), mainPath);
  return runShellScript(`exec '${toolsDirectory}/node' '${mainPath}'`, [statusWithIssue], (url) => {
    const values = { 'api-url': `${url}/`, 'api-key': 'key', ...inputs };
    const inputVariables = Object.entries(action.inputs).map(([name, input]) => [
      `INPUT_${name.toUpperCase()}`,
      values[name] ?? input.default ?? '',
    ]);
    return {
      ...Object.fromEntries(inputVariables),
      SERVICE_API_URL: '',
      SERVICE_API_KEY: '',
      GITHUB_ACTIONS: 'true',
      GITHUB_OUTPUT: 'output',
      GITHUB_REPOSITORY_ID: '42',
      GITHUB_SHA: SHA,
    };
  });
}

test("the Action runs on the runner's own Node, passes its inputs as data, and gives the scan id", async () => {
  const nodeVersion = execFileSync(join(toolsDirectory, 'node'), ['--version'], { encoding: 'utf8' });
  expect(action.runs).toEqual({ using: `node${/\d+/.exec(nodeVersion)}`, main: expect.any(String) });

  const inputs = { 'target-url': '--x $(exit 9)', 'app-id': 'app', 'test-type': 'custom', level: 'FULL' };
  const reportInputs = { sarif: 'a.sarif', junit: 'a.xml', timeout: '45m' };
  const { code, dispatches, cwd } = await runAction({ ...inputs, ...reportInputs, 'fail-on-new': 'true' });
  const expectedFields = { targetUrl: '--x $(exit 9)', applicationId: 'app', testType: 'custom', scanLevel: 'full' };
  expect([code, dispatches]).toEqual([0, [{ repoId: 42, commitSha: SHA, ...expectedFields }]]);
  expect(readFileSync(join(cwd, 'output'), 'utf8')).toBe('scan-id=scan\n');
  expect(readFileSync(join(cwd, 'a.xml'), 'utf8')).toContain('skipped="1"');

  expect(await Promise.all([{}, { wait: 'false' }, { 'fail-on-new': 'yes' }].map(runAction))).toMatchObject([
    { code: 1 },
    { code: 0, stdout: expect.stringContaining('no verdict') },
    { code: 2, stderr: expect.stringContaining('fail-on-new must be true or false') },
  ]);
});

test('actionlint accepts the GitHub workflow and the Action, and the job may upload from a private repository', () => {
  const cwd = tempResources.createDirectory();
  const workflow = readProjectFile('docs/ci/github-actions.yml');
  for (const directory of ['.git', '.github/workflows']) mkdirSync(join(cwd, directory), { recursive: true });
  for (const path of ['action.yml', action.runs.main]) cpSync(resolveProjectPath(path), join(cwd, path));
  function lintWorkflow(text) {
    // actionlint reads the metadata of a local action only.
    writeFileSync(join(cwd, '.github/workflows/pentest.yml'), text.replace('OWNER/assay@main', './'));
    return spawnSync(join(toolsDirectory, 'actionlint'), { cwd, encoding: 'utf8' });
  }
  expect(lintWorkflow(workflow)).toMatchObject({ status: 0, stdout: '' });
  expect(lintWorkflow(workflow.replace(' sarif: ', ' serif: ')).stdout).toContain('input "serif" is not defined');

  const { permissions } = parseYaml(workflow).jobs.pentest;
  expect(permissions).toEqual({ actions: 'read', contents: 'read', 'security-events': 'write' });
});

test.each([
  ['gitlab-ci', (file) => file.pentest.script, { GITLAB_CI: 'true', CI_PROJECT_ID: '42', CI_COMMIT_SHA: SHA }],
  [
    'bitbucket-pipelines',
    (file) => file.pipelines.branches.main[0].step.script,
    { BITBUCKET_REPO_UUID: '{id}', BITBUCKET_COMMIT: SHA },
  ],
  [
    'azure-pipelines',
    (file) => file.steps.flatMap(({ bash }) => bash ?? []),
    { TF_BUILD: 'True', BUILD_REPOSITORY_PROVIDER: 'TfsGit', BUILD_REPOSITORY_ID: 'id', BUILD_SOURCEVERSION: SHA },
  ],
])('the %s snippet downloads the client and fails its job on a finding', async (name, getCommands, env) => {
  const script = getCommands(parseYaml(readProjectFile(`docs/ci/${name}.yml`))).join('\n');
  const { code, dispatches, cwd } = await runShellScript(script, [statusWithIssue], () => env);
  expect([code, dispatches]).toEqual([1, [{ repoId: expect.anything(), commitSha: SHA }]]);
  expect(readFileSync(join(cwd, 'test-results/assay.xml'), 'utf8')).toContain('failures="1"');

  // Saved as the client, the empty body of a redirect would pass the job.
  const redirected = await runShellScript(script, [], (url) => ({ ...env, SERVICE_API_URL: `${url}/moved` }));
  expect(redirected).toMatchObject({ code: 47, stderr: expect.stringContaining('redirects') });
});
