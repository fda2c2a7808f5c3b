import type { HttpMethod, Severity } from '../../contracts/common.ts';
import type { Finding, Observation } from '../../contracts/finding.ts';
import type { Proof } from '../../contracts/proof.ts';
import type { ClosedDisposition, ClosedMethod, IntroducedBy, IssueStatus } from '../../contracts/rest/issues.ts';
import type { SourceRef } from '../../contracts/source.ts';
import type { InputRef } from '../../contracts/surface.ts';
import { TenantModel } from '../platform/db/model.ts';

type FindingLocation = Pick<Issue, 'applicationId' | 'method' | 'path'>;

export class Issue extends TenantModel {
  static override tableName = 'issues';
  static override jsonAttributes = ['cvss', 'input', 'observations', 'proof', 'introducedBy', 'sourceRef', 'foundAt'];

  declare number: number;
  declare fingerprint: string;
  /** The run that found it first. */
  declare pentestId: string | null;
  declare applicationId: string | null;
  declare endpointId: string | null;
  /** The target of its latest occurrence, or the run for a site-wide finding. */
  declare logSubjectId: string | null;
  declare checkId: string;
  declare flawClass: string;
  declare name: string;
  declare title: string;
  declare description: string;
  declare remediation: string;
  /** The effective severity: a user's override if there is one. */
  declare severity: Severity;
  /** The severity that the scanner reported. Set only while `severity` is overridden, like `severityReason`. */
  declare detectedSeverity: Severity | null;
  declare severityReason: string | null;
  declare cwe: string | null;
  declare cvss: Finding['cvss'] | null;
  declare status: IssueStatus;
  declare origin: string | null;
  declare method: HttpMethod | null;
  declare path: string | null;
  declare input: InputRef | null;
  declare evidence: string;
  declare observations: Observation[];
  declare proof: Proof | null;
  declare poc: string;
  /** The repository that `location` is in. */
  declare repositoryId: string | null;
  declare location: string | null;
  declare startLineNumber: number | null;
  declare endLineNumber: number | null;
  declare branch: string | null;
  declare introducedBy: IntroducedBy | null;
  /** The fingerprint of the corresponding source finding, whether or not it was also proven live. */
  declare sourceFingerprint: string | null;
  declare sourceRef: SourceRef | null;
  /** The original location. Set when a user moves the issue to another endpoint. */
  declare foundAt: FindingLocation | null;
  declare closedAt: string | null;
  declare closedDisposition: ClosedDisposition | null;
  declare duplicateOf: string | null;
  declare closedMethod: ClosedMethod | null;
  /** A tracker's provider, or `user-flagged-false-positive`. Events report it as their `closedMethod`. */
  declare closedVia: string | null;
  declare closedReason: string | null;
  declare closedComments: string | null;
  /** When a `risk-accepted` close expires and the issue reopens. `null` if it does not expire. */
  declare riskAcceptedUntil: string | null;
  /** The user id of a workspace member. */
  declare assigneeId: string | null;
  /** Follows the remediation policy while the issue is unresolved, unless `dueAtOverridden`. Kept when it closes. */
  declare dueAt: string | null;
  declare dueAtOverridden: boolean;
  /** When a run or retest last reopened it after a fix. The policy's days count from here, or else from `createdAt`. */
  declare regressedAt: string | null;
  declare updatedAt: string;

  /** Returns the endpoint on which the vulnerability was proven, which a retest targets. */
  getProofLocation(): FindingLocation {
    return this.foundAt ?? { applicationId: this.applicationId, method: this.method, path: this.path };
  }
}
