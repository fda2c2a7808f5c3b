import type { Effect } from '../contracts/effect.ts';
import type { ScanLevel } from '../contracts/rest/pentests.ts';
import type { Scope } from '../contracts/scope.ts';
import type { EndpointSpec } from '../contracts/surface.ts';
import { classifyEndpoint } from '../policy/classify-endpoint.ts';

const PRIORITY_COUNT = 50;
const HIGH_RISK_SCORE = 7;

/** Orders work riskiest first. At `priority` depth it keeps the 50 riskiest and all others of high risk. */
export function scheduleByRisk<Item extends { riskScore: number }>(items: Item[], level: ScanLevel) {
  const ordered = items.toSorted((a, b) => b.riskScore - a.riskScore);
  const highRiskCount = ordered.filter(({ riskScore }) => riskScore >= HIGH_RISK_SCORE).length;
  const count = level === 'full' ? ordered.length : Math.max(PRIORITY_COUNT, highRiskCount);
  return { selected: ordered.slice(0, count), skipped: ordered.slice(count) };
}

const PHASE_INDEXES: Record<Effect, number> = {
  read: 0,
  login: 0,
  create: 1,
  update: 1,
  action: 1,
  unknown: 1,
  delete: 2,
};

/**
 * Splits `items` into reads, other writes and deletes, each in its original order, so that a write cannot change what a
 * read is comparing and a delete cannot remove what another test needs. On staging the writes, which are few and touch
 * no existing data, come first. Returns one phase if `scope` allows no writes.
 */
export function splitIntoPhases<Item extends { endpoint: EndpointSpec }>(items: Item[], scope: Scope): Item[][] {
  if (!scope.origins.some(({ environment }) => environment === 'staging' || environment === 'disposable'))
    return [items];
  const phases = Map.groupBy(items, ({ endpoint }) => PHASE_INDEXES[classifyEndpoint(endpoint).effect]);
  const isStaging = scope.origins.every(({ environment }) => environment !== 'disposable');
  const getOrder = (index: number) => (isStaging && index === PHASE_INDEXES.read ? Infinity : index);
  return [...phases].sort(([a], [b]) => getOrder(a) - getOrder(b)).map(([, phase]) => phase);
}
