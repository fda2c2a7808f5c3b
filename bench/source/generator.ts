// Crosses sources, propagation steps, guards and sinks into handlers with a known answer.
import { createSourceAnalyser } from '../../engine/source/index.ts';
import type { TaintRuleId } from '../../engine/source/interpreter/rules.ts';
import { createSeededRandom } from '../random.ts';
import { JAVASCRIPT } from './javascript.ts';
import type { LanguageTemplates } from './language.ts';
import { PHP } from './php.ts';
import { PYTHON } from './python.ts';

export const LANGUAGES = { JavaScript: JAVASCRIPT, Python: PYTHON, PHP };

const MAX_STEPS = 3;
/** Rules whose victim sends the request, so that the input must be one that a link or a form can set. */
const VICTIM_RULES = ['reflected-xss', 'open-redirect'];

export interface GeneratedCase {
  path: string;
  text: string;
  rule: TaintRuleId;
  isVulnerable: boolean;
  /** The names of the templates that it was built from. */
  parts: string[];
  /** The steps and guard alone, from the variable `v0` to `result`, and whether an attack passes through them. */
  transfer: { body: string; result: string; passesAttack: boolean };
}

/** Half of the cases are vulnerable. Each of the others is safe for one reason: a step, a guard or its sink. */
export function generateCases(language: LanguageTemplates, seed: number, caseCount: number): GeneratedCase[] {
  const random = createSeededRandom(seed);
  // The generator's first number is nearly 0 for a small seed.
  random();
  const pickIndex = (length: number) => Math.floor(random() * length);
  const pickItem = <Item>(items: Item[]) => items[pickIndex(items.length)] as Item;
  const getVariable = (index: number) => `${language.variablePrefix}v${index}`;
  const renderTemplate = (code: string, index: number) => {
    const replacements: Record<string, string> = {
      IN: getVariable(index - 1),
      OUT: getVariable(index),
      TMP: `${language.variablePrefix}t${index}`,
      REJECT: language.rejectStatement,
    };
    return code.replace(/\b(IN\b|OUT\b|TMP|REJECT\b)/g, (placeholder) => replacements[placeholder] ?? placeholder);
  };

  return Array.from({ length: caseCount }, (_, caseIndex) => {
    const safeBy = caseIndex % 2 ? pickItem(['step', 'guard', 'sink']) : undefined;
    const { rule, safe, unsafe } = pickItem(language.sinks);
    const [sourceName, source] = pickItem(
      Object.entries(language.sources).filter(
        ([, { isLinkControlled = true }]) => isLinkControlled || !VICTIM_RULES.includes(rule),
      ),
    );
    const pickStep = (label: string, templates: Record<string, string>) => {
      const [name, code] = pickItem(Object.entries(templates));
      return { name: `${label}: ${name}`, code };
    };
    const steps = Array.from({ length: pickIndex(MAX_STEPS + 1) }, () => pickStep('step', language.propagatingSteps));
    const insertStep = (step: (typeof steps)[number]) => steps.splice(pickIndex(steps.length + 1), 0, step);
    if (safeBy === 'step') insertStep(pickStep('dropping step', language.droppingSteps));
    if (safeBy === 'guard' || random() < 0.5) {
      const guards = Object.entries(language.guards).filter(
        ([, { stops }]) => (stops === 'all' || stops.includes(rule)) === (safeBy === 'guard'),
      );
      insertStep(pickStep('guard', Object.fromEntries(guards.map(([name, { code }]) => [name, code]))));
    }
    const sink = pickItem(safeBy === 'sink' ? safe : unsafe);
    const body = steps.map(({ code }, index) => renderTemplate(code, index + 1)).join('\n');
    const handler = [renderTemplate(source.code, 0), body, renderTemplate(sink, steps.length + 1)].join('\n');
    return {
      path: `case${caseIndex}.${language.extension}`,
      text: language.renderRoute(`case${caseIndex}`, handler),
      rule,
      isVulnerable: !safeBy,
      parts: [`source: ${sourceName}`, ...steps.map(({ name }) => name), `sink: ${sink}`],
      transfer: { body, result: getVariable(steps.length), passesAttack: !safeBy || safeBy === 'sink' },
    };
  });
}

/** A vulnerable case counts as found only under its own rule. A safe case counts as flagged under any rule. */
export async function scoreCases(cases: GeneratedCase[]) {
  const source = createSourceAnalyser();
  await source.addSource({ files: cases.map(({ path, text }) => ({ path, text })) });
  const { findings, unfinished } = await source.analyseSource({ fixes: false });
  if (unfinished.length) throw new Error(`These cases were not analysed completely: ${unfinished.join(', ')}`);
  const findingsByFile = Map.groupBy(
    findings.filter(({ mitigated }) => !mitigated),
    ({ place }) => place.file,
  );
  const [vulnerable, safe] = [true, false].map((expected) =>
    cases.filter(({ isVulnerable }) => isVulnerable === expected),
  ) as [GeneratedCase[], GeneratedCase[]];
  return {
    vulnerableCount: vulnerable.length,
    safeCount: safe.length,
    missed: vulnerable.filter(({ path, rule }) => !findingsByFile.get(path)?.some((finding) => finding.rule === rule)),
    falselyFlagged: safe.filter(({ path }) => findingsByFile.has(path)),
  };
}
