import { getSampleText, PLACEHOLDER_SECRET } from '../http/sample-values.ts';
import { mentionsSecret } from '../policy/secret-names.ts';
import { coerceToArray, coerceToRecord, coerceToString } from './coercion.ts';
import { UnusableItemError } from './errors.ts';

const MAX_VALUE_LENGTH = 2000;
const MAX_EXPANSIONS = 5000;
const MAX_PASSES = 4;
export const POSTMAN_VARIABLE = /\{\{([^{}]{1,200})\}\}/g;

export interface PostmanVariables {
  /** Substitutes the variables that the collection defines, and leaves undefined and secret ones as `{{name}}`. */
  expand(text: string): string;
  /** Like `expand`, with a sample value for each remaining variable. */
  fill(text: string): string;
  /** Creates the scope of a Postman folder or request that defines the variables in `list`. */
  createChildScope(list: unknown): PostmanVariables;
}

/** Postman writes `<integer>` for a value of which it knows only the type. */
const TYPE_HINT = /^<(string|integer|long|number|double|boolean|uuid|email|date)>$/;
export const replaceTypeHint = (text: string): string =>
  text.replace(TYPE_HINT, (_, type) => {
    if (type === 'boolean') return 'false';
    return /integer|long|number|double/.test(type) ? '1' : getSampleText('', type);
  });

export function createPostmanVariables(
  lookUp: (name: string) => string | undefined = () => undefined,
): PostmanVariables {
  function expand(text: string): string {
    let expanded = text;
    let expansionCount = 0;
    for (let pass = 0; pass < MAX_PASSES; pass++) {
      expanded = expanded.replace(POSTMAN_VARIABLE, (match, name) => {
        if (++expansionCount > MAX_EXPANSIONS)
          throw new UnusableItemError(`its variables expand more than ${MAX_EXPANSIONS} times`);
        return lookUp(name) || match;
      });
    }
    return expanded;
  }

  return {
    expand,
    fill: (text) =>
      replaceTypeHint(expand(text)).replace(POSTMAN_VARIABLE, (_, name) => {
        if (/^\$(timestamp|randomInt)$/.test(name)) return '1';
        return mentionsSecret(name) ? PLACEHOLDER_SECRET : getSampleText(name.replace('$guid', 'uuid'));
      }),
    createChildScope(list) {
      const scopeValues = new Map<string, string>();
      for (const { key, id, value, type, disabled } of coerceToArray(list).map(coerceToRecord)) {
        const [name, text] = [coerceToString(key ?? id), coerceToString(value)];
        // A URL such as `authUrl` is kept, because it determines the host of the requests that use it.
        const secret = type === 'secret' || (mentionsSecret(name) && !/^https?:\/\//.test(text));
        if (!disabled) scopeValues.set(name, secret || text.length > MAX_VALUE_LENGTH ? '' : text);
      }
      return createPostmanVariables((name) => scopeValues.get(name) ?? lookUp(name));
    },
  };
}
