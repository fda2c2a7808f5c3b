/** Most severe first. Separate from the schemas, so that the CI client starts without loading zod. */
export const SEVERITIES = ['critical', 'high', 'medium', 'low'] as const;

/** Maps a CVSS `score` to its qualitative severity rating. */
export function getSeverityForScore(score: number): (typeof SEVERITIES)[number] {
  if (score >= 9) return 'critical';
  if (score >= 7) return 'high';
  return score >= 4 ? 'medium' : 'low';
}
