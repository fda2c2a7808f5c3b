// Assay's CI client, generated from cli/ci/main.ts by `npm run bundle`. Do not edit.

// cli/terminal.ts
import { styleText } from "node:util";

// lib/errors.ts
var getErrorMessage = (error) => error?.message || error?.code || String(error);

// lib/format-count.ts
function formatCount(count, noun) {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

// policy/describe-progress.ts
function formatTimeLeft(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return "under 1 min left";
  return minutes < 60 ? `about ${minutes} min left` : `about ${Math.floor(minutes / 60)} h ${minutes % 60} min left`;
}
var describeProgress = ({ requestsSent, requestsPerSecond, estimatedSecondsLeft }) => [
  formatCount(requestsSent, "request"),
  ...requestsPerSecond > 0 ? [`${requestsPerSecond < 10 ? requestsPerSecond : Math.round(requestsPerSecond)}/s`] : [],
  ...estimatedSecondsLeft === null ? [] : [formatTimeLeft(estimatedSecondsLeft)]
].join(", ");

// contracts/severities.ts
var SEVERITIES = ["critical", "high", "medium", "low"];

// policy/verdict.ts
var EXIT_CODES = { clean: 0, found: 1, noVerdict: 2 };
var UNRESOLVED_STATUSES = ["open", "in-review"];
var isUnresolved = ({ status }) => UNRESOLVED_STATUSES.includes(status);
var isAtLeastSeverity = (severity, minimum) => SEVERITIES.indexOf(severity) <= SEVERITIES.indexOf(minimum);
var filterBlockingIssues = (issues, failOn) => issues.filter((issue) => isUnresolved(issue) && isAtLeastSeverity(issue.severity, failOn));
function getExitCode(run, blockingCount) {
  if (blockingCount > 0) return EXIT_CODES.found;
  return ["completed", "skipped"].includes(run.status) && run.coverage.complete ? EXIT_CODES.clean : EXIT_CODES.noVerdict;
}

// cli/terminal.ts
var sanitizeForTerminal = (text) => text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, " ");
var createStyler = (stream) => (style, text) => stream.isTTY && stream.hasColors() ? styleText(style, text, { validateStream: false }) : text;
var styleStdout = createStyler(process.stdout);
var styleStderr = createStyler(process.stderr);
var SEVERITY_STYLE = {
  critical: ["bold", "red"],
  high: "red",
  medium: "yellow",
  low: "cyan"
};
var CLEAR_LINE = "\r\x1B[2K";
var logProgress = (line) => void process.stderr.write(`${process.stderr.isTTY ? CLEAR_LINE : ""}${line}
`);
var printLine = (line = "") => void process.stdout.write(`${line}
`);
function reportFatalError(error) {
  logProgress(`assay: ${getErrorMessage(error).split("\n").map(sanitizeForTerminal).join("\n")}`);
  process.exitCode = EXIT_CODES.noVerdict;
}
function ignoreClosedPipes() {
  for (const stream of [process.stdout, process.stderr]) {
    stream.on("error", (error) => {
      if (error.code !== "EPIPE") throw error;
    });
  }
}
var PHASE_LABELS = {
  preflight: "Checking the domain",
  source: "Reading the source",
  discovery: "Signing in and discovering endpoints",
  reasoning: "Pursuing the model's objectives",
  "clean-up": "Removing test data"
};
function describePhase(phase, completedCount, totalCount, progress) {
  const label = phase === "testing" ? `Testing: ${completedCount} of ${totalCount} endpoints` : PHASE_LABELS[phase ?? "preflight"];
  return progress?.requestsSent ? `${label}, ${describeProgress(progress)}` : label;
}
var NON_TTY_STATUS_INTERVAL_MS = 3e4;
function createStatusLine() {
  let last = { text: "", stage: "", at: 0 };
  return {
    show(stage, text) {
      if (process.stderr.isTTY) {
        process.stderr.write(CLEAR_LINE + styleStderr("dim", text.slice(0, (process.stderr.columns || 80) - 1)));
      } else if (stage !== last.stage || text !== last.text && Date.now() - last.at > NON_TTY_STATUS_INTERVAL_MS) {
        logProgress(text);
        last = { text, stage, at: Date.now() };
      }
    },
    clear: () => void (process.stderr.isTTY && process.stderr.write(CLEAR_LINE))
  };
}
function createInterruptSignal() {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"])
    process.on(name, () => controller.abort(new Error("Interrupted")));
  return controller.signal;
}

// cli/ci/options.ts
import { parseArgs } from "node:util";
var defineOption = (placeholder, help) => ({ type: "string", placeholder, help });
var defineFlag = (help) => ({ type: "boolean", placeholder: "", help });
var OPTIONS = {
  commit: defineOption("<sha>", "the commit to test (detected in CI)"),
  base: defineOption("<sha>", "compare with this commit, not with the last pentest (SERVICE_BASE_SHA)"),
  "repo-id": defineOption("<id>", "the repository's id on its host (detected in CI)"),
  "repository-id": defineOption("<uuid>", "the repository's id in Assay"),
  branch: defineOption("<name>", "must be the repository's target branch"),
  "test-type": defineOption("<type>", "endpoint-selection (default) or custom"),
  level: defineOption("<depth>", "full (default) or priority"),
  "target-url": defineOption("<url>", "a verified domain, or a preview under a verified wildcard"),
  "app-id": defineOption("<uuid>", "test this app only"),
  "fail-on": defineOption("<severity>", "exit 1 for an issue of this severity or above (default: low)"),
  "fail-on-new": defineFlag("count only issues first found at this commit or on this pull request's branch"),
  "allow-incomplete": defineFlag("exit 0 for a completed run that could not test everything"),
  "no-wait": defineFlag("exit 0 once the run is queued"),
  timeout: defineOption("<time>", "stop waiting after this long (default: 5h)"),
  sarif: defineOption("<file>", "write SARIF here"),
  junit: defineOption("<file>", "write JUnit XML here"),
  json: defineFlag("print the run's status and nothing else"),
  help: { ...defineFlag("display this help"), short: "h" }
};
var CI_CLIENT_DESCRIPTION = "pentest what a commit changed, from CI; needs SERVICE_API_URL and SERVICE_API_KEY";
function formatUsage() {
  const optionLines = Object.entries(OPTIONS).map(
    ([name, { placeholder, help }]) => `  ${`--${name} ${placeholder}`.padEnd(24)}${help}
`
  );
  return `Usage: assay run-pentest [options]

${CI_CLIENT_DESCRIPTION}

Options:
${optionLines.join("")}`;
}
function parseChoice(name, text, choices) {
  if (!text) return void 0;
  const choice = choices.find((candidate) => candidate === text.toLowerCase());
  if (!choice) throw new Error(`--${name} must be one of ${choices.join(", ")}, not "${text}"`);
  return choice;
}
var MAX_TIMEOUT_SECONDS = 7 * 24 * 3600;
function parseTimeoutSeconds(text) {
  const { amount, unit = "" } = /^(?<amount>\d{1,6})(?<unit>[smh]?)$/i.exec(text.trim())?.groups ?? {};
  const seconds = Number(amount) * ({ m: 60, h: 3600 }[unit.toLowerCase()] ?? 1);
  if (seconds > 0 && seconds <= MAX_TIMEOUT_SECONDS) return seconds;
  throw new Error(`--timeout must be seconds, or a time such as 30m or 2h, of at most a week, not "${text}"`);
}
function parseCiOptions(args) {
  const { values } = parseArgs({ args, options: OPTIONS });
  if (values.help) return void 0;
  return {
    commit: values.commit,
    base: values.base,
    repoId: values["repo-id"],
    repositoryId: values["repository-id"],
    branch: values.branch,
    testType: parseChoice("test-type", values["test-type"], ["endpoint-selection", "custom"]),
    level: parseChoice("level", values.level, ["priority", "full"]),
    targetUrl: values["target-url"],
    appId: values["app-id"],
    failOn: parseChoice("fail-on", values["fail-on"], SEVERITIES) ?? "low",
    failOnNew: values["fail-on-new"],
    allowIncomplete: values["allow-incomplete"],
    wait: !values["no-wait"],
    timeout: parseTimeoutSeconds(values.timeout || "5h"),
    sarif: values.sarif,
    junit: values.junit,
    json: values.json
  };
}

// cli/ci/action.ts
var isActionInvocation = (args, env) => !args.length && "INPUT_API-URL" in env;
function readActionInputs(env) {
  const getInput = (name) => env[`INPUT_${name.toUpperCase()}`]?.trim() ?? "";
  function getBooleanInput(name) {
    const value = getInput(name).toLowerCase();
    if (!value) return void 0;
    if (value === "true" || value === "false") return value === "true";
    throw new Error(`The input ${name} must be true or false, not "${value}"`);
  }
  const args = Object.entries(OPTIONS).flatMap(([name, { type }]) => {
    if (type === "string") return getInput(name) ? `--${name}=${getInput(name)}` : [];
    const isSet = name === "no-wait" ? getBooleanInput("wait") === false : getBooleanInput(name);
    return isSet ? `--${name}` : [];
  });
  return { args, env: { ...env, SERVICE_API_URL: getInput("api-url"), SERVICE_API_KEY: getInput("api-key") } };
}

// cli/ci/run.ts
import { appendFile, mkdir, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";

// contracts/gap-codes.ts
var defineGap = (incomplete, title, nextStep = "") => ({
  title,
  incomplete,
  nextStep
});
var GAP_CODES = {
  excluded: defineGap(false, "Excluded by the owner"),
  disallowed: defineGap(false, "Forbidden by the app\u2019s settings"),
  "check-disabled": defineGap(false, "Check disabled"),
  "low-priority": defineGap(false, "Not among the riskiest endpoints", 'Run with scanLevel "full" to test it'),
  "not-in-diff": defineGap(false, "Not affected by the change"),
  "write-not-allowed": defineGap(false, "Write not allowed in this environment", "Test it on a disposable copy"),
  "unsafe-action": defineGap(false, "Unsafe action", "List it in the app's allowedActions to have it tested"),
  "out-of-scope": defineGap(false, "Outside the verified origins", "Add its domain to the app to have it tested"),
  "partly-tested": defineGap(false, "Tested in part"),
  "same-handler": defineGap(false, "Screened, and tested in depth at another URL"),
  "invalid-url": defineGap(false, "Invalid URL", "Correct or delete the endpoint"),
  "schema-operation-skipped": defineGap(false, "Schema operation not imported", "Correct it, or add the endpoint"),
  "graphql-schema-missing": defineGap(false, "No GraphQL schema", "Import it to have every operation tested"),
  "websocket-not-tested": defineGap(false, "WebSocket not tested", "Test it with another tool"),
  "source-not-analysed": defineGap(false, "Source not analysed"),
  "dependencies-not-checked": defineGap(false, "Dependencies not checked"),
  "route-not-found": defineGap("if-required", "Route not found", "Deploy it, or delete or exclude the endpoint"),
  "resource-not-found": defineGap("if-required", "Resource not found", "Import an example with an existing id"),
  "request-rejected": defineGap("if-required", "Request rejected", "Import a HAR file or schema with a valid request"),
  forbidden: defineGap("if-required", "No role is authorized", "Add credentials for a role that may use it"),
  "sign-in-required": defineGap("if-required", "Sign-in required", "Add credentials for a role that may use it"),
  "generic-response": defineGap("if-required", "Catch-all or empty response", "Check that the route is deployed"),
  "few-baselines": defineGap(true, "Most endpoints rejected every request", "Resolve or exclude those listed"),
  "environment-not-set": defineGap(true, "Environment not set", "Set it to production, staging or disposable"),
  "app-not-testable": defineGap(true, "App could not be tested"),
  "application-unavailable": defineGap(true, "Application unavailable", "Run again when it is available"),
  "reference-mismatch": defineGap(true, "Application or session failed during the run", "Run again"),
  "sign-in-failed": defineGap(true, "Credentials rejected", "Check whether the role\u2019s credentials have expired"),
  "csrf-token-rejected": defineGap(true, "CSRF token missing or rejected", "Run a discovery that reaches its form"),
  "rate-limited": defineGap(true, "Rate limited", "Lower requestsPerSecond, or exempt Assay from the limit"),
  "waf-blocked": defineGap(true, "Blocked by a WAF", "Add Assay to the firewall\u2019s allowlist"),
  "server-error": defineGap(true, "Server error", "See the application\u2019s log, or exclude the endpoint"),
  "connection-failed": defineGap(true, "Connection failed", "Check the network and the server, then run again"),
  timeout: defineGap(true, "Request timed out", "Run again, or exclude the endpoint"),
  "response-truncated": defineGap(true, "Response too large", "Test with less data, or exclude the endpoint"),
  "origin-required": defineGap(true, "Required origin out of scope", "Verify it, or add it to supportOrigins"),
  "schema-unreadable": defineGap(true, "Schema unreadable", "Correct the schema or its URL"),
  "limit-reached": defineGap(true, "Limit reached"),
  deadline: defineGap(true, "Deadline reached", "Resume the run, or raise maxDurationSeconds or requestsPerSecond"),
  "run-ended": defineGap(true, "Run cancelled or failed", "Resume the run, or run again"),
  "source-unavailable": defineGap(true, "Source unavailable"),
  "objective-failed": defineGap(true, "Model objective not finished"),
  error: defineGap(true, "Error", "Run again; the run\u2019s log has the details"),
  /** Only migrated gaps have this code. They keep their stored `incomplete`. */
  unclassified: defineGap(true, "Recorded by an earlier release")
};
function groupGaps(gaps) {
  return [...Map.groupBy(gaps, ({ code, incomplete }) => `${code} ${incomplete}`).values()].map((group) => {
    const { code, incomplete } = group[0];
    const { title, nextStep } = GAP_CODES[code] ?? defineGap(incomplete, "Not tested");
    return { code, title, nextStep, incomplete, gaps: group };
  }).sort((a, b) => Number(b.incomplete) - Number(a.incomplete) || b.gaps.length - a.gaps.length);
}

// lib/markdown-text.ts
var escapeMarkdownInline = (text) => text.trim().replace(/\s+/g, " ").replace(/[\\`*_[\]<>|&~#@$]|:(?=\S)|(?<=www)\.|^[-+=]|(?<=^\d+)[.)]/gi, "\\$&");

// policy/ci-result.ts
var hasEnded = ({ status }) => status === "completed" || status === "failed";
function describeVerdict(status, failingCount, { failOn, failOnNew }) {
  const kind = `${failOnNew ? "new " : ""}${failingCount === 1 ? "issue" : "issues"}${failOn === "low" ? "" : ` at or above ${failOn}`}`;
  if (failingCount) return `Failed: ${failingCount} ${kind}`;
  if (status.status === "failed") return "No verdict: the run failed";
  if (!hasEnded(status)) return `No verdict: the run is still ${status.status}`;
  if (!status.coverage.complete) return `Incomplete: no ${kind} in what was tested`;
  return status.skipped ? "Skipped: nothing to test" : `Passed: no ${kind}`;
}
function evaluateCiGate(status, gate) {
  const failing = filterBlockingIssues(status.issues, gate.failOn).filter(({ isNew }) => isNew || !gate.failOnNew);
  const { complete, tested, total } = status.coverage;
  const coverage = { complete: complete || Boolean(gate.allowIncomplete) };
  return {
    status,
    failing,
    code: getExitCode({ status: status.status, coverage }, failing.length),
    headline: `${describeVerdict(status, failing.length, gate)}; tested ${tested} of ${total} endpoints`
  };
}
function formatIssueLocation({ method, endpoint, location, startLineNumber, introducedBy }) {
  return [
    endpoint && `${method} ${endpoint}`,
    location && (startLineNumber ? `${location}:${startLineNumber}` : location),
    introducedBy && `commit ${introducedBy.commit.slice(0, 7)}`
  ].filter(Boolean).join(", ");
}
var CARRIED_ISSUES_NOTE = "Carried issues come from an earlier run, and count until a retest or a person closes them.";
var MAX_ROWS = 25;
var formatCell = (text) => escapeMarkdownInline(text.slice(0, 300).toWellFormed());
function formatLimitedRows(items, formatLine) {
  const overflowNote = items.length > MAX_ROWS ? `

And ${items.length - MAX_ROWS} more.` : "";
  return items.slice(0, MAX_ROWS).map(formatLine).join("\n") + overflowNote;
}
function renderCiSummary({ status, code, failing, headline }, details = true) {
  const { issues, scope, errorMessage, commitSha, coverage } = status;
  const gaps = coverage.notTested.filter((gap) => gap.incomplete);
  const formatRow = (issue) => `| [${issue.issueLabel}](${issue.url}) | ${issue.severity} | ${formatCell(issue.name)} | ${formatCell(formatIssueLocation(issue))} | ${issue.carried ? "carried" : issue.isNew ? "new" : "known"} |`;
  const listed = [...failing, ...issues.filter((issue) => !failing.includes(issue))];
  const detailSections = [
    scope && `${formatCell(scope)}.`,
    errorMessage && formatCell(errorMessage),
    listed.length && `| Issue | Severity | Finding | Where | Seen |
| --- | --- | --- | --- | --- |
${formatLimitedRows(listed, formatRow)}`,
    code === EXIT_CODES.found && failing.some(({ carried }) => carried) && CARRIED_ISSUES_NOTE,
    ...groupGaps(gaps).map(
      (group) => `Not tested: **${group.title}.**${group.nextStep && ` ${group.nextStep}.`}

${formatLimitedRows(group.gaps, ({ item, cause }) => `- ${formatCell(item)}: ${formatCell(cause)}`)}`
    )
  ];
  const footer = `[${status.label}](${status.url})${commitSha ? `, at commit ${commitSha.slice(0, 7)}` : ""}`;
  return `${[`### Assay pentest

**${headline}.**`, ...details ? detailSections : [], footer].filter(Boolean).join("\n\n")}
`;
}

// cli/scan/summary.ts
var MAX_CAUSES = 3;
function formatCoverageGaps({ notTested }) {
  return groupGaps(notTested).flatMap(({ code, title, nextStep, incomplete, gaps }) => {
    const causes = [...Map.groupBy(gaps, (gap) => gap.cause)];
    const lines = [
      `  ${title} (${gaps.length}, ${incomplete ? "incomplete" : "left out"}) [${code}]`,
      ...causes.slice(0, MAX_CAUSES).map(
        ([cause, [first, ...others]]) => `    not tested: ${first?.item}${others.length ? ` and ${others.length} more` : ""}: ${cause}`
      ),
      ...causes.length > MAX_CAUSES ? [`    and ${causes.length - MAX_CAUSES} more causes, in the report`] : [],
      ...nextStep ? [`    Next step: ${nextStep}`] : []
    ];
    return lines.map((line) => sanitizeForTerminal(line));
  });
}

// cli/ci/client.ts
import http from "node:http";
import https from "node:https";
import { setTimeout as delay } from "node:timers/promises";

// lib/json.ts
function tryParseJson(text) {
  try {
    return JSON.parse(text.toString());
  } catch {
    return void 0;
  }
}

// cli/ci/proxy.ts
function readProxyUrl(env, name) {
  const text = (env[name.toLowerCase()] || env[name])?.trim();
  if (!text) return void 0;
  const url = URL.parse(text.includes("://") ? text : `http://${text}`);
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error(`${name} must be a URL such as http://proxy:3128`);
  return url.href;
}
function buildProxyEnv(env, apiUrl) {
  const name = apiUrl.startsWith("https:") ? "HTTPS_PROXY" : "HTTP_PROXY";
  return { [name]: readProxyUrl(env, name), NO_PROXY: env.no_proxy || env.NO_PROXY };
}
var removeUrlCredentials = (message) => message.replace(/(?<=:\/\/)[^\s/]*@/g, "");

// cli/ci/client.ts
var RETRY_TIMEOUT_MS = { dispatch: 2e4, status: 10 * 6e4 };
var REQUEST_TIMEOUT_MS = 9e4;
var MAX_BACKOFF_MS = 5e3;
var isPermanentStatus = (status) => status < 500 && status !== 429;
function parseApiUrl(text = "") {
  if (!text.trim()) throw new Error("Set SERVICE_API_URL, such as https://assay.example.com/api/v1");
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : void 0;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new Error("SERVICE_API_URL must be a URL such as https://assay.example.com/api/v1");
  }
  return url.origin + (url.pathname.replace(/\/+$/, "") || "/api/v1");
}
function createRequestSender(baseUrl, env) {
  const { Agent, request } = baseUrl.startsWith("https:") ? https : http;
  const agent = new Agent({ keepAlive: true, proxyEnv: buildProxyEnv(env, baseUrl) });
  return (path, options, body) => new Promise(
    (resolve, reject) => request(baseUrl + path, { ...options, agent }, resolve).on("error", reject).end(body)
  );
}
function createApiCaller(env, signal, scope) {
  const baseUrl = parseApiUrl(env.SERVICE_API_URL);
  const key = env.SERVICE_API_KEY?.trim() ?? "";
  if (!/^[\x21-\x7e]+$/.test(key)) throw new Error(`Set SERVICE_API_KEY to an API key with the ${scope} scope`);
  const sendRequest = createRequestSender(baseUrl, env);
  async function tryRequest(path, body) {
    try {
      const options = {
        method: body ? "POST" : "GET",
        headers: { authorization: `Bearer ${key}`, "content-type": "application/json", "user-agent": "Assay" },
        signal: AbortSignal.any([signal, AbortSignal.timeout(REQUEST_TIMEOUT_MS)])
      };
      const response = await sendRequest(path, options, Buffer.isBuffer(body) ? body : JSON.stringify(body));
      const { statusCode: status = 0, headers } = response;
      const value = tryParseJson(Buffer.concat(await response.toArray()));
      if (status < 300 && value) return { value };
      const failureMessage = `${value?.error ?? `${baseUrl} did not return an Assay API response`} (HTTP ${status})`;
      return {
        failureMessage,
        isPermanent: isPermanentStatus(status),
        retryAfterMs: Number(headers["retry-after"]) * 1e3
      };
    } catch (error) {
      signal.throwIfAborted();
      const reason = removeUrlCredentials(getErrorMessage(error.cause ?? error));
      const { statusCode = 500 } = error;
      return { failureMessage: `${baseUrl} cannot be reached: ${reason}`, isPermanent: isPermanentStatus(statusCode) };
    }
  }
  return async function requestWithRetry(path, timeoutMs, body) {
    const deadline = Date.now() + timeoutMs;
    for (let backoffMs = 250; ; backoffMs *= 2) {
      const { value, failureMessage = "", isPermanent, retryAfterMs } = await tryRequest(path, body);
      if (value) return value;
      if (isPermanent || Date.now() > deadline) throw new Error(failureMessage);
      if (backoffMs === 250) logProgress(`${sanitizeForTerminal(failureMessage)}. Trying again`);
      await delay(Math.min(retryAfterMs || 0, 6e4) || Math.min(backoffMs, MAX_BACKOFF_MS), void 0, { signal });
    }
  };
}
function createCiClient(env, signal) {
  const requestWithRetry = createApiCaller(env, signal, "ci");
  const getStatusPath = (scanId) => `/ci/status/${encodeURIComponent(scanId)}`;
  return {
    dispatchRun: (request) => requestWithRetry("/ci/dispatch", RETRY_TIMEOUT_MS.dispatch, request),
    getStatus: (scanId, waitSeconds = 0) => requestWithRetry(`${getStatusPath(scanId)}?wait=${waitSeconds}`, RETRY_TIMEOUT_MS.status),
    getSarif: (scanId) => requestWithRetry(`${getStatusPath(scanId)}/sarif`, RETRY_TIMEOUT_MS.status)
  };
}

// cli/ci/detect.ts
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
var createPullRequestRef = (number, branch, targetBranch) => number && branch && targetBranch ? { number: Number(number), branch, targetBranch } : void 0;
var toPullRequestRef = ({ number, head, base }) => createPullRequestRef(number, head.ref, base.ref);
function readGitHubActionsBuild(env) {
  const repoId = env.GITHUB_REPOSITORY_ID;
  const eventPath = /^(pull_request|workflow_run$)/.test(env.GITHUB_EVENT_NAME ?? "") && env.GITHUB_EVENT_PATH;
  const event = eventPath ? JSON.parse(readFileSync(eventPath, "utf8")) : {};
  if (event.pull_request)
    return { repoId, commitSha: event.pull_request.head.sha, pullRequest: toPullRequestRef(event.pull_request) };
  const run = event.workflow_run;
  if (!run?.event.startsWith("pull_request")) return { repoId, commitSha: run?.head_sha ?? env.GITHUB_SHA };
  const pullRequest = run.pull_requests.find(({ base }) => String(base.repo.id) === repoId);
  if (pullRequest) return { repoId, commitSha: run.head_sha, pullRequest: toPullRequestRef(pullRequest) };
  return {
    repoId,
    problem: `The workflow_run event does not name the pull request of ${run.head_sha}, which is closed or from a fork. Skip this job, or give --commit to test a commit of the target branch`
  };
}
var readGitLabCiBuild = (env) => ({
  repoId: env.CI_MERGE_REQUEST_PROJECT_ID || env.CI_PROJECT_ID,
  // The first variable is set only if CI_COMMIT_SHA is a test merge commit.
  commitSha: env.CI_MERGE_REQUEST_SOURCE_BRANCH_SHA || env.CI_COMMIT_SHA,
  pullRequest: createPullRequestRef(
    env.CI_MERGE_REQUEST_IID,
    env.CI_MERGE_REQUEST_SOURCE_BRANCH_NAME,
    env.CI_MERGE_REQUEST_TARGET_BRANCH_NAME
  )
});
function expandCommitSha(sha = "", cwd) {
  if (!/^[\da-f]{4,39}$/.test(sha)) return sha;
  const { status, stdout } = spawnSync("git", ["rev-parse", "--verify", `${sha}^{commit}`], { cwd, encoding: "utf8" });
  return status === 0 ? stdout.trim() : sha;
}
var readBitbucketPipelinesBuild = (env) => ({
  repoId: env.BITBUCKET_REPO_UUID,
  // In a pull request's pipeline, BITBUCKET_COMMIT has 12 digits and HEAD may be a merge commit.
  commitSha: expandCommitSha(env.BITBUCKET_COMMIT, env.BITBUCKET_CLONE_DIR),
  pullRequest: createPullRequestRef(env.BITBUCKET_PR_ID, env.BITBUCKET_BRANCH, env.BITBUCKET_PR_DESTINATION_BRANCH)
});
var toBranchName = (ref) => ref?.replace(/^refs\/heads\//, "");
var readAzurePipelinesBuild = (env) => ({
  // For a repository outside Azure Repos, BUILD_REPOSITORY_ID is its name.
  repoId: env.BUILD_REPOSITORY_PROVIDER === "TfsGit" ? env.BUILD_REPOSITORY_ID : void 0,
  // For a pull request, BUILD_SOURCEVERSION is a test merge commit.
  commitSha: env.SYSTEM_PULLREQUEST_SOURCECOMMITID || env.BUILD_SOURCEVERSION,
  pullRequest: createPullRequestRef(
    // The first variable is set only for GitHub, where the id is not the number.
    env.SYSTEM_PULLREQUEST_PULLREQUESTNUMBER || env.SYSTEM_PULLREQUEST_PULLREQUESTID,
    toBranchName(env.SYSTEM_PULLREQUEST_SOURCEBRANCH),
    toBranchName(env.SYSTEM_PULLREQUEST_TARGETBRANCH)
  )
});
function detectCiBuild(env) {
  if (env.GITHUB_ACTIONS) return readGitHubActionsBuild(env);
  if (env.GITLAB_CI) return readGitLabCiBuild(env);
  if (env.TF_BUILD) return readAzurePipelinesBuild(env);
  return env.BITBUCKET_REPO_UUID ? readBitbucketPipelinesBuild(env) : {};
}

// cli/ci/junit.ts
var escapeXml = (text) => sanitizeForTerminal(text.toWellFormed()).replace(/[\ufffe\uffff]/g, " ").replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
function renderTestSuite(cases) {
  const countOutcome = (outcome) => cases.filter((testCase) => testCase.outcome === outcome).length;
  const totals = `tests="${cases.length}" failures="${countOutcome("failure")}" errors="${countOutcome("error")}"`;
  const lines = cases.map(({ name, outcome, message, detail = "" }) => {
    const inner = outcome ? `<${outcome} message="${escapeXml(message)}">${escapeXml(detail)}</${outcome}>` : `<system-out>${escapeXml(message)}</system-out>`;
    return `    <testcase classname="assay" name="${escapeXml(name)}">${inner}</testcase>
`;
  });
  return `<?xml version="1.0" encoding="UTF-8"?>
<testsuites ${totals}>
  <testsuite name="Assay pentest" ${totals} skipped="${countOutcome("skipped")}">
${lines.join("")}  </testsuite>
</testsuites>
`;
}
function renderJunitReport({ status, code, failing, headline }) {
  const runCase = {
    name: "Pentest",
    outcome: code === EXIT_CODES.noVerdict ? "error" : void 0,
    message: [headline, status.errorMessage].filter(Boolean).join(": "),
    detail: status.url
  };
  const failingIssues = new Set(failing);
  return renderTestSuite([
    runCase,
    ...status.issues.map(
      (issue) => ({
        name: `${issue.issueLabel} ${issue.name}`,
        outcome: failingIssues.has(issue) ? "failure" : "skipped",
        message: [issue.severity, formatIssueLocation(issue)].filter(Boolean).join(": "),
        detail: issue.url
      })
    )
  ]);
}
var renderJunitError = (message) => renderTestSuite([{ name: "Pentest", outcome: "error", message }]);

// cli/ci/progress.ts
import { setTimeout as delay2 } from "node:timers/promises";
var getPollInterval = (elapsedMs) => Math.min(5e3, 100 + elapsedMs / 30);
var formatProgress = ({ status, phase, progress, traffic }) => status === "queued" ? "Queued" : describePhase(phase, progress.completedEndpoints, progress.totalEndpoints, traffic);
async function watchCiRun(client, scanId, signal) {
  const statusLine = createStatusLine();
  const printedIds = /* @__PURE__ */ new Set();
  const startedAt = Date.now();
  let status = await client.getStatus(scanId);
  try {
    while (!hasEnded(status)) {
      for (const { id, severity, name, carried } of status.issues) {
        if (!printedIds.has(id) && !carried)
          logProgress(
            `  found ${styleStderr(SEVERITY_STYLE[severity], severity.padEnd(8))} ${sanitizeForTerminal(name)}`
          );
        printedIds.add(id);
      }
      statusLine.show(status.phase ?? status.status, formatProgress(status));
      const [requestedAt, intervalMs] = [Date.now(), getPollInterval(Date.now() - startedAt)];
      status = await client.getStatus(scanId, Math.ceil(intervalMs / 1e3));
      if (!hasEnded(status)) await delay2(Math.max(0, requestedAt + intervalMs - Date.now()), void 0, { signal });
    }
  } catch (error) {
    if (!signal.aborted) throw error;
    logProgress(`${signal.reason.message}. The run goes on: ${sanitizeForTerminal(status.url)}`);
  }
  statusLine.clear();
  return status;
}

// cli/ci/run.ts
function buildDispatchRequest(options, env) {
  const detected = detectCiBuild(env);
  if (detected.problem && !options.commit) throw new Error(detected.problem);
  const repoId = `${options.repoId || (options.repositoryId ? "" : detected.repoId ?? "")}`.trim();
  const request = {
    repoId: /^\d{1,15}$/.test(repoId) ? Number(repoId) : repoId,
    repositoryId: options.repositoryId,
    commitSha: options.commit || detected.commitSha,
    baseSha: options.base || env.SERVICE_BASE_SHA?.trim(),
    branch: options.branch,
    testType: options.testType,
    scanLevel: options.level,
    targetUrl: options.targetUrl,
    applicationId: options.appId,
    pullRequest: detected.pullRequest
  };
  if (request.baseSha && !request.commitSha) throw new Error("--base needs --commit, since no CI system was detected");
  return Object.fromEntries(Object.entries(request).filter(([, value]) => value !== void 0 && value !== ""));
}
var escapeCiCommands = (text) => sanitizeForTerminal(text).replaceAll("##", "# #");
function printResult({ status, failing, headline }, writeLine) {
  for (const issue of status.issues) {
    const { issueLabel, severity, name, carried, url } = issue;
    const note = carried ? " (carried)" : failing.includes(issue) ? "" : " (does not fail the build)";
    writeLine(
      `${sanitizeForTerminal(issueLabel)} ${styleStdout(SEVERITY_STYLE[severity], severity)} ${escapeCiCommands(name)}${note}`
    );
    writeLine(`  at ${escapeCiCommands([formatIssueLocation(issue), url].filter(Boolean).join(" "))}`);
  }
  if (failing.some(({ carried }) => carried)) writeLine(CARRIED_ISSUES_NOTE);
  if (status.scope) writeLine(`Scope: ${escapeCiCommands(status.scope)}`);
  for (const gap of formatCoverageGaps(status.coverage)) writeLine(escapeCiCommands(gap));
  if (status.errorMessage) writeLine(`Error: ${escapeCiCommands(status.errorMessage)}`);
  writeLine(
    `${styleStdout("bold", `${sanitizeForTerminal(status.label)}: ${headline}`)}
${sanitizeForTerminal(status.url)}`
  );
}
async function removeStaleReport(path) {
  if (!path) return;
  await mkdir(dirname(path), { recursive: true });
  await rm(path, { force: true });
}
async function dispatchAndWait(options, env, signal) {
  const client = createCiClient(env, signal);
  const launched = await client.dispatchRun(buildDispatchRequest(options, env));
  logProgress(escapeCiCommands(`${launched.label}: ${launched.message}`));
  if (env.GITHUB_OUTPUT) await appendFile(env.GITHUB_OUTPUT, `scan-id=${sanitizeForTerminal(launched.scanId)}
`);
  if (!options.wait) {
    printLine(
      options.json ? JSON.stringify(launched, null, 2) : `${sanitizeForTerminal(launched.scanId)} (not waited for, so no verdict)`
    );
    return 0;
  }
  const result = evaluateCiGate(await watchCiRun(client, launched.scanId, signal), options);
  const { status, code, failing } = result;
  printResult(result, options.json ? logProgress : printLine);
  if (options.sarif && hasEnded(status) && !status.skipped) {
    await writeFile(options.sarif, JSON.stringify(await client.getSarif(launched.scanId), null, 2));
  }
  if (options.junit) await writeFile(options.junit, renderJunitReport(result));
  if (env.GITHUB_STEP_SUMMARY) await appendFile(env.GITHUB_STEP_SUMMARY, renderCiSummary(result));
  if (options.json)
    printLine(
      JSON.stringify({ ...status, failing: failing.map(({ issueLabel }) => issueLabel), exitCode: code }, null, 2)
    );
  return code;
}
async function runCiPentest(args, env) {
  const options = parseCiOptions(args);
  if (!options) return printLine(formatUsage().trimEnd());
  if (!options.wait && (options.sarif || options.junit))
    throw new Error("--no-wait gives no result for --sarif or --junit");
  await Promise.all([removeStaleReport(options.sarif), removeStaleReport(options.junit)]);
  const controller = new AbortController();
  const interruptSignal = createInterruptSignal();
  interruptSignal.addEventListener("abort", () => controller.abort(interruptSignal.reason));
  setTimeout(() => controller.abort(new Error(`Timed out after ${options.timeout} s`)), options.timeout * 1e3).unref();
  try {
    process.exitCode = await dispatchAndWait(options, env, controller.signal);
  } catch (thrown) {
    const error = controller.signal.aborted ? controller.signal.reason : thrown;
    if (options.junit) await writeFile(options.junit, renderJunitError(getErrorMessage(error)));
    throw error;
  }
}

// cli/ci/main.ts
ignoreClosedPipes();
try {
  const invocation = { args: process.argv.slice(2), env: process.env };
  const { args, env } = isActionInvocation(invocation.args, invocation.env) ? readActionInputs(process.env) : invocation;
  await runCiPentest(args, env);
} catch (error) {
  reportFatalError(error);
}
