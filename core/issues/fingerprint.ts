import { hash } from 'node:crypto';
import type { Finding } from '../../contracts/finding.ts';
import { toKeyPath } from '../../http/endpoint-key.ts';
import { getPathParameterNames } from '../../http/path-template.ts';
import { computeEndpointKey, toStoredOrigin } from '../inventory/endpoints/model.ts';

export const computeFindingEndpointKey = ({ endpoint, origin }: Finding, primaryOrigin: string) =>
  endpoint && computeEndpointKey(toStoredOrigin(origin, primaryOrigin), endpoint.method, endpoint.path);

/** Returns the finding with only the selector of its endpoint's key in its path. */
export const withKeyPath = ({ endpoint, ...finding }: Finding): Finding => ({
  ...finding,
  endpoint: endpoint && { ...endpoint, path: toKeyPath(endpoint.path) },
});

/**
 * Computes a finding's identity across runs from its app, endpoint, input and `flawClass`. It contains no id, token or
 * technique. A path parameter is identified by its index, because a schema and a crawl name the same segment
 * differently.
 */
export function computeFindingFingerprint(applicationId: string, primaryOrigin: string, finding: Finding): string {
  const { endpoint, input, flawClass } = finding;
  const parameterIndex = getPathParameterNames(endpoint?.path ?? '').indexOf(input?.name ?? '');
  const name = input?.position === 'path' && parameterIndex >= 0 ? parameterIndex : input?.name;
  const endpointKey = computeFindingEndpointKey(withKeyPath(finding), primaryOrigin);
  const parts = [applicationId, endpointKey, input?.position, name, flawClass];
  return hash('sha256', JSON.stringify(parts), 'base64url');
}
