// The REST contract, one section per file. Every response is also validated against the OpenAPI document.

import { defineAttackSurfaceTests } from './contract/attack-surface.ts';
import { defineAuthenticationTests } from './contract/authentication.ts';
import { defineComparisonTests } from './contract/comparison.ts';
import { defineConfigTests } from './contract/config.ts';
import { defineDuplicateTests } from './contract/duplicates.ts';
import { defineErrorAndLimitTests } from './contract/errors-and-limits.ts';
import { defineIssueExportTests } from './contract/issue-export.ts';
import { defineIssueStateTests } from './contract/issue-states.ts';
import { defineIssueTriageTests } from './contract/issue-triage.ts';
import { defineIssueTests } from './contract/issues.ts';
import { defineKnowledgeTests } from './contract/knowledge.ts';
import { defineLogTests } from './contract/logs.ts';
import { defineNotificationChannelTests } from './contract/notification-channels.ts';
import { defineOperationTests } from './contract/operations.ts';
import { definePentestTests } from './contract/pentests.ts';
import { defineRecordTests } from './contract/records.ts';
import { defineReportTests } from './contract/reports.ts';
import { defineRescanTests } from './contract/rescans.ts';
import { defineRetestTests } from './contract/retests.ts';
import { useApiFixture } from './support/fixture.ts';

const fixture = useApiFixture();

describe('Authentication', () => defineAuthenticationTests(fixture));
describe('Pentests', () => definePentestTests(fixture));
describe('Issues', () => defineIssueTests(fixture));
describe('Issue status', () => defineIssueStateTests(fixture));
describe('Issue triage', () => defineIssueTriageTests(fixture));
describe('Issue export', () => defineIssueExportTests(fixture));
describe('Comparison', () => defineComparisonTests(fixture));
describe('Duplicates', () => defineDuplicateTests(fixture));
describe('Rescans', () => defineRescanTests(fixture));
describe('Retest records', () => defineRetestTests(fixture));
describe('Reports', () => defineReportTests(fixture));
describe('Logs', () => defineLogTests(fixture));
describe('Attack surface', () => defineAttackSurfaceTests(fixture));
describe('Records', () => defineRecordTests(fixture));
describe('Knowledge base', () => defineKnowledgeTests(fixture));
describe('Config files', () => defineConfigTests(fixture));
describe('Errors and limits', () => defineErrorAndLimitTests(fixture));
describe('Operations', () => defineOperationTests(fixture));
describe('Notification channels', () => defineNotificationChannelTests(fixture));
