// Selects the files of a repository for source analysis. Both the worker and the engine use these rules.

export const PARSER_RUNTIME = 'web-tree-sitter/web-tree-sitter.wasm';

export const GRAMMARS = {
  typescript: 'tree-sitter-typescript/tree-sitter-typescript.wasm',
  tsx: 'tree-sitter-typescript/tree-sitter-tsx.wasm',
  python: 'tree-sitter-python/tree-sitter-python.wasm',
  php: 'tree-sitter-php/tree-sitter-php.wasm',
  go: 'tree-sitter-go/tree-sitter-go.wasm',
  java: 'tree-sitter-java/tree-sitter-java.wasm',
} as const;
export type Grammar = keyof typeof GRAMMARS;

const indexByExtension = <Value>(table: [Value, string][]) =>
  new Map(
    table.flatMap(([value, extensions]) => extensions.split(' ').map((extension) => [extension, value] as const)),
  );

const GRAMMAR_BY_EXTENSION = indexByExtension<Grammar>([
  ['typescript', 'ts mts cts'],
  ['tsx', 'tsx js jsx mjs cjs'],
  ['python', 'py'],
  ['php', 'php phtml inc'],
  ['go', 'go'],
  ['java', 'java'],
]);

const UNSUPPORTED_LANGUAGES = indexByExtension([
  ['Ruby', 'rb erb'],
  ['C#', 'cs cshtml aspx'],
  ['Kotlin', 'kt'],
  ['Scala', 'scala'],
  ['Groovy', 'groovy'],
  ['JSP', 'jsp jspx'],
  ['Rust', 'rs'],
  ['C and C++', 'c cc cpp'],
  ['Elixir', 'ex exs'],
  ['Clojure', 'clj'],
  ['Perl', 'pl pm cgi'],
  ['Swift', 'swift'],
  ['Dart', 'dart'],
  ['Lua', 'lua'],
  ['Vue', 'vue'],
  ['Svelte', 'svelte'],
]);

const getExtension = (path: string) => /\.([^./]+)$/.exec(path)?.[1]?.toLowerCase() ?? '';

export const getGrammar = (path: string) => GRAMMAR_BY_EXTENSION.get(getExtension(path));
export const getUnsupportedLanguage = (path: string) => UNSUPPORTED_LANGUAGES.get(getExtension(path));

const THIRD_PARTY = /(^|\/)(node_modules|bower_components|vendor|site-packages|\.?venv|\.git|\.next|\.yarn)\//;
const NOT_TEXT =
  /\.(png|jpe?g|gif|webp|avif|ico|svg|bmp|pdf|woff2?|ttf|otf|eot|mp[34]|webm|wav|mov|zip|gz|tgz|bz2|xz|7z|jar|war|class|pyc|so|dll|exe|wasm|bin|db|sqlite3?|map|mo|min\.js|css)$/i;

/** False for installed libraries, media and build products. */
export const isAnalyzableFile = (path: string) => !THIRD_PARTY.test(path) && !NOT_TEXT.test(path);

/** Tests declare routes and hold credentials that no deployment has. */
export const isTestFile = (path: string) =>
  /^(spec|fixtures)\/|(^|\/)(tests?|__tests__|__mocks__|e2e|cypress|testdata)\/(?!(route|page)\.)|[._-](test|spec)\.\w+$|(^|\/)(test_[^/]*|tests|conftest)\.py$/.test(
    path,
  );

/** Lockfiles, by the OSV ecosystem that they pin. */
const LOCKFILES: [RegExp, string][] = [
  [/^(package-lock\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-lock\.yaml|bun\.lock)$/, 'npm'],
  [/^(requirements[\w.-]*\.txt|poetry\.lock|Pipfile\.lock|pdm\.lock|uv\.lock)$/, 'PyPI'],
  [/^go\.mod$/, 'Go'],
  [/^(pom\.xml|gradle\.lockfile)$/, 'Maven'],
  [/^composer\.lock$/, 'Packagist'],
  [/^Gemfile\.lock$/, 'RubyGems'],
  [/^Cargo\.lock$/, 'crates.io'],
  [/^packages\.lock\.json$/, 'NuGet'],
];
export const ECOSYSTEMS = LOCKFILES.map(([, ecosystem]) => ecosystem);

export const getLockfileEcosystem = (path: string) =>
  LOCKFILES.find(([name]) => name.test(path.slice(path.lastIndexOf('/') + 1)))?.[1];

export const SOURCE_LIMITS = { fileBytes: 2 * 1024 ** 2, lockfileBytes: 20 * 1024 ** 2, totalBytes: 150 * 1024 ** 2 };
