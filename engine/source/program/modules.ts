import { posix } from 'node:path';
import type { IrNode } from '../syntax/ir.ts';
import { ParseError } from '../syntax/parser.ts';
import {
  getBaseName,
  getDirectoryName,
  listAncestorDirectories,
  parseUnit,
  type SourceProgram,
  type SourceUnit,
} from './program.ts';

const SCRIPT_SUFFIXES = [
  '',
  '.ts',
  '.js',
  '.tsx',
  '.jsx',
  '.mjs',
  '.cjs',
  '.mts',
  '.json',
  '/index.ts',
  '/index.js',
  '/index.tsx',
];

export const joinRepositoryPath = (...parts: string[]) =>
  posix
    .join('/', ...parts)
    .slice(1)
    .replace(/\/$/, '');

/**
 * Resolves import specifiers to files. A Go package, or a Python package without `__init__.py`, resolves to its
 * directory with a trailing slash.
 */
export function createModuleResolver({ files, units, parse }: SourceProgram) {
  const findFilesNamed = (name: string) => [...files.keys()].filter((path) => getBaseName(path) === name);
  const unitsByDirectory = Map.groupBy(units.values(), ({ path }) => getDirectoryName(path));
  const unitsByFileName = Map.groupBy(units.values(), ({ path }) => getBaseName(path));

  /** Parses a JSON config file as a script, since tsconfig.json may have comments. Returns a getter for nested keys. */
  function parseConfigFile(path: string): (...keys: string[]) => IrNode | undefined {
    let root: IrNode | undefined;
    try {
      root = parseUnit(parse, 'settings.ts', `(${files.get(path)}\n)`).body[0];
    } catch (error) {
      if (!(error instanceof ParseError)) throw error;
    }
    const getProperty = (node: IrNode | undefined, key: string) =>
      node?.kind === 'record' ? node.entries.find(([name]) => name === key)?.[1] : undefined;
    return (...keys) => keys.reduce(getProperty, root);
  }
  const getStringValue = (node?: IrNode) => (node?.kind === 'text' ? node.value : '');

  /**
   * Import aliases from tsconfig `paths`, package `imports` and workspace packages: a specifier `prefix` and its
   * `target` path.
   */
  const aliases = [...files.keys()].flatMap((path) => {
    if (!/^([tj]sconfig[\w.]*|package)\.json$/.test(getBaseName(path))) return [];
    const [getSetting, directory] = [parseConfigFile(path), getDirectoryName(path)];
    const pathMappings = getSetting('compilerOptions', 'paths') ?? getSetting('imports');
    const base = joinRepositoryPath(directory, getStringValue(getSetting('compilerOptions', 'baseUrl')));
    const configAliases = (pathMappings?.kind === 'record' ? pathMappings.entries : []).map(([key, value]) => ({
      within: directory,
      prefix: key?.replace(/\*.*/, '') ?? '',
      target: `${base}/${getStringValue(value.kind === 'list' ? value.items[0] : value).replace(/\*.*/, '')}`,
    }));
    if (getSetting('compilerOptions', 'baseUrl'))
      configAliases.push({ within: directory, prefix: '', target: `${base}/` });
    const name = getStringValue(getSetting('name'));
    return name && directory
      ? [...configAliases, ...[directory, `${directory}/src`].map((target) => ({ within: '', prefix: name, target }))]
      : configAliases;
  });

  function findScriptFile(base: string): string | undefined {
    const stems = [base, base.replace(/\.[cm]?jsx?$/, '')];
    for (const stem of stems)
      for (const suffix of SCRIPT_SUFFIXES)
        if (files.has(joinRepositoryPath(stem + suffix))) return joinRepositoryPath(stem + suffix);
    return undefined;
  }

  function resolveScriptImport(from: string, specifier: string): string | undefined {
    if (/^[./]/.test(specifier))
      return findScriptFile(joinRepositoryPath(specifier.startsWith('/') ? '' : getDirectoryName(from), specifier));
    for (const { within, prefix, target } of aliases) {
      const resolved =
        specifier.startsWith(prefix) &&
        from.startsWith(within) &&
        findScriptFile(joinRepositoryPath(target + specifier.slice(prefix.length)));
      if (resolved) return resolved;
    }
    return undefined;
  }

  const pythonDirectories = new Set(
    [...units.values()].flatMap((unit) => (unit.language === 'python' ? [...listAncestorDirectories(unit.path)] : [])),
  );
  const findPythonFile = (base: string) =>
    [joinRepositoryPath(base, '__init__.py'), `${base}.py`].find((path) => units.has(path));
  const findPythonModule = (base: string) =>
    findPythonFile(base) ?? (pythonDirectories.has(base) ? `${base}/` : undefined);

  function resolvePythonImport(from: string, specifier: string): string | undefined {
    const dotCount = specifier.length - specifier.replace(/^\.+/, '').length;
    const relative = specifier.slice(dotCount).replaceAll('.', '/');
    if (dotCount)
      return findPythonModule(joinRepositoryPath(getDirectoryName(from), '../'.repeat(dotCount - 1), relative));
    // A package's own directory is not on `sys.path`, so its `flask.py` does not shadow the library. It is tried last.
    const isPackage = (directory: string) =>
      directory !== '' && units.has(joinRepositoryPath(directory, '__init__.py'));
    const roots = [...listAncestorDirectories(from)]
      .filter((directory) => !isPackage(directory))
      .flatMap((directory) => [directory, joinRepositoryPath(directory, 'src')]);
    const bases = roots.map((root) => joinRepositoryPath(root, relative));
    const packageCandidates = specifier.includes('.')
      ? [...listAncestorDirectories(from)].map((root) => joinRepositoryPath(root, relative))
      : [];
    return (
      [...bases, ...packageCandidates].map(findPythonFile).find((path) => path && path !== from) ??
      bases.map(findPythonModule).find((path) => path?.endsWith('/'))
    );
  }

  const goModules = findFilesNamed('go.mod').map((path) => ({
    directory: getDirectoryName(path),
    name: /^module\s+(\S+)/m.exec(files.get(path) ?? '')?.[1],
  }));

  function resolveGoImport(specifier: string): string | undefined {
    const directories = goModules.flatMap(({ name, directory }) =>
      name && `${specifier}/`.startsWith(`${name}/`) ? joinRepositoryPath(directory, specifier.slice(name.length)) : [],
    );
    const packageDirectory = directories.find((directory) => unitsByDirectory.has(directory));
    return packageDirectory === undefined ? undefined : `${packageDirectory}/`;
  }

  /**
   * If several classes share a file name, prefers the one that the unit imports, then the one in the same directory.
   */
  function resolveClassFile({ path, text }: SourceUnit, file: string): string | undefined {
    const candidates = unitsByFileName.get(file)?.map((unit) => unit.path) ?? [];
    if (candidates.length < 2) return candidates[0];
    const isImported = (candidate: string) =>
      text.includes(
        `${candidate
          .replace(/\.\w+$/, '')
          .split('/')
          .slice(-3)
          .join(file.endsWith('.php') ? '\\' : '.')};`,
      );
    return (
      candidates.find(isImported) ??
      candidates.find((candidate) => getDirectoryName(candidate) === getDirectoryName(path)) ??
      candidates[0]
    );
  }

  const cache = new Map<string, string | undefined>();

  function resolveUncached(unit: SourceUnit, specifier: string): string | undefined {
    if (unit.language === 'javascript') return resolveScriptImport(unit.path, specifier);
    if (unit.language === 'python') return resolvePythonImport(unit.path, specifier);
    return unit.language === 'go'
      ? resolveGoImport(specifier)
      : resolveClassFile(unit, `${specifier}.${unit.language}`);
  }

  function resolveImport(unit: SourceUnit, specifier: string): string | undefined {
    const key = `${unit.path}\0${specifier}`;
    if (!cache.has(key)) cache.set(key, resolveUncached(unit, specifier));
    return cache.get(key);
  }

  const getGoPackageUnits = (module: string) =>
    unitsByDirectory.get(module.slice(0, -1))?.filter(({ language }) => language === 'go') ?? [];

  const phpUnitsByAncestor = new Map<string, SourceUnit[]>();
  /** Lists the PHP units in `directory` and its subdirectories, shallowest first. */
  function listPhpUnits(directory: string): SourceUnit[] {
    if (phpUnitsByAncestor.size === 0) {
      const getDepth = ({ path }: SourceUnit) => path.split('/').length;
      const phpUnits = [...units.values()]
        .filter(({ language }) => language === 'php')
        .sort((a, b) => getDepth(a) - getDepth(b));
      for (const unit of phpUnits)
        for (const directory of listAncestorDirectories(unit.path))
          phpUnitsByAncestor.get(directory)?.push(unit) ?? phpUnitsByAncestor.set(directory, [unit]);
    }
    return phpUnitsByAncestor.get(directory) ?? [];
  }

  /** Maps each file to the files that it imports. A Go file depends on its whole package. */
  function buildImportGraph(): Map<string, Set<string>> {
    const graph = new Map<string, Set<string>>();
    for (const unit of units.values()) {
      const importedFiles = new Set(unit.imports.flatMap((specifier) => resolveImport(unit, specifier) ?? []));
      const packagePath = `${getDirectoryName(unit.path)}/`;
      if (unit.language === 'go' && !graph.has(packagePath))
        graph.set(packagePath, new Set(getGoPackageUnits(packagePath).map(({ path }) => path)));
      graph.set(unit.path, unit.language === 'go' ? importedFiles.add(packagePath) : importedFiles);
    }
    return graph;
  }

  return { resolveImport, buildImportGraph, getGoPackageUnits, findPythonModule, unitsByDirectory, listPhpUnits };
}
export type ModuleResolver = ReturnType<typeof createModuleResolver>;
