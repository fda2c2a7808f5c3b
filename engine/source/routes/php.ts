import { UNKNOWN } from '../interpreter/values.ts';
import { getBaseName, getDirectoryName, type SourceUnit } from '../program/program.ts';
import type { FrameworkAdapter } from './table.ts';

const WEB_ROOT = /(^|\/)(public|public_html|web|www|htdocs|webroot|httpdocs)$/;

const getPathDepth = (path: string) => path.split('/').length;

/** Whether a file has any statement besides declarations. */
const hasExecutableCode = ({ body }: SourceUnit) =>
  body
    .flatMap((statement) => (statement.kind === 'block' ? statement.body : statement))
    .some((statement) => statement.kind !== 'assign' && statement.kind !== 'exit');

/** Plain PHP, where each file under the web root is a route. Those that turn out to be included are dropped later. */
export const createPhpAdapter: FrameworkAdapter = ({ state, evaluateIncludedFile }, table) => ({
  finishRoutes() {
    const scripts = [...state.program.units.values()]
      .filter((unit) => unit.path.endsWith('.php') && hasExecutableCode(unit))
      .sort((a, b) => getPathDepth(a.path) - getPathDepth(b.path));
    const indexDirectories = scripts
      .filter(({ path }) => getBaseName(path) === 'index.php')
      .map(({ path }) => getDirectoryName(path));
    const [topDirectory = ''] = scripts.map(({ path }) => getDirectoryName(path));
    const root = indexDirectories.includes('')
      ? ''
      : (indexDirectories.find((directory) => WEB_ROOT.test(directory)) ??
        (scripts.every(({ path }) => path.startsWith(topDirectory)) ? topDirectory : ''));
    const router = table.createRouter('PHP');
    for (const unit of scripts.filter(({ path }) => !root || path.startsWith(`${root}/`))) {
      const path = unit.path.slice(root.length).replace(/(^|\/)index\.php$/, '/');
      const evaluateScript = () =>
        evaluateIncludedFile(unit, { unit, scope: state.context.globals, symbol: '', hasExited: false });
      table.declarations.push({
        router,
        methods: [],
        path,
        handlers: [UNKNOWN],
        unit,
        node: { start: 0, end: unit.text.length },
        invokeHandler: evaluateScript,
      });
    }
  },
});
