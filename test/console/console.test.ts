import { randomUUID } from 'node:crypto';
import { rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { findChromium } from '../../lib/portable/chromium.js';
import { startService } from '../support/service.ts';
import { createTestCa } from '../support/tls.ts';
import { defineAccessTests } from './access.ts';
import { defineFirstRunTests } from './first-run.ts';
import { defineFormTests } from './forms.ts';
import { defineIntegrationTests } from './integrations.ts';
import { definePageTests } from './pages.ts';
import { defineRemediationTests } from './remediation.ts';
import { defineReportTests } from './reports.ts';
import { defineServingTests } from './serving.ts';
import { defineStatusTests } from './status.ts';
import { defineTriageTests } from './triage.ts';

const fixture = { ca: createTestCa() };
const caCertificatePath = join(tmpdir(), `assay-ca-${randomUUID()}.pem`);

beforeAll(async () => {
  await writeFile(caCertificatePath, fixture.ca.certificate);
  const allowedCidrs = {
    SERVICE_WEBHOOK_ALLOWED_CIDRS: '127.0.0.0/8',
    SERVICE_INTEGRATION_ALLOWED_CIDRS: '127.0.0.0/8',
  };
  fixture.service = await startService({ env: { ...allowedCidrs, NODE_EXTRA_CA_CERTS: caCertificatePath } });
  // The first request bundles the console.
  const bundleRequest = fetch(fixture.service.origin);
  fixture.browser = await chromium.launch({ executablePath: findChromium() });
  await Promise.all([bundleRequest, fixture.service.startWorker()]);
}, 240_000);

afterEach(() => Promise.all(fixture.browser.contexts().map((context) => context.close())));
afterAll(() => Promise.all([fixture.browser?.close(), fixture.service?.close(), rm(caCertificatePath)]));

describe('a first run', () => defineFirstRunTests(fixture));
describe('serving', () => defineServingTests(fixture));
describe('triage', () => defineTriageTests(fixture));
describe('remediation', () => defineRemediationTests(fixture));
describe('access', () => defineAccessTests(fixture));
describe('reports', () => defineReportTests(fixture));
describe('pages', () => definePageTests(fixture));
describe('forms', () => defineFormTests(fixture));
describe('status displays', () => defineStatusTests(fixture));
describe('integrations', () => defineIntegrationTests(fixture));
