import { isWithinSourcePaths } from '../../../contracts/repository.ts';

/** Files whose change alone triggers no live test. A file type that might affect behaviour is not listed. */
const EXCLUDED_FILE_PATTERNS = [
  // Manifests and lockfiles.
  /(^|\/)(package\.json|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|bun\.lockb|go\.sum|go\.mod)$/,
  /(^|\/)(composer\.json|Gemfile|Pipfile|requirements[\w.-]*\.txt|[^/]+\.lock|[^/]+\.lockfile)$/,
  // Documentation and images. SVG is not listed, because it can contain script.
  /\.(md|rst|adoc|png|jpe?g|gif|webp|avif|ico|woff2?|ttf)$|(^|\/)(licen[cs]e|notice|codeowners)(\.txt)?$/i,
  // Tests.
  /\.(test|spec)\.[cm]?[jt]sx?$|_test\.go$|(^|\/)__tests__\/|(^|\/)tests?\/(.*\/)?test_[^/]*\.py$|(^|\/)src\/test\/(java|kotlin)\//,
  // The repository's own tooling.
  /^\.(github|gitea|forgejo|vscode|idea)\/|^(\.gitlab-ci|bitbucket-pipelines|azure-pipelines)\.yml$|(^|\/)\.(gitignore|editorconfig)$/,
];

export const isExcludedFile = (path: string) => EXCLUDED_FILE_PATTERNS.some((pattern) => pattern.test(path));

/**
 * Returns the `changedFiles` that can affect one app of a repository: all except those that are only in other apps'
 * `sourcePaths`. A file outside every app's `sourcePaths` may be shared code, so it affects all apps.
 */
export const filterChangesForApp = (appSourcePaths: string[], allSourcePaths: string[][], changedFiles: string[]) =>
  changedFiles.filter(
    (path) =>
      isWithinSourcePaths(appSourcePaths, path) ||
      !allSourcePaths.some((paths) => paths.length && isWithinSourcePaths(paths, path)),
  );
