import type { CoverageGap } from '../../../contracts/coverage.ts';
import { createGap } from '../../../contracts/gap-codes.ts';
import { getGrammar, getUnsupportedLanguage, isTestFile } from '../../../policy/source-files.ts';
import { createInterpreter } from '../interpreter/interpreter.ts';
import { createModuleResolver, type ModuleResolver } from '../program/modules.ts';
import { parseUnit, type SourceProgram, type SourceUnit } from '../program/program.ts';
import { findEntryPoints } from '../routes/index.ts';
import { loadParser, ParseError } from '../syntax/parser.ts';
import { collectFlows } from './findings.ts';

/** An average line length above 300 characters indicates bundler output. */
const isGenerated = (text: string) => text.length > 5000 && text.length / text.split('\n').length > 300;

const createCoverageGap = (item: string, reason: string): CoverageGap => createGap(item, 'source-not-analysed', reason);

async function parseApiDocuments(files: ReadonlyMap<string, string>) {
  const candidates = [...files].filter(([path, text]) => /\.(ya?ml|json)$/.test(path) && text.includes('operationId'));
  if (candidates.length === 0) return [];
  const { parseOpenApiOperations } = await import('../program/operations.ts');
  return candidates.map(([path, text]) => parseOpenApiOperations(path, text));
}

/** Parses every source file in a supported language. Unsupported and unparsable files become coverage gaps. */
export async function parseProgram(files: ReadonlyMap<string, string>) {
  const sourceFiles = [...files].filter(([path]) => getGrammar(path) && !isTestFile(path) && !path.endsWith('.d.ts'));
  const parse = await loadParser(['typescript', ...sourceFiles.flatMap(([path]) => getGrammar(path) ?? [])]);
  const units = new Map<string, SourceUnit>();
  const parseErrors = new Map<string, string>();
  for (const [path, text] of sourceFiles) {
    try {
      if (isGenerated(text)) throw new ParseError('It looks generated or minified');
      const unit = parseUnit(parse, path, text);
      units.set(path, unit);
      if (!unit.isValid)
        parseErrors.set(path, 'It has syntax that could not be parsed, so it was analysed only in part');
    } catch (error) {
      if (!(error instanceof ParseError)) throw error;
      parseErrors.set(path, `${error.message}, so it was not analysed`);
    }
  }
  const unsupported = [...Map.groupBy(files.keys(), getUnsupportedLanguage)].flatMap(([language, paths]) =>
    language
      ? createCoverageGap(
          `${language} source (${paths.length === 1 ? paths[0] : `${paths.length} files`})`,
          'The language is not supported',
        )
      : [],
  );
  const routeOnlyLanguages = (['go', 'java'] as const).filter((language) =>
    sourceFiles.some(([path]) => getGrammar(path) === language),
  );
  const gaps = [
    ...unsupported,
    ...routeOnlyLanguages.map((language) =>
      createCoverageGap(
        `Data flow in ${language === 'go' ? 'Go' : 'Java'} source`,
        'Only routes are read from this language',
      ),
    ),
    ...[...parseErrors].map(([path, reason]) => createCoverageGap(path, reason)),
  ];
  const program: SourceProgram = { files, units, documents: await parseApiDocuments(files), parse };
  return { program, resolver: createModuleResolver(program), gaps, unparsedFiles: [...parseErrors.keys()] };
}

/** Runs the abstract interpreter on `program`, and returns its entry points and taint flows. */
export function analyseProgram(program: SourceProgram, resolver: ModuleResolver) {
  const interpreter = createInterpreter(program, resolver);
  const entryPoints = findEntryPoints(interpreter);
  const { incompleteFiles, includes } = interpreter.state;
  return { entryPoints, flows: collectFlows(entryPoints), incompleteFiles, includes };
}
