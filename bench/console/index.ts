// The issue list's first screen in Chromium, with 100 issues and with 100,000.
import { randomBytes } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { type Browser, chromium } from 'playwright-core';
import { openService } from '../../cli/service.ts';
import { createSetupLink } from '../../core/identity/accounts/operator-links.ts';
import { createWorkspace } from '../../core/identity/workspaces/workspaces.ts';
import { readSettings } from '../../core/platform/config.ts';
import type { Core } from '../../core/platform/core.ts';
import { findChromium } from '../../lib/portable/chromium.js';
import { compareVariants, printTableHeading } from '../table.ts';

const INSERT_ISSUES_SQL = `
  insert into issues (workspace_id, number, fingerprint, check_id, flaw_class, name, title, description, remediation,
    severity, cwe, status, method, path, evidence, poc)
  select :workspaceId, n, n, 'sql-injection', 'sql-injection', name, name, repeat('What is wrong. ', 15),
    repeat('What to do. ', 15), (array['critical','high','medium','low'])[n % 4 + 1], 'CWE-89',
    case when n % 3 = 0 then 'closed' when n % 10 = 0 then 'in-review' else 'open' end,
    'GET', path, repeat('What was seen. ', 10), 'curl https://app.example.com' || path
  from generate_series(1, :size) n, concat('/api/orders/', left(md5(n::text), 10)) path,
    concat('SQL injection at ', path) name`;

// Runs in the page. The timer fires once the frame that holds the rows has been painted.
const FIRST_SCREEN_SCRIPT = `window.firstScreen = new Promise((resolve) => new MutationObserver((_, observer) => {
  if (document.querySelectorAll('[data-issue]').length < 50) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
}).observe(document, { childList: true, subtree: true }))`;

/**
 * Seeds a workspace and logs its owner in. Returns a function that opens the list and returns the duration in
 * milliseconds.
 */
async function prepareWorkspace(core: Core, browser: Browser, size: number) {
  const { id: workspaceId, slug } = await createWorkspace(core.db, 'Bench');
  await core.db.raw(INSERT_ISSUES_SQL, { workspaceId, size });
  await core.db.raw('vacuum analyze');
  const page = await browser.newPage({ baseURL: core.config.publicUrl });
  page.setDefaultTimeout(120_000);
  const token = (await createSetupLink(core))?.split('#token=')[1];
  const data = { token, name: 'Owner', email: 'owner@example.com', password: randomBytes(12).toString('hex') };
  const headers = { origin: core.config.publicUrl };
  await page.request.post('/api/v1/account/links/redeem', { data, headers, failOnStatusCode: true });
  await page.addInitScript(FIRST_SCREEN_SCRIPT);
  return async (query: string) => {
    await page.goto(`/w/${slug}/issues${query}`);
    await page.locator('[data-issue]').nth(49).waitFor();
    return page.evaluate<number>('window.firstScreen');
  };
}

export async function runBenchmark(args: string[]): Promise<void> {
  const { values } = parseArgs({ args, options: { quick: { type: 'boolean' } } });
  await using resources = new AsyncDisposableStack();
  const browser = resources.use(await chromium.launch({ executablePath: findChromium() }));

  // Each size has its own servers, so that the large one's tables do not affect the small one.
  async function startVariant(size: number) {
    const dataDir = await mkdtemp(join(tmpdir(), 'assay-bench-'));
    resources.defer(() => rm(dataDir, { recursive: true, force: true }));
    const settings = readSettings({ PORT: '0', SERVICE_DATA_DIR: dataDir, SERVICE_LOG_LEVEL: 'error' });
    const { core, close } = await openService(settings, { api: true });
    resources.defer(close);
    return prepareWorkspace(core, browser, size);
  }
  const variants = [await startVariant(100_000), await startVariant(100)] as const;

  printTableHeading('First screen, ms', '100,000 issues', '100 issues', 'Ratio');
  const iterations = values.quick ? 3 : 15;
  await compareVariants('Unresolved, most severe first', variants, iterations, (openList) => openList(''));
  await compareVariants('Text search, newest first', variants, iterations, (openList) =>
    openList('?q=orders&status=all&sort=newest'),
  );
}
