import { isTestFile } from '../../policy/source-files.ts';

/** Tokens that have an issuer-specific format. */
const TOKEN_PATTERNS: [label: string, pattern: RegExp][] = [
  ['AWS access key', /\bA[KS]IA[A-Z2-7]{16}\b/g],
  ['GitHub token', /\b(?:gh[pousr]_[A-Za-z\d]{36,255}|github_pat_\w{40,255})/g],
  ['GitLab token', /\bglpat-[\w-]{20,255}/g],
  ['Slack token', /\bxox[abprs]-\d{8,}-[A-Za-z\d-]{10,255}/g],
  ['Stripe live key', /\b[sr]k_live_[A-Za-z\d]{20,255}/g],
  ['npm token', /\bnpm_[A-Za-z\d]{36}\b/g],
  ['SendGrid key', /\bSG\.[\w-]{22}\.[\w-]{43}/g],
  ['Model provider key', /\bsk-(?:ant|proj)-[\w-]{40,255}/g],
  ['Private key', /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----((?:[\s\w+/=]|\\n){100,10000})-----END/g],
];
const URL_PASSWORD = /:\/\/[^\s:/@'"]{1,64}:([^\s/@'"]{8,128})@([\w.-]{1,255})/g;
const SECRET_ASSIGNMENT =
  /(secret|password|passwd|token|api_?key|private_key|access_key)(?:_?key)?['"\]]{0,2}\s{0,8}(?:=>|:=|[:=])\s{0,8}(['"]?)([\w+/=.!@#%^&*~-]{8,200})\2(?![\w(])/gi;
const PLACEHOLDER = /example|sample|changeme|change.?(me|this)|your|dummy|placeholder|x{4}|\*{3}|\$|[<{%]/i;
const NOT_DEPLOYED = /\.(md|rst|txt|example|sample|dist|template)$|(^|\/)(docs?|examples?)\//i;

/** Random text switches between lower case, upper case and digits far more often than words and identifiers do. */
function isLikelyRandom(value: string): boolean {
  const characterClassRuns = value.match(/[a-z]+|[A-Z]+|\d+/g)?.length ?? 0;
  return (
    value.length >= 16 && /\d/.test(value) && new Set(value).size >= 10 && characterClassRuns / value.length >= 0.35
  );
}

export interface SecretMatch {
  /** `token` has an issuer's format, `url` is a URL's password, `assignment` is assigned to a secret's name. */
  kind: 'token' | 'url' | 'assignment';
  label: string;
  value: string;
  index: number;
  /** False for a low-confidence match, which is masked but not reported. */
  isHighConfidence: boolean;
}

/** Yields the credentials in `text`, the content of the file at `path`. */
export function* findSecretMatches(path: string, text: string): Generator<SecretMatch> {
  for (const [label, pattern] of TOKEN_PATTERNS) {
    for (const { 0: fullMatch, 1: body, index } of text.matchAll(pattern))
      yield {
        kind: 'token',
        label,
        value: body?.trim() ?? fullMatch,
        index,
        isHighConfidence: !/EXAMPLE|x{6}/i.test(fullMatch),
      };
  }
  const isDeployed = !isTestFile(path) && !NOT_DEPLOYED.test(path);
  for (const { 1: value = '', 2: host = '', index } of text.matchAll(URL_PASSWORD)) {
    const isRemote = host.includes('.') && !/^127\.|example\.|\.(test|local)$/.test(host);
    if (!PLACEHOLDER.test(value))
      yield { kind: 'url', label: `Password for ${host}`, value, index, isHighConfidence: isDeployed && isRemote };
  }
  const isConfigFile = /(^|\/)\.env[\w.]*$|\.(env|ya?ml|properties|ini|toml|cfg|conf)$/.test(path);
  for (const { 1: keyword, 2: quote, 3: value = '', index } of text.matchAll(SECRET_ASSIGNMENT)) {
    if ((!quote && !isConfigFile) || PLACEHOLDER.test(value.replaceAll('%', '')) || !/\d/.test(value)) continue;
    const name =
      (/[\w.-]*$/.exec(text.slice(Math.max(0, index - 40), index))?.[0] ?? '') +
      (/^\w+/.exec(text.slice(index, index + 40))?.[0] ?? keyword);
    yield {
      kind: 'assignment',
      label: `Value of ${name}`,
      value,
      index,
      isHighConfidence: isDeployed && isLikelyRandom(value),
    };
  }
}
