// Checks the generator's labels by running the steps and guards of each case in the language's own interpreter. The
// sources and sinks are not run, so a payload is only ever compared as text.
import { execFileSync } from 'node:child_process';
import type { TaintRuleId } from '../../engine/source/interpreter/rules.ts';
import type { GeneratedCase } from './generator.ts';
import type { LanguageTemplates } from './language.ts';

/** Each ends in `zz`, which the guards that test only a part of the value accept. */
const PAYLOADS: Partial<Record<TaintRuleId, string>> = {
  'sql-injection': "a' OR 1=1 --zz",
  'xpath-injection': "a' or 'zz'='zz",
  'ldap-injection': '*)(uid=zz',
  'path-traversal': '../zz',
  'command-injection': 'a; echo zz',
  'reflected-xss': '<b>zz',
  'open-redirect': 'https://other.example/zz',
  'server-side-request-forgery': 'https://other.example/zz',
};
const getPayload = (rule: TaintRuleId) => PAYLOADS[rule] ?? '<{a(1):zz';

/** Returns the cases in which the payload's arrival at the sink differs from the label. */
export function findMislabelledCases(
  { command: [program, ...args], renderOracle }: LanguageTemplates,
  cases: GeneratedCase[],
) {
  const input = renderOracle(cases.map(({ transfer, rule }) => ({ ...transfer, payload: getPayload(rule) })));
  const results = execFileSync(program, args, { input, encoding: 'utf8' }).split('\n');
  return cases.filter(
    ({ transfer, rule }, index) => (JSON.parse(results[index] ?? '') === getPayload(rule)) !== transfer.passesAttack,
  );
}
