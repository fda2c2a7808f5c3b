import { apiKeyHandlers } from './api-keys.ts';
import { appHandlers } from './apps.ts';
import { auditLogHandlers } from './audit.ts';
import { ciHandlers } from './ci.ts';
import { commentHandlers } from './comments.ts';
import { comparisonHandlers } from './comparison.ts';
import { configHandlers } from './config.ts';
import { creditHandlers } from './credits.ts';
import { discoveryHandlers } from './discoveries.ts';
import { domainHandlers } from './domains.ts';
import { endpointHandlers } from './endpoints.ts';
import { fixHandlers } from './fixes.ts';
import { issueHandlers } from './issues.ts';
import { knowledgeHandlers } from './knowledge.ts';
import { logHandlers } from './logs.ts';
import { memberHandlers } from './members.ts';
import { notificationChannelHandlers } from './notification-channels.ts';
import { notificationHandlers } from './notifications.ts';
import { objectiveHandlers } from './objectives.ts';
import { overviewHandlers } from './overview.ts';
import { pentestHandlers } from './pentests.ts';
import { remediationPolicyHandlers } from './remediation-policy.ts';
import { reportHandlers } from './reports.ts';
import { repositoryHandlers } from './repositories.ts';
import { retestHandlers } from './retests.ts';
import { scheduleHandlers } from './schedules.ts';
import { searchHandlers } from './search.ts';
import { signInTestHandlers } from './sign-in-tests.ts';
import { trackerHandlers } from './trackers.ts';
import { webhookHandlers } from './webhooks.ts';
import { workspaceHandlers } from './workspaces.ts';

/** All workspace-scoped REST routes, in the order of the API reference. */
// biome-ignore format: one feature a line
export const workspaceScopedRoutes = [
  workspaceHandlers,
  domainHandlers,
  appHandlers,
  endpointHandlers,
  signInTestHandlers,
  discoveryHandlers,
  repositoryHandlers,
  pentestHandlers,
  objectiveHandlers,
  ciHandlers,
  scheduleHandlers,
  configHandlers,
  issueHandlers,
  commentHandlers,
  remediationPolicyHandlers,
  comparisonHandlers,
  fixHandlers,
  retestHandlers,
  logHandlers,
  searchHandlers,
  overviewHandlers,
  reportHandlers,
  knowledgeHandlers,
  apiKeyHandlers,
  creditHandlers,
  auditLogHandlers,
  webhookHandlers,
  notificationHandlers,
  notificationChannelHandlers,
  trackerHandlers,
  memberHandlers,
].flat();
