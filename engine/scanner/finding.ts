import cvssCalculator from 'ae-cvss-calculator';
import type { Finding } from '../../contracts/finding.ts';
import { getSeverityForScore } from '../../contracts/severities.ts';
import type { InputRef } from '../../contracts/surface.ts';
import { sanitizeControlCharacters } from '../proof/observation.ts';
import type { PassedVerdict } from '../proof/verify.ts';
import type { CheckMetadata } from './check.ts';

const INPUT_LABELS: Record<InputRef['position'], string> = {
  path: 'path parameter',
  query: 'query parameter',
  form: 'form field',
  json: 'JSON field',
  multipart: 'form field',
  header: 'header',
  cookie: 'cookie',
  graphql: 'GraphQL variable',
  xml: 'XML element',
  fragment: 'fragment',
};

/** Returns the class's CVSS with the privileges that the proof needed. */
function computeCvss({ vector }: { vector: string }, { privilegesRequired }: PassedVerdict): Finding['cvss'] {
  // In an attack that only needs a victim, such as reflected XSS or CSRF, the proof's role is the victim's.
  const provenVector = vector.includes('PR:N/UI:R') ? vector : vector.replace(/PR:\w/, `PR:${privilegesRequired}`);
  return { score: new cvssCalculator.Cvss3P1(provenVector).calculateScores().base as number, vector: provenVector };
}

/**
 * Builds the finding for a proof that passed. `check` is the metadata of the vulnerability class that the assertion
 * proved.
 */
export function buildFinding(
  check: Omit<CheckMetadata, 'method' | 'budget'>,
  verdict: PassedVerdict,
  { origin, endpoint, input }: Pick<Finding, 'origin' | 'endpoint' | 'input'>,
): Finding {
  const inputSuffix = input ? ` in "${input.name}"` : '';
  const location = endpoint ? `${endpoint.method} ${endpoint.path}` : origin;
  const subject = input ? `The ${INPUT_LABELS[input.position]} "${input.name}" of ${location}` : location;
  const cvss = computeCvss(verdict.impact ?? check.cvss, verdict);
  return {
    checkId: check.id,
    flawClass: verdict.flawClass,
    name: sanitizeControlCharacters(`${check.title}${inputSuffix}${endpoint ? ` at ${location}` : ''}`),
    description: sanitizeControlCharacters(`${subject} is affected. ${(verdict.impact ?? check).description}`),
    remediation: check.remediation,
    severity: getSeverityForScore(cvss.score),
    cwe: check.cwe,
    cvss,
    status: verdict.needsReview ? 'in-review' : 'open',
    origin,
    endpoint: endpoint && { method: endpoint.method, path: endpoint.path },
    input: input && { position: input.position, name: input.name },
    evidence: sanitizeControlCharacters(verdict.evidence),
    observations: verdict.observations,
    proof: verdict.proof,
  };
}
