import type { TaintRuleId } from '../../engine/source/interpreter/rules.ts';

/**
 * The code templates of one language. In a template, `IN` is the variable that holds the value, `OUT` the one that
 * receives it, `TMP` a prefix for other names, and `REJECT` a statement that ends the request.
 */
export interface LanguageTemplates {
  extension: string;
  variablePrefix: string;
  rejectStatement: string;
  /** `isLinkControlled` is false for an input that a link cannot set in the victim's request. */
  sources: Record<string, { code: string; isLinkControlled?: false }>;
  /** Steps after which `OUT` holds the input. */
  propagatingSteps: Record<string, string>;
  /** Steps after which `OUT` holds a constant. */
  droppingSteps: Record<string, string>;
  /** Guards that leave the result in `OUT`. `stops` lists the rules that each one stops, or is `all`. */
  guards: Record<string, { code: string; stops: 'all' | TaintRuleId[] }>;
  sinks: { rule: TaintRuleId; unsafe: string[]; safe: string[] }[];
  /** Returns a file with a route `/name` that runs `body`. */
  renderRoute(name: string, body: string): string;
  /** The command that runs a program from its standard input. */
  command: [string, ...string[]];
  /** Returns a program that runs each body, with `payload` in `v0`, and prints a line with the JSON of its result. */
  renderOracle(bodies: { body: string; result: string; payload: string }[]): string;
}

export const indent = (code: string) => code.replace(/^/gm, '    ');
