import { getCACertificates, setDefaultCACertificates } from 'node:tls';
import { startService } from '../support/service.ts';
import { createTestCa } from '../support/tls.ts';
import { defineFirstOwnerTests } from './auth/first-owner.ts';
import { defineMemberTests } from './auth/members.ts';
import { startOidcProvider } from './auth/provider.ts';
import { defineSessionTests } from './auth/sessions.ts';
import { defineSsoTests } from './auth/sso.ts';
import { defineMcpOAuthTests } from './mcp/oauth.ts';
import { defineMcpToolTests } from './mcp/tools.ts';
import { defineTrackerSyncTests } from './trackers/sync.ts';

const context = { service: undefined, provider: undefined, ca: createTestCa() };
const originalCertificates = getCACertificates();

beforeAll(async () => {
  // The in-process equivalent of NODE_EXTRA_CA_CERTS.
  setDefaultCACertificates([...originalCertificates, context.ca.certificate]);
  context.provider = await startOidcProvider();
  const env = { SERVICE_INTEGRATION_ALLOWED_CIDRS: '127.0.0.1/32', SERVICE_TRUSTED_PROXIES: '127.0.0.1/32' };
  context.service = await startService({ env: { ...env, ...context.provider.env } });
});

afterAll(async () => {
  setDefaultCACertificates(originalCertificates);
  context.provider.close();
  await context.service.close();
});

describe('the first owner', () => defineFirstOwnerTests());
describe('sessions', () => defineSessionTests(context));
describe('members', () => defineMemberTests(context));
describe('single sign-on', () => defineSsoTests(context));
describe('MCP authorization', () => defineMcpOAuthTests(context));
describe('MCP tools', () => defineMcpToolTests(context));
describe('trackers', () => defineTrackerSyncTests(context));
