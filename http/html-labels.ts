import type { HtmlElement } from './html-elements.ts';
import { asksForConfirmation } from './request-attributes.ts';

const MAX_LABEL_LENGTH = 120;

export const normalizeText = (text: string, length = MAX_LABEL_LENGTH) =>
  text
    .slice(0, length * 8)
    .replace(/\s+/g, ' ')
    .trim()
    .slice(0, length);

export function findLinkMethod(attributes: Record<string, string>) {
  const declared = (
    attributes['data-method'] ??
    attributes['data-turbo-method'] ??
    attributes['up-method']
  )?.toUpperCase();
  const method = (['POST', 'PUT', 'PATCH', 'DELETE'] as const).find((name) => name === declared);
  return method && { method };
}

/** The label of a link or another control. One that is a command in any language starts with `Confirm:`. */
export function formatLabel(element: HtmlElement, text: string): string {
  const { tag, attributes } = element;
  const isButton = tag === 'a' || tag === 'button' || (tag === 'input' && /button|submit/.test(attributes.type ?? ''));
  const ownText = isButton || /^(span|i|li|div|td|tr|option)$/.test(tag) ? text || (attributes.value ?? '') : '';
  // An icon has no text, so its id and class serve as the label.
  const label =
    normalizeText(ownText) ||
    normalizeText(attributes['aria-label'] ?? attributes.title ?? '') ||
    (isButton || tag === 'i' ? normalizeText(`${attributes.id ?? ''} ${attributes.class ?? ''}`) : '');
  const isCommand = findLinkMethod(attributes) !== undefined || asksForConfirmation(element);
  return isCommand ? `Confirm: ${label.split(' ').slice(0, 3).join(' ')}` : label;
}
