import type { Severity } from '../../contracts/common.ts';
import type { IssuePatch } from '../../contracts/rest/issues.ts';
import { createBadRequestError } from '../platform/errors.ts';
import type { Issue } from './model.ts';

type SeverityState = Pick<Issue, 'severity' | 'detectedSeverity' | 'severityReason'>;

/**
 * Returns the severity columns after a user's `request` or a scanner's `reportedSeverity`. While there is an override,
 * a scanner changes only `detectedSeverity`.
 */
export function buildSeverityPatch(
  current: SeverityState,
  request: Pick<IssuePatch, 'severity' | 'severityReason'>,
  reportedSeverity?: Severity,
): SeverityState {
  if (request.severity && !request.severityReason)
    throw createBadRequestError('severityReason is required when severity is set');
  const detectedSeverity = reportedSeverity ?? current.detectedSeverity ?? current.severity;
  const currentOverride = current.detectedSeverity && current.severity;
  const override = request.severity === undefined ? currentOverride : request.severity;
  if (override)
    return { severity: override, detectedSeverity, severityReason: request.severityReason ?? current.severityReason };
  if (request.severityReason) throw createBadRequestError('severityReason is only accepted with a severity override');
  return { severity: detectedSeverity, detectedSeverity: null, severityReason: null };
}
