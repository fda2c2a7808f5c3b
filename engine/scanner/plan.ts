import type { EndpointSpec, EndpointTestPlan, Input } from '../../contracts/surface.ts';
import { listTemplates } from '../../http/request-template.ts';
import { listSourceVariants } from '../../http/source-variants.ts';
import type { TargetRole } from '../client/client.ts';
import type { Check, InputCheck } from './check.ts';
import { getProbedInputs } from './endpoint-inputs.ts';
import { listInsertionInputs } from './insertion-point.ts';

const SENSITIVE_PATH_PATTERN =
  /admin|user|account|auth|login|pay|order|invoice|file|upload|download|export|import|token|debug|config/i;
const RISKY_INPUT_PATTERN =
  /id$|file|path|url|redir|next|query|search|^q$|sort|filter|cmd|command|host|template|role|price|amount/i;
/** Represents the headers that are probed although no request template lists them. */
const ANY_HEADER: Input = { position: 'header', name: 'user-agent', value: 'Mozilla/5.0' };

/** High enough for `priority` depth always to test it. */
const TAINT_FLOW_RISK_SCORE = 9;

/**
 * Whether `check` applies to `input` by its own rule, or source analysis found a flow from `input` to its kind of sink.
 */
export const isCheckApplicable = (check: InputCheck, input: Input, endpoint: EndpointSpec) =>
  check.isApplicable(input, endpoint) ||
  !!endpoint.recipe.suspects?.some(({ checkId, name }) => checkId === check.id && name === input.name);

function computeRiskScore(endpoint: EndpointSpec): number {
  if (endpoint.type === 'asset') return 0;
  const inputs = getProbedInputs(endpoint);
  const score =
    1 +
    (inputs.length > 0 ? 2 : 0) +
    Math.min(inputs.length, 4) * 0.25 +
    (inputs.some(({ name, position }) => position === 'path' || RISKY_INPUT_PATTERN.test(name)) ? 2 : 0) +
    (SENSITIVE_PATH_PATTERN.test(endpoint.path) ? 1.5 : 0) +
    (endpoint.authRequired || endpoint.type === 'auth-endpoint' ? 1.5 : 0) +
    (['GET', 'HEAD', 'OPTIONS'].includes(endpoint.method) ? 0 : 1);
  return Math.max(Math.round(score * 10) / 10, endpoint.recipe.suspects?.length ? TAINT_FLOW_RISK_SCORE : 0);
}

function describeTestSubject(check: Check, endpoint: EndpointSpec, roles: TargetRole[]): string | undefined {
  if (check.scope === 'site' || endpoint.type === 'asset') return undefined;
  if (check.scope === 'endpoint')
    return listTemplates(endpoint).some((template) => check.isApplicable(template, roles)) ? 'the endpoint' : undefined;
  const inputs = [...listTemplates(endpoint), ...listSourceVariants(endpoint)].flatMap((template) =>
    listInsertionInputs({ endpoint: template, inputs: getProbedInputs(template) }),
  );
  const names = [...new Set(inputs.flatMap((input) => (isCheckApplicable(check, input, endpoint) ? input.name : [])))];
  if (names.length > 5) return `${names.slice(0, 4).join(', ')} and ${names.length - 4} more inputs`;
  if (names.length > 0) return new Intl.ListFormat('en-GB').format(names);
  return check.isApplicable(ANY_HEADER, endpoint) ? 'the request headers' : undefined;
}

/** A title inside a sentence: "Path traversal" loses its capital, and "SQL injection" and "XPath" keep theirs. */
const uncapitalizeTitle = (title: string) => title.replace(/^[A-Z](?=[a-z]+\b)/, (letter) => letter.toLowerCase());

export function planEndpointTests(endpoint: EndpointSpec, checks: Check[], roles: TargetRole[]): EndpointTestPlan {
  return {
    riskScore: computeRiskScore(endpoint),
    objectives: checks.flatMap((check) => {
      const subject = describeTestSubject(check, endpoint, roles);
      return subject ? { checkId: check.id, text: `Test ${subject} for ${uncapitalizeTitle(check.title)}` } : [];
    }),
  };
}
