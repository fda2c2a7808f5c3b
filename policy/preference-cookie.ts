import { stringifyValue } from '../http/codecs/codec.ts';
import { listNestedValues } from '../http/nested-values.ts';
import { isSecretValue, MASKED_NAME, POSSIBLE_SESSION_COOKIE_NAME } from './secret-names.ts';

/** A lower-case, capitalised or short upper-case word, or a small number. Random text is rarely made of these alone. */
const PLAIN_WORD = /^(?:(?:\p{Lu}?\p{Ll}{2,14}){1,3}|\p{L}{1,4}|\d{1,4})$/u;
const IDENTITY_NAME = /user|uid|account|member|identity|role|admin|sig|hash|mac\b/i;

const isPlainText = (text: string) =>
  text.length <= 200 &&
  text.split(/[^\p{L}\d]+/u).every((word) => word === '' || (word.length <= 20 && PLAIN_WORD.test(word))) &&
  !/(^|[^\p{L}])[a-f]{12}/u.test(text);

/** Whether a cookie holds only readable settings, in any encoding, so that it is an input and no secret. */
export function isPreferenceCookie(name: string, value: string): boolean {
  if (POSSIBLE_SESSION_COOKIE_NAME.test(name) || isSecretValue(value)) return false;
  const nestedValues = listNestedValues(value).toArray();
  return [{ name, value: nestedValues.length > 0 ? '' : value }, ...nestedValues].every(
    (field) =>
      !MASKED_NAME.test(field.name) && !IDENTITY_NAME.test(field.name) && isPlainText(stringifyValue(field.value)),
  );
}
