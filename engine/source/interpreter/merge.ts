// Joins the values of two control-flow paths.
import {
  type AbstractValue,
  type Bindings,
  type BranchFact,
  collectTaints,
  deduplicateTaints,
  getAlternatives,
  getTruthiness,
  isPlainContainer,
  MAX_ALTERNATIVES,
  UNKNOWN,
  UNKNOWN_TEXT,
  widenValue,
} from './values.ts';

const MAX_MERGE_DEPTH = 2;

/** Returns the facts that hold in both `a` and `b`. */
export function intersectFacts(a: BranchFact[] = [], b: BranchFact[] = []): BranchFact[] {
  const [masksOfA, masksOfB] = [a, b].map((facts) => {
    const masks = new Map<string, number>();
    for (const { input, safeRuleMask } of facts) masks.set(input, safeRuleMask | (masks.get(input) ?? 0));
    return masks;
  });
  return [...(masksOfA ?? [])].flatMap(([input, mask]) => {
    const safeRuleMask = mask & (masksOfB?.get(input) ?? 0);
    return safeRuleMask ? { input, safeRuleMask } : [];
  });
}

const scoreSpecificity = (value: AbstractValue) =>
  (value.fn || value.class ? 8 : 0) +
  (value.members ? 4 + Math.min(value.members.map.size, 1) : 0) +
  (value.producedBy ? 2 : 0) +
  (value.text === undefined ? 0 : 1) +
  (value.path ? 0.5 : 0);

function mergeMembers(a: Bindings, b: Bindings, depth: number): Bindings {
  const map = new Map(a.map);
  for (const [key, member] of b.map) map.set(key, mergeAtDepth(a.map.get(key) ?? UNKNOWN, member, depth + 1));
  const createdAtTick = Math.min(a.createdAtTick, b.createdAtTick);
  return { map, createdAtTick, isApproximate: true };
}

/** The result has the taints of both values, and the other fields of the more specific one. */
function mergeFields(a: AbstractValue, b: AbstractValue, depth: number): AbstractValue {
  const [main, other] = b !== UNKNOWN && (a === UNKNOWN || scoreSpecificity(b) > scoreSpecificity(a)) ? [b, a] : [a, b];
  const otherTaints = collectTaints(other);
  let moreSpecific = main;
  if (isPlainContainer(main) && main.members !== other.members) {
    if (otherTaints.length && isPlainContainer(other) && !other.taints && depth < MAX_MERGE_DEPTH)
      return { ...main, members: mergeMembers(main.members, other.members, depth) };
    if (other !== UNKNOWN) moreSpecific = { ...main, members: { ...main.members, isApproximate: true } };
  }
  if (other === UNKNOWN) return moreSpecific;
  const bothHaveText = a.text !== undefined && b.text !== undefined;
  const taints = deduplicateTaints([...otherTaints, ...(moreSpecific.taints ?? [])]);
  if (!taints && !bothHaveText) return moreSpecific;
  const tainted = [a, b].filter((value) => value.taints);
  const alternatives = [...getAlternatives(a), ...getAlternatives(b)];
  return {
    ...moreSpecific,
    taints,
    isRawInput: tainted.some((value) => value.isRawInput),
    concatSite: undefined,
    // Rules inspect the text around an input, so `text` comes from the tainted value.
    text: tainted.length ? tainted[0]?.text : a.text === b.text ? a.text : UNKNOWN_TEXT,
    alternatives: alternatives.length && alternatives.length <= MAX_ALTERNATIVES ? alternatives : undefined,
  };
}

/** Returns what the merged value's being `truthiness` implies. A value that cannot be so does not weaken the facts. */
function mergeFacts(a: AbstractValue, b: AbstractValue, truthiness: boolean): BranchFact[] | undefined {
  const [first, second] = [a, b]
    .filter((value) => value !== UNKNOWN && getTruthiness(value) !== !truthiness)
    .map((value) => (truthiness ? value.ifTrue : value.ifFalse) ?? []);
  const facts = second ? intersectFacts(first, second) : first;
  return facts?.length ? facts : undefined;
}

function mergeAtDepth(a: AbstractValue, b: AbstractValue, depth: number): AbstractValue {
  if (a === b) return a;
  const merged = mergeFields(widenValue(a), widenValue(b), depth);
  const exact = a.exact === b.exact ? a.exact : undefined;
  if (exact === undefined && !a.ifTrue && !a.ifFalse && !b.ifTrue && !b.ifFalse) return merged;
  return { ...merged, exact, ifTrue: mergeFacts(a, b, true), ifFalse: mergeFacts(a, b, false) };
}

export const mergeValues = (a: AbstractValue | undefined, b: AbstractValue | undefined): AbstractValue =>
  a && b ? mergeAtDepth(a, b, 0) : (a ?? b ?? UNKNOWN);
