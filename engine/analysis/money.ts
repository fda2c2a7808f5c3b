import type { HttpResponse } from '../client/client.ts';
import { listJsonFields } from './ownership.ts';

const AMOUNT_KEY_PATTERN = /total|balance|amount|price|cost|due|charged|credit|discount|points|wallet/i;
const LABELED_AMOUNT_PATTERN =
  /\b(total|balance|amount due|credit|discount|points)\b[^\d\n-]{0,12}(-?)[^\d\s]{0,3}(\d[\d,]{0,15}(?:\.\d\d?)?)/gi;

/** Returns the monetary amounts in `response`, keyed by JSON path or by the label that precedes them in a page. */
export function extractAmounts(response: HttpResponse): Map<string, number> {
  const fields = listJsonFields(response);
  if (fields.length > 0) {
    const amounts = fields.filter(
      ([path, value]) => AMOUNT_KEY_PATTERN.test(path.split('.').at(-1) ?? '') && /^-?\d+(?:\.\d+)?$/.test(value),
    );
    // Excludes item counts and ids.
    return new Map(
      amounts.filter(([path]) => !/count|items$|pages|id$/i.test(path)).map(([path, value]) => [path, Number(value)]),
    );
  }
  const text = response.text.slice(0, 200_000).replace(/<[^<>]{0,500}>/g, '');
  return new Map(
    text
      .matchAll(LABELED_AMOUNT_PATTERN)
      .map(([, label = '', sign, digits = '']) => [label.toLowerCase(), Number(sign + digits.replaceAll(',', ''))]),
  );
}
