import { getGrammar } from '../../../policy/source-files.ts';
import type { ModuleResolver } from '../program/modules.ts';
import { getBaseName, type SourceProgram } from '../program/program.ts';
import type { EntryPoint } from '../routes/index.ts';
import { traceBrowserScripts } from './browser.ts';
import { collectFlows, type TaintFlow } from './findings.ts';

/** Matches a quoted path, except in a link or a form action, which navigates to a page and does not load it. */
const QUOTED_PATH = /(?<!(?:href|action)=\\?)["'`]([\w./-]{1,200})(?=[\\"'`?])/g;

const removeExtension = (path: string) => path.replace(/\.[^/]*$/, '');

/**
 * Returns a function that finds the templates and scripts that a text references in quotes, directly or through other
 * templates.
 */
function createReferenceFinder({ files }: SourceProgram, scripts: Set<string>) {
  const candidates = [...files].flatMap(([path, text]) =>
    (getGrammar(path) ? scripts.has(path) && path.endsWith('.js') : /<\w/.test(text)) ? path : [],
  );
  const byStem = Map.groupBy(candidates, (path) => removeExtension(getBaseName(path)));

  const findReferencesInText = (text: string) =>
    [...text.matchAll(QUOTED_PATH)].flatMap(([, quoted = '']) => {
      const name = quoted.replace(/^[./]+/, '');
      const sameStem = byStem.get(removeExtension(getBaseName(name))) ?? [];
      const exact = sameStem.filter((path) => `/${path}`.endsWith(`/${name}`));
      // A script's URL may differ from its file path, and a template is often referenced without its extension.
      if (exact.length || name.endsWith('.js'))
        return exact.length ? exact : sameStem.filter((path) => path.endsWith('.js'));
      return sameStem.filter((path) => !getGrammar(path) && `/${removeExtension(path)}`.endsWith(`/${quoted}`));
    });
  const referencesByFile = new Map<string, string[]>();
  const findReferencesInFile = (path: string) =>
    referencesByFile.getOrInsertComputed(path, () => findReferencesInText(files.get(path) ?? ''));

  return (text: string, wholeFiles: string[]) => {
    const references = new Set([...findReferencesInText(text), ...wholeFiles.flatMap(findReferencesInFile)]);
    for (const path of references)
      if (!getGrammar(path)) for (const next of findReferencesInFile(path)) references.add(next);
    return references;
  };
}

/** Returns the flows in client-side scripts, each with the routes whose response can contain or load the script. */
export function findClientSideFlows(
  program: SourceProgram,
  resolver: ModuleResolver,
  entryPoints: EntryPoint[],
): TaintFlow[] {
  const scripts = new Map(traceBrowserScripts(program, resolver).map((script) => [script.unit.path, script]));
  if (scripts.size === 0) return [];
  const findReferences = createReferenceFinder(program, new Set(scripts.keys()));

  const routed = entryPoints.flatMap((entryPoint) => {
    const { unit, node, framework, trace } = entryPoint;
    // Other handlers may be in the same file, so only this handler's own span counts.
    const references = findReferences(
      unit.text.slice(node.start, node.end),
      framework === 'PHP' ? [...trace.files] : [],
    );
    return [...new Set([...references, ...trace.files])].flatMap((path) => {
      const script = scripts.get(path)?.trace;
      const flows = script?.flows.filter(
        ({ sink }) => path !== unit.path || (sink.node.start >= node.start && sink.node.end <= node.end),
      );
      return script && flows?.length ? { ...entryPoint, trace: { ...script, flows } } : [];
    });
  });
  const unrouted = [...scripts.values()].map(({ unit, trace }): EntryPoint => {
    return { methods: [], path: '', framework: '', unit, node: { start: 0, end: 0 }, wiring: [], trace };
  });
  return collectFlows([...routed, ...unrouted]);
}
