import { createGap } from '../../contracts/gap-codes.ts';
import type { PentestAppRef } from '../../contracts/workflows.ts';
import { getCommitChange } from '../../core/automation/ci/plan.ts';
import { formatAnnotations } from '../../core/inventory/endpoints/annotations.ts';
import type { Endpoint } from '../../core/inventory/endpoints/model.ts';
import type { AppScope } from '../../core/inventory/scope.ts';
import { queryProvenIssues } from '../../core/issues/disputes.ts';
import { listKnowledgeForPentest } from '../../core/issues/knowledge/knowledge.ts';
import type { Core } from '../../core/platform/core.ts';
import { formatIssueLabel } from '../../core/platform/links.ts';
import type { Pentest, PentestTarget } from '../../core/scans/pentests/model.ts';
import { findPentestApp } from '../../core/scans/pentests/pentests.ts';
import type { PromptContext } from '../prompt-context.ts';

/** An endpoint that the model may work on, with its target in this run. */
export interface EndpointTarget {
  endpoint: Endpoint;
  target: PentestTarget;
}

/**
 * Returns the endpoints whose target was attempted in this run, riskiest first. Those excluded by the owner or the scan
 * level are omitted.
 */
export function selectEndpointTargets(endpoints: Endpoint[], targets: PentestTarget[]): EndpointTarget[] {
  const targetsByEndpointId = new Map(targets.map((target) => [target.endpointId, target]));
  return endpoints
    .flatMap((endpoint) => {
      const target = targetsByEndpointId.get(endpoint.id);
      return target && target.attempt > 0 ? [{ endpoint, target }] : [];
    })
    .sort((a, b) => b.endpoint.riskScore - a.endpoint.riskScore);
}

export async function loadPromptContext(
  core: Core,
  ref: PentestAppRef,
  pentest: Pentest,
  { app, origin, setup }: AppScope,
  endpointTargets: EndpointTarget[],
): Promise<PromptContext> {
  const { db } = core;
  const [issues, knowledge, change, pentestApp] = await Promise.all([
    queryProvenIssues(db, ref).select('number', 'name'),
    listKnowledgeForPentest(db, pentest),
    getCommitChange(core, ref),
    findPentestApp(db, ref),
  ]);
  // Entries named in the launch come first, then user-written entries, then learned ones.
  const getRank = ({ id, source }: (typeof knowledge)[number]) =>
    pentest.knowledgeEntryIds.includes(id) ? 0 : source === 'user' ? 1 : 2;
  const endpointNotes = endpointTargets.map(({ endpoint }) => ({
    title: `${endpoint.method} ${endpoint.path}`,
    content: formatAnnotations(endpoint),
    learned: false,
  }));
  return {
    name: app.name,
    description: app.description,
    origins: setup.origins,
    roles: setup.credentials.map(({ role, privileged = false }) => ({ role, privileged })),
    disallowedActions: app.disallowedActions,
    endpoints: endpointTargets.map(({ endpoint, target }) => ({
      spec: endpoint.toSpec(origin),
      location: endpoint.location,
      isTested: target.status === 'completed',
      gaps: target.notTested,
    })),
    appGaps: [
      ...(pentestApp?.discoveryGaps ?? []),
      ...app.skippedOperations.map(({ item, reason }) => createGap(item, 'schema-operation-skipped', reason)),
    ],
    rejectedRequests: [],
    diff: (change?.testType === 'custom' && change.diff) || undefined,
    findings: issues.map(({ number, name }) => `${formatIssueLabel(number)} ${name}`),
    knowledge: knowledge
      .filter((entry) => getRank(entry) === 0 || (entry.applicationId ?? app.id) === app.id)
      .sort((a, b) => getRank(a) - getRank(b))
      .map(({ title, content, source }) => ({ title, content, learned: source !== 'user' }))
      .concat(endpointNotes.filter(({ content }) => content)),
  };
}
