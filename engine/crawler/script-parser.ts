import { HttpMethod } from '../../contracts/common.ts';
import { getUnusedName } from '../../http/path-template.ts';

const MAX_ROUTES = 500;
const LITERAL =
  /(["'`])((?:https?:\/\/|\.{0,2}\/|\$\{|[\w-]{1,40}[/.](?=\w)|[\w-]{0,40}\?(?=[\w[\]]+=)|(?<=(?:\blocation(?:\.href)? ?= ?|\b(?:fetch|window\.open|location\.\w{6,7})\().)\w)[^"'`\s\\<>]{0,300})\1/g;
/** The next operand of `"/a/" + id` or of `"/a/".concat(id, "/b")`. */
const OPERAND = /\s{0,9}(\+|\)?\.concat\(|,)\s{0,9}(?:(["'`])([^"'`\s]{0,200})\2|([\w$.]{1,60}(?:\([^()]{0,80}\))?))/y;
const CONSTANT = /(?<![\w$])([\w$]{1,40})\s{0,3}[=:]\s{0,3}["'`]((?:https?:\/\/|\/)[\w.:/-]{0,200})["'`]/g;
const PREFIX = /(?:([\w$.]{1,60})\s*\+|""\.concat\(([\w$.]{1,60}),)\s*$/;
const CALL =
  /(?:[.@](get|post|put|patch|delete)(?:<[^()]*>)?|\b(?:fetch|axios|ajax|getJSON|request|api|load))\(\s*$|["'](get|post|put|patch|delete)["']\s*,\s*$|\burl\s*:\s*$/i;
const NAVIGATION =
  /(\blocation(\.href|\.search)?\s*=|\b(location\.(assign|replace)|window\.open|navigate|visit)\(|\b(path|to|href)["']?\s*[:=])\s*$/;
const JQUERY = /(\$|jQuery)\.(post|ajax)\(/;
const PATH = /^(https?:\/\/[\w.-]+(:\d+)?)?[\w{}./~%@:-]*(\?[\w{}=&%.,:/[\]+-]*)?$/;

export interface ScriptRoute {
  method: HttpMethod;
  /** The URL as written in the script, with `{name}` for each computed part. */
  urlTemplate: string;
  /** `call`: passed to a function that sends requests. `page`: a navigation target. `text`: only resembles a route. */
  usage: 'call' | 'page' | 'text';
  /** The keys of the object that is sent as its body. */
  fields: string[];
  /** Whether the body is sent as a form, and not as JSON. */
  isForm: boolean;
  /** Whether it is appended to a base URL that the script computes. */
  hasUnknownBase: boolean;
}

function parseObjectKeys(literal = '') {
  const keys = literal.replace(/\([^()]*\)|\[[^[\]]*\]/g, '').split(',');
  return keys.flatMap((part) => /^\s*["']?([a-z_]\w*)["']?\s*(:|$)/i.exec(part)?.[1] ?? []);
}

/** Extracts the URLs in a script with regular expressions, without running it. `bases` are its API base URLs. */
export function extractScriptRoutes(source: string): { routes: ScriptRoute[]; bases: string[] } {
  const constants = new Map<string, string>();
  const bases = new Set<string>();
  for (const [, name = '', value = ''] of source.matchAll(CONSTANT)) {
    if (!constants.has(name)) constants.set(name, value.replace(/\/$/, ''));
    if (/^(api|base|backend|server)_?(base|root|prefix)?_?(ur[li]|origin|host)?$/i.test(name))
      bases.add(value.replace(/\/$/, ''));
  }
  const getLastIdentifier = (expression: string) => expression.match(/[a-z_$][\w$]*/gi)?.at(-1) ?? '';
  const routes = new Map<string, ScriptRoute>();
  let consumedIndex = 0;

  for (const match of source.matchAll(LITERAL)) {
    if (match.index < consumedIndex) continue;
    let textBefore = source.slice(Math.max(0, match.index - 80), match.index);
    const prefix = PREFIX.exec(textBefore);
    let text = prefix ? `\${${prefix[1] ?? prefix[2]}}${match[2]}` : (match[2] ?? '');
    if (prefix) textBefore = textBefore.slice(0, prefix.index);
    consumedIndex = match.index + match[0].length;
    let inConcat = prefix?.[2] !== undefined;
    for (let count = 0; count < 12; count++) {
      OPERAND.lastIndex = consumedIndex;
      const operand = OPERAND.exec(source);
      if (!operand || (operand[1] === ',' && !inConcat)) break;
      inConcat = operand[1] !== '+';
      text += operand[3] ?? `\${${operand[4]}}`;
      consumedIndex = OPERAND.lastIndex;
    }

    const base = /^\$\{([^}]*)\}/.exec(text);
    const baseValue = base ? constants.get(getLastIdentifier(base[1] ?? '')) : undefined;
    const usedNames: string[] = [];
    const addParameter = (name: string) => {
      usedNames.push(getUnusedName(/^[a-z]\w+$/i.test(name) ? name : 'id', usedNames));
      return `{${usedNames.at(-1)}}`;
    };
    const urlTemplate = ((baseValue ?? '') + text.slice(base?.[0].length ?? 0))
      .replace(/\$\{([^}]*)\}/g, (_, expression) => addParameter(getLastIdentifier(expression)))
      .replace(/(?<=\/):([a-z]\w*)\??/gi, (_, name) => addParameter(name))
      .replace(/#.*/, '');

    const textAfter = source.slice(consumedIndex, consumedIndex + 400).split(/\bfetch\(|;|\.then\(/)[0] ?? '';
    const call = CALL.exec(textBefore);
    const methodOption = /^\)?\s*,[\s\S]*?\b(?:method|type)["']?\s*:\s*["'`](get|post|put|patch|delete)\b/i.exec(
      /^\)?\s*,\s*\{/.test(textAfter) || call ? textAfter : '',
    )?.[1];
    const method = HttpMethod.parse((call?.[1] ?? call?.[2] ?? methodOption ?? 'GET').toUpperCase());
    const usage = call || methodOption ? 'call' : NAVIGATION.test(textBefore) ? 'page' : 'text';
    const looksLikeRoute =
      /^(https?:\/\/[^/]+)?\/[a-z][\w-]+|^api\/|^[\w/-]+\?\w+=|^[\w/-]+\.(php|jsp|aspx?)($|\?)/i.test(urlTemplate);
    if (
      !PATH.test(urlTemplate) ||
      !/[a-z]/i.test(urlTemplate.replace(/\{\w+\}/g, '')) ||
      (usage === 'text' && !looksLikeRoute)
    )
      continue;
    const body =
      /(?:stringify|URLSearchParams)\(\s*\{([^{}]*)\}|\b(?:data|body|json)\s*:\s*\{([^{}]*)\}/.exec(textAfter) ??
      (methodOption ? null : /^\)?\s*,\s*\{([^{}]*)\}/.exec(textAfter));
    const key = `${method} ${urlTemplate}`;
    if (
      routes.size < (usage === 'text' ? MAX_ROUTES : 4 * MAX_ROUTES) &&
      (routes.get(key)?.usage ?? 'text') === 'text'
    ) {
      const isForm = /URLSearchParams/.test(textAfter) || (JQUERY.test(textBefore) && !textAfter.includes('stringify'));
      const fields = method === 'GET' ? [] : parseObjectKeys(body?.[1] ?? body?.[2]);
      routes.set(key, {
        method,
        urlTemplate,
        usage,
        fields,
        isForm,
        hasUnknownBase: base !== null && baseValue === undefined,
      });
    }
  }
  return structuredClone({ routes: [...routes.values()], bases: [...bases] });
}
