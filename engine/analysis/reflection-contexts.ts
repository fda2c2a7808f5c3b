import { Parser } from 'htmlparser2';

/**
 * The HTML context in which a marker was reflected. `before` and `after` are the rest of the same text node or value.
 */
export type ReflectionContext = { before: string; after: string } & (
  | { in: 'text'; tag: string }
  | { in: 'comment' }
  | { in: 'script' }
  | { in: 'tag' }
  | { in: 'attribute'; tag: string; name: string; quote: string; attributes: Record<string, string> }
);

const MAX_CONTEXTS = 8;
/** Elements whose content a browser reads as text until their own end tag. */
export const RAW_TEXT_ELEMENTS = new Set([
  'title',
  'textarea',
  'style',
  'xmp',
  'noscript',
  'iframe',
  'noembed',
  'noframes',
]);

export function findReflectionContexts(html: string, marker: string): ReflectionContext[] {
  const contexts: ReflectionContext[] = [];
  if (!html.toLowerCase().includes(marker)) return contexts;
  const openTags: string[] = [];
  let attributes: Record<string, string> = {};
  let text = '';
  /** The depth of the outermost raw-text element that is open. */
  let rawTextDepth = -1;

  function recordMatches(content: string, location: object) {
    const lowerCaseContent = content.toLowerCase();
    for (
      let index = lowerCaseContent.indexOf(marker);
      index >= 0;
      index = lowerCaseContent.indexOf(marker, index + 1)
    ) {
      if (contexts.length >= MAX_CONTEXTS) return;
      contexts.push({
        ...location,
        before: content.slice(0, index),
        after: content.slice(index + marker.length),
      } as ReflectionContext);
    }
  }
  const resolveLocation = (defaultLocation: object) =>
    rawTextDepth < 0 ? defaultLocation : { in: 'text', tag: openTags[rawTextDepth] };
  function flushText() {
    recordMatches(
      text,
      resolveLocation(openTags.at(-1) === 'script' ? { in: 'script' } : { in: 'text', tag: openTags.at(-1) ?? '' }),
    );
    text = '';
  }

  new Parser({
    onopentagname(name) {
      flushText();
      recordMatches(name, resolveLocation({ in: 'tag' }));
      if (rawTextDepth < 0 && RAW_TEXT_ELEMENTS.has(name)) rawTextDepth = openTags.length;
      openTags.push(name);
      attributes = {};
    },
    onattribute(name, value, quote) {
      // The element's own attributes are not part of its raw text.
      const resolveAttributeLocation =
        rawTextDepth === openTags.length - 1 ? (location: object) => location : resolveLocation;
      recordMatches(name, resolveAttributeLocation({ in: 'tag' }));
      // A browser keeps the first of two attributes of one name.
      const effectiveName = name in attributes ? 'ignored' : name;
      attributes[name] ??= value;
      recordMatches(
        value,
        resolveAttributeLocation({
          in: 'attribute',
          tag: openTags.at(-1),
          name: effectiveName,
          quote: quote ?? '',
          attributes,
        }),
      );
    },
    ontext(chunk) {
      text += chunk;
    },
    oncomment(comment) {
      flushText();
      recordMatches(comment, resolveLocation({ in: 'comment' }));
    },
    onclosetag() {
      flushText();
      openTags.pop();
      if (openTags.length <= rawTextDepth) rawTextDepth = -1;
    },
  }).end(html);
  flushText();
  return contexts;
}

/** Returns the delimiter that is unclosed at the end of `script`: a quote, `//`, `/*`, or ''. */
export function findOpenDelimiter(script: string): string {
  let openDelimiter = '';
  for (let index = 0; index < script.length; index++) {
    const [character, pair] = [script.charAt(index), script.slice(index, index + 2)];
    if (openDelimiter === '') {
      if (pair === '//' || pair === '/*') [openDelimiter, index] = [pair, index + 1];
      else if (`"'\``.includes(character)) openDelimiter = character;
    } else if (openDelimiter === '/*') {
      if (pair === '*/') [openDelimiter, index] = ['', index + 1];
    } else if (character === '\\' && openDelimiter !== '//') index++;
    // A quoted string cannot span lines, so a misparsed quote (in a regular expression, for example) ends here.
    else if (character === openDelimiter || (/[\r\n]/.test(character) && openDelimiter !== '`')) openDelimiter = '';
  }
  return openDelimiter;
}
