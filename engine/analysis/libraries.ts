import { LibraryVersion } from '../../contracts/engine.ts';

/**
 * The npm packages that are recognised by their name in a file name or licence comment. Any other name may be the
 * application's own, and collide with an unrelated package.
 */
const WELL_KNOWN_PACKAGES = `angular axios backbone bootstrap chart.js ckeditor4 crypto-js d3 dompurify handlebars
  highlight.js htmx.org jquery jquery-migrate jquery-ui jquery-validation jszip knockout lodash markdown-it marked
  mathjax moment mustache prismjs react react-dom select2 showdown sweetalert2 tinymce underscore vue`.split(/\s+/);

/** Reduces "jQuery UI", "jquery-ui" and "AngularJS" to the keys of their packages. */
const toNameKey = (name: string) => name.toLowerCase().replace(/[^a-z\d]|(?:js|org)$/g, '');
const PACKAGES_BY_KEY = new Map(WELL_KNOWN_PACKAGES.map((name) => [toNameKey(name), name]));

const VERSION = '(?<version>\\d+\\.\\d+\\.\\d+(?:-(?:alpha|beta|rc)[.\\d]{0,4}\\b)?)';
/** A CDN's URL that names any npm package exactly. */
const NPM_URL = new RegExp(
  `^https?://(?:unpkg\\.com|esm\\.sh|cdn\\.jsdelivr\\.net/npm)/(?<name>(?:@[\\w.-]+/)?[\\w.-]+)@${VERSION}`,
);
const VERSIONED_URL = new RegExp(`/(?<name>[a-z][\\w.-]{0,30}?)[-./@]v?${VERSION}(?=[./])`, 'gi');
const COMMENT_START = /\/\*[!*\s]|\/\/[! ]/g;
/** A name that starts one of a comment's lines, and the version that follows it. */
const BANNER = new RegExp(
  `(?:^|\\n)[\\s/*!]{0,20}(?:@(?:license|preserve) )?(?<name>[a-z][\\w.-]{0,20}(?: (?:UI|Migrate|Validation))?)(?: JavaScript library| Plugin)?(?:[\\s/*!-]{1,8}version ?:)?[ -]{1,3}v?${VERSION}`,
  'gi',
);
const BANNER_LENGTH = 160;

function toLibrary(name: string | undefined, version: string | undefined): LibraryVersion[] {
  const { data } = LibraryVersion.safeParse({ name, version });
  return data ? [data] : [];
}
const toWellKnownLibrary = ({ groups }: RegExpMatchArray) =>
  toLibrary(PACKAGES_BY_KEY.get(toNameKey(groups?.name ?? '')), groups?.version);

export const formatLibrary = ({ name, version }: LibraryVersion) => `${name} ${version}`;
const removeDuplicates = (libraries: LibraryVersion[]) => [
  ...new Map(libraries.map((library) => [formatLibrary(library), library])).values(),
];

/** Returns the library whose version a script's URL names. */
export function findLibrariesInUrl(url: string): LibraryVersion[] {
  const { name, version } = NPM_URL.exec(url)?.groups ?? {};
  if (name) return toLibrary(name, version);
  return removeDuplicates([...url.replace(/[?#].*/s, '').matchAll(VERSIONED_URL)].flatMap(toWellKnownLibrary));
}

/** Returns the libraries whose versions the licence comments of a script name. A bundle may have several. */
export function findLibrariesInScript(code: string): LibraryVersion[] {
  const libraries = code.matchAll(COMMENT_START).flatMap(({ index }) => {
    // An ordinary comment may mention a library that it works around, so only the file's first one counts.
    const comment = code.slice(index, index + BANNER_LENGTH).replace(/\*\/.*/s, '');
    const isBanner = index < 10 || /^\/[*/]!|@license|@preserve/.test(comment);
    return isBanner ? [...comment.matchAll(BANNER)].flatMap(toWellKnownLibrary).slice(0, 1) : [];
  });
  return removeDuplicates([...libraries]);
}
