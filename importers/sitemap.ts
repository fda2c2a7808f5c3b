import { Parser } from 'htmlparser2';
import { toSingleLine } from './coercion.ts';
import { checkPathLength, type EndpointCollector } from './collector.ts';
import { SchemaError, UnusableItemError } from './errors.ts';
import { parameterizePath, selectMainHost } from './urls.ts';

const MAX_DEPTH = 50;

/** A text sitemap has one URL on each line. */
export function importUrlList(lines: string[], collector: EndpointCollector): void {
  const entries = lines
    .map((line) => line.trim())
    .filter((line) => line && !line.startsWith('#'))
    .map((line) => ({ line, url: URL.parse(line, line.startsWith('/') ? collector.origin : undefined) }));
  const host = selectMainHost(
    entries.flatMap(({ url }) => url?.host || []),
    collector.origin,
  );
  for (const { line, url } of entries) {
    collector.processItem(line, () => {
      if (!url || !/^https?:$/.test(url.protocol)) throw new UnusableItemError('it is not an http or https URL');
      if (url.host !== host) return collector.skip(url.origin, `its entries are for another host than ${host}`);
      checkPathLength(url.pathname);
      collector.add({ method: 'GET', type: 'web-endpoint', ...parameterizePath(url.pathname, url.searchParams) });
    });
  }
}

/** The parser reads no DTD, so it expands no entity but XML's own five. */
export function importSitemap(xml: string, collector: EndpointCollector): void {
  const pages: string[] = [];
  const openTags: string[] = [];
  let text = '';
  let isComplete = false;
  const parser = new Parser(
    {
      onopentagname(tag) {
        const name = tag.slice(tag.indexOf(':') + 1).toLowerCase();
        if (openTags.length === 0 && name !== 'urlset' && name !== 'sitemapindex') {
          throw new SchemaError(
            `The text starts with <${toSingleLine(tag, 40)}>, so it is a page or other XML, not a sitemap.`,
          );
        }
        if (openTags.push(name) > MAX_DEPTH)
          throw new SchemaError(`The sitemap is nested more than ${MAX_DEPTH} deep.`);
        text = '';
      },
      ontext(chunk) {
        text += chunk;
      },
      onclosetag(_tag, implied) {
        const name = openTags.pop();
        isComplete = openTags.length === 0 && !implied;
        if (name !== 'loc' || implied) return;
        if (openTags.at(-1) === 'url') pages.push(text);
        if (openTags.at(-1) === 'sitemap') collector.skip(text, 'it is another sitemap; import that file too');
      },
    },
    { xmlMode: true },
  );
  parser.end(xml);
  if (!isComplete && pages.length === 0) throw new SchemaError('The XML is not a whole sitemap, and lists no page.');
  if (!isComplete) collector.skip('The end of the sitemap', 'the file is cut off');
  importUrlList(pages, collector);
}
