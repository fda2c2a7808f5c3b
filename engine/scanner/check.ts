import type { Finding } from '../../contracts/finding.ts';
import type { Proof } from '../../contracts/proof.ts';
import type { EndpointSpec, Input, InputRef } from '../../contracts/surface.ts';
import type { TargetRole } from '../client/client.ts';
import type { InsertionPoint } from './insertion-point.ts';
import type { OriginContext } from './origin-context.ts';
import type { Target } from './target.ts';

export interface CheckMetadata {
  /** A stable id. It is also the `flawClass` that the assertions of this check's proofs establish. */
  id: string;
  /** The start of a finding's name. */
  title: string;
  cwe: string;
  /** CVSS 3.1. The score decides the severity. A finding takes Privileges Required from its proof. */
  cvss: Finding['cvss'];
  /** The impact of the vulnerability. */
  description: string;
  /** How the check proves the vulnerability, for docs/checks.md. */
  method: string;
  remediation: string;
  /**
   * The maximum number of requests, replays included, for one input, endpoint or origin. Exceeding it is a coverage
   * gap.
   */
  budget: number;
}

/** A proof and its location. Of the proposals for one location, the first that passes is reported. */
export interface ProofProposal {
  proof: Proof;
  input?: InputRef;
  /** The vulnerable endpoint. Defaults to the endpoint under test, or for a site check to the whole site. */
  endpoint?: NonNullable<Finding['endpoint']>;
}

/** Runs once for each input, until one of its proofs passes. */
export interface InputCheck extends CheckMetadata {
  scope: 'input';
  /** A finding of this check identifies the input's server-side sink. See `InsertionPoint.hasKnownSink`. */
  identifiesSink?: boolean;
  /**
   * How the check follows a stored input. `output`: it reads the pages that show the input, before other checks have
   * written to them. `sink`: it also runs with the response of a page that uses the input, for a second-order injection.
   */
  storedValueUse?: 'output' | 'sink';
  isApplicable(input: Input, endpoint: EndpointSpec): boolean;
  run(insertionPoint: InsertionPoint): AsyncIterable<Proof>;
}

export interface EndpointCheck extends CheckMetadata {
  scope: 'endpoint';
  isApplicable(endpoint: EndpointSpec, roles: TargetRole[]): boolean;
  run(target: Target): AsyncIterable<ProofProposal>;
  /** Returns the endpoint on which a retest reruns the check, if that differs from the finding's. */
  findRetestEndpoint?(finding: Finding, surface: EndpointSpec[]): EndpointSpec | undefined;
  /** Statuses that a fixed endpoint may return for its baseline request. */
  statusesAfterFix?: number[];
  /** A valid fix may deny access to every configured role. */
  isFixedByDenial?: boolean;
}

/** Runs for each origin, before its endpoints are tested. */
export interface SiteCheck extends CheckMetadata {
  scope: 'site';
  /**
   * Identifies the data that endpoint tests have collected for this check, or is empty if there is none. The check is
   * repeated for each new key until it has a finding. Sends no requests.
   */
  getObservationKey?(context: OriginContext): Promise<string>;
  run(originContext: OriginContext): AsyncIterable<ProofProposal>;
}

export type Check = InputCheck | EndpointCheck | SiteCheck;
